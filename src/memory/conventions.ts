import type { Artifact } from '../core/gate.js';
import type { Document } from '../document/document.js';
import { normalise } from '../document/lexicon.js';
import type { RuleProblem } from '../quality/rule.js';
import { choicesIn, featuresOf, renameTo } from './features.js';
import type { MemoryProfile, Pattern } from './pattern.js';

/** A pattern is a convention when at least this share of the accepted documents have it. */
const CONVENTION = 0.85;

export function conventionsAmong(patterns: readonly Pattern[]): Pattern[] {
  return patterns.filter(
    ({ kind, facet, frequency, status }) =>
      (kind === 'structure' || kind === 'decision') && facet && (frequency >= CONVENTION || status === 'pinned'),
  );
}

const placeOf = ({ position = 0, count }: Pattern) => position / count;

export function inUsualOrder(sections: readonly Pattern[]): Pattern[] {
  return sections.toSorted((a, b) => placeOf(a) - placeOf(b));
}

export function findDepartures(
  artifact: Artifact,
  document: Document,
  type: string,
  conventions: readonly Pattern[],
  profile: MemoryProfile,
): RuleProblem[] {
  const features = [...featuresOf(artifact.name, document), ...choicesIn(artifact.content, type, document)];
  const problems: RuleProblem[] = [];

  for (const { facet, text, kind } of conventions.filter((pattern) => pattern.facet !== 'section')) {
    const own = features.filter((feature) => feature.facet === facet);
    const [found] = own;
    if (
      !found ||
      own.some((feature) =>
        kind === 'decision' ? feature.text.toLowerCase() === text.toLowerCase() : feature.text === text,
      )
    )
      continue;
    const message =
      kind === 'decision'
        ? `It has "${found.text}", where the project has chosen "${text}".`
        : `Its ${facet} is written as ${found.text}, and the project's as ${text}.`;
    const fix =
      facet === 'file name'
        ? `Name it ${renameTo(text, artifact.name, document.title ?? '')}`
        : `Use ${text}${kind === 'decision' ? ', or say why not' : ''}.`;
    problems.push({ message, fix, line: found.line });
  }

  const usual = inUsualOrder(conventions.filter(({ facet }) => facet === 'section'));
  const fix = `The usual sections are: ${usual.map(({ text }) => text).join('; ')}.`;
  let above: { pattern: Pattern; line: number } | undefined;
  for (const pattern of usual) {
    const line = document.sections.find(({ title }) => normalise(title) === normalise(pattern.text))?.line;
    if (!line) problems.push({ message: `The project's usual section "${pattern.text}" is missing.`, fix });
    // Sections whose average positions are close may come in either order.
    else if (above && line < above.line && placeOf(pattern) - placeOf(above.pattern) > 0.1) {
      problems.push({ message: `"${pattern.text}" usually comes after "${above.pattern.text}".`, fix, line });
    } else above = { pattern, line };
  }

  const usualCriteria = profile.verified >= 3 && profile.stories > 0 ? profile.criteria / profile.stories : 0;
  for (const { criteria, line } of document.stories.filter((story) => story.criteria.length < usualCriteria / 3)) {
    const message = `A story has ${criteria.length} criteria, and the project's have ${Math.round(usualCriteria)} on average.`;
    problems.push({ message, fix: 'Cover its error cases and boundaries too.', line });
  }
  return problems;
}
