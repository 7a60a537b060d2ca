import { invalid } from '../core/errors.js';
import { expectOption } from '../core/options.js';
import { suggestion } from '../core/text.js';
import type { BuiltInRule, Rule } from './rule.js';
import { acceptanceCriteriaAreTestable } from './rules/acceptance-criteria-are-testable.js';
import { acceptanceCriteriaMatchUserStories } from './rules/acceptance-criteria-match-user-stories.js';
import { dependenciesReferenceExistingArtifacts } from './rules/dependencies-reference-existing-artifacts.js';
import { eachUserStoryHas } from './rules/each-user-story-has.js';
import { followsTemplate } from './rules/follows-template.js';
import { hasRequirements } from './rules/has-requirements.js';
import { includesMetadata } from './rules/includes-metadata.js';
import { minUserStories } from './rules/min-user-stories.js';
import { noAmbiguousTerms } from './rules/no-ambiguous-terms.js';
import { noDependencyCycles } from './rules/no-dependency-cycles.js';
import { noEmptySections } from './rules/no-empty-sections.js';
import { noPlaceholders } from './rules/no-placeholders.js';
import { notTruncated } from './rules/not-truncated.js';
import { readabilityScore } from './rules/readability-score.js';
import { referencesExist } from './rules/references-exist.js';
import { requirementsCovered } from './rules/requirements-covered.js';
import { sectionExists } from './rules/section-exists.js';
import { storyAtomic } from './rules/story-atomic.js';
import { storyHasCriteria } from './rules/story-has-criteria.js';
import { storyMinimal } from './rules/story-minimal.js';
import { storyUniform } from './rules/story-uniform.js';
import { storyUnique } from './rules/story-unique.js';
import { storyWellFormed } from './rules/story-well-formed.js';
import { textEncoding } from './rules/text-encoding.js';
import { uniqueIds } from './rules/unique-ids.js';
import { userStoriesAreIndependent } from './rules/user-stories-are-independent.js';
import { userStoriesMatchProblemStatement } from './rules/user-stories-match-problem-statement.js';
import { vagueWording } from './rules/vague-wording.js';

export const BUILT_IN_RULES: readonly BuiltInRule<unknown>[] = [
  acceptanceCriteriaAreTestable,
  acceptanceCriteriaMatchUserStories,
  dependenciesReferenceExistingArtifacts,
  eachUserStoryHas,
  followsTemplate,
  hasRequirements,
  includesMetadata,
  minUserStories,
  noAmbiguousTerms,
  noDependencyCycles,
  noEmptySections,
  noPlaceholders,
  notTruncated,
  readabilityScore,
  referencesExist,
  requirementsCovered,
  sectionExists,
  storyAtomic,
  storyHasCriteria,
  storyMinimal,
  storyUniform,
  storyUnique,
  storyWellFormed,
  textEncoding,
  uniqueIds,
  userStoriesAreIndependent,
  userStoriesMatchProblemStatement,
  vagueWording,
];

/** A rule of your own, a built-in rule's id, or an id with its option, such as `{ 'min-user-stories': 3 }`. */
export type RuleEntry = Rule | string | Readonly<Record<string, unknown>>;

/** YAML writes ids with underscores. */
export function ruleId(name: string): string {
  return name.trim().toLowerCase().replaceAll('_', '-');
}

/** `custom` holds further rules that may be named by their id. */
export function toRule(entry: RuleEntry, custom: readonly Rule[] = []): Rule {
  if (isRule(entry)) return entry;
  const pairs = typeof entry === 'string' ? [[entry, undefined] as const] : Object.entries(entry ?? {});
  const [name, given] = pairs[0] ?? [];
  if (name === undefined || pairs.length > 1) {
    throw invalid('A rule must be { id, check }, the id of a built-in rule, or one id with its option.');
  }
  const rules: readonly BuiltInRule<unknown>[] = [...custom, ...BUILT_IN_RULES];
  const rule = rules.find(({ id }) => ruleId(id) === ruleId(name));
  if (!rule) {
    const ids = rules.map(({ id }) => (name.includes('_') ? id.replaceAll('-', '_') : id));
    throw invalid(`There is no rule "${name}".${suggestion(name, ids)}`);
  }
  if (!rule.option && given !== undefined && given !== null && given !== true)
    throw invalid(`The rule "${name}" takes no option.`);
  const option = rule.option?.read(given);
  if (rule.option) expectOption(option !== undefined, name, rule.option.expected, given);
  return { ...rule, check: (document, context) => rule.check(document, context, option) };
}

function isRule(entry: RuleEntry): entry is Rule {
  return typeof entry === 'object' && typeof entry?.check === 'function' && typeof entry.id === 'string';
}
