import { posix } from 'node:path';
import type { Document } from '../document/document.js';
import type { RuleEntry } from './built-in.js';
import type { QualityGateOptions } from './quality-gate.js';

/**
 * The kinds of document that have a ready-made gate. Each blocks a document that is cut off or mostly filler. `prd` and
 * `spec` also need stories or requirements, `epics`, `story` and `backlog` a story, and `architecture` a section on the
 * design. All but `architecture` block duplicate ids and cycles and, apart from `backlog`, a story without criteria.
 */
export type PresetName = 'prd' | 'epics' | 'spec' | 'story' | 'architecture' | 'backlog';

const WHOLE = ['not-truncated', 'no-empty-sections', 'no-placeholders'];
const LINKED = ['unique-ids', 'no-dependency-cycles', 'references-exist'];
const STORY_STYLE = ['story-well-formed', 'story-atomic', 'story-minimal', 'story-uniform', 'story-unique'];
const WORDING = [...STORY_STYLE, 'vague-wording', 'acceptance-criteria-are-testable'];
const HAS_STORIES = { 'min-user-stories': 1 };

function preset(
  completeness: RuleEntry[],
  consistency: RuleEntry[],
  quality: RuleEntry[],
  compliance: RuleEntry[],
  blocking: string[] = [],
): QualityGateOptions {
  return {
    validators: [
      { type: 'completeness', weight: 40, rules: [...completeness, ...WHOLE] },
      { type: 'consistency', weight: 30, rules: consistency },
      { type: 'quality', weight: 20, rules: quality },
      { type: 'compliance', weight: 10, rules: [...compliance, 'text-encoding'] },
    ],
    severity: Object.fromEntries(blocking.map((id) => [id, 'error'])),
    maxDeductionPerRule: 10,
  };
}

export const PRESETS: Readonly<Record<PresetName, QualityGateOptions>> = {
  prd: preset(
    ['has-requirements', { 'section-exists': ['Problem Statement', 'Non-Functional Requirements'] }],
    ['story-has-criteria', ...LINKED],
    WORDING,
    [{ 'includes-metadata': ['version', 'author', 'date'] }],
  ),
  epics: preset(
    [HAS_STORIES],
    ['story-has-criteria', 'requirements-covered', ...LINKED],
    WORDING,
    [],
    ['min-user-stories'],
  ),
  spec: preset(['has-requirements'], ['story-has-criteria', ...LINKED], WORDING, []),
  story: preset(
    [HAS_STORIES],
    ['story-has-criteria', ...LINKED],
    WORDING,
    [{ 'includes-metadata': ['status'] }],
    ['min-user-stories'],
  ),
  architecture: preset(
    [{ 'section-exists': 'Architecture' }],
    ['references-exist'],
    ['no-ambiguous-terms'],
    [],
    ['section-exists'],
  ),
  backlog: preset([HAS_STORIES], ['requirements-covered', ...LINKED], WORDING, [], ['min-user-stories']),
};

export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];

const NAMES: [PresetName, RegExp][] = [
  ['story', /^(?:user )?story\b|^\d+[ .]\d+\b/],
  ['architecture', /\barchitecture\b|\b(?:system|technical) design\b/],
  ['epics', /\bepics?\b/],
  ['prd', /\bprd\b|\bproduct requirements?\b/],
  ['backlog', /\bbacklog\b/],
  ['spec', /\bspec(?:ification)?s?\b|\brequirements\b|\buser stories\b/],
];

/** Goes by the title, then the file name, then the content. */
export function detectPreset(name: string, { title = '', stories, sections, requirements }: Document): PresetName {
  if (
    stories.length > 0 &&
    sections.length <= 1 &&
    stories.every(({ criteria }) => criteria.length === 0) &&
    !stories[0]?.id
  ) {
    return 'backlog';
  }
  const file = posix.basename(name.replaceAll('\\', '/')).replace(/\.\w+$/, '');
  for (const text of [title.split(/:| [-–—] /)[0] ?? '', file, title]) {
    const words = text.toLowerCase().replace(/[-_]+/g, ' ');
    const found = NAMES.find(([, pattern]) => pattern.test(words));
    if (found) return found[0];
  }
  if (sections.some((section) => /^epic \d/i.test(section.title)) && requirements.length === 0) return 'epics';
  if (stories.length === 1 && requirements.length === 0) return 'story';
  return stories.length > 0 || requirements.length > 0 ? 'spec' : 'prd';
}
