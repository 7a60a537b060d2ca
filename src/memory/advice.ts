import { plural } from '../core/text.js';
import { sharesAny, stems } from '../quality/wording.js';
import type { Advice, AdviceQuery } from '../workflow/run-memory.js';
import { inUsualOrder } from './conventions.js';
import { type MemoryProfile, type Pattern, statementOf } from './pattern.js';

const LABELS = {
  quality: 'Check',
  concern: 'Pitfall',
  failure: 'Has failed runs',
  intervention: 'People have asked',
  decision: 'Has worked',
  structure: 'Convention',
};
/** A structure is advised only if more than this share of the accepted documents have it. */
const USUAL = 0.5;

function lineFor(pattern: Pattern): string {
  const { kind, fix, frequency } = pattern;
  return `${LABELS[kind]} (${Math.round(frequency * 100)}% of runs): ${statementOf(pattern)}${fix ? ` ${kind === 'decision' ? 'Why:' : 'Fix:'} ${fix}` : ''}`;
}

/** The most relevant lessons that fit in `maxLength` characters, separately for the author and for the reviewers. */
export function composeAdvice(
  patterns: readonly Pattern[],
  profile: MemoryProfile,
  query: AdviceQuery,
  context: readonly string[],
  maxLength: number,
): Advice {
  const wanted = stems(query.context ?? '');
  const relevance = (pattern: Pattern) => {
    const fitsRole = !query.role || !pattern.role || pattern.role === query.role;
    const fitsContext = context.filter((tag) => pattern.context.includes(tag)).length / Math.max(1, context.length);
    const weight =
      pattern.status === 'pinned'
        ? 100
        : pattern.kind === 'failure' || pattern.kind === 'intervention'
          ? 1.5
          : pattern.kind === 'structure'
            ? 0.3
            : 1;
    return (
      pattern.frequency *
      weight *
      (fitsRole ? 1 : 0.4) *
      (1 + fitsContext + Number(sharesAny(stems(pattern.text), wanted)))
    );
  };
  const usual = patterns.filter(
    ({ kind, frequency, status, facet }) =>
      kind !== 'structure' || status === 'pinned' || (frequency > USUAL && facet !== 'file name'),
  );
  const sections = inUsualOrder(usual.filter(({ facet, kind }) => kind === 'structure' && facet === 'section'));
  const ranked = usual
    .filter((pattern) => !sections.includes(pattern))
    .map((pattern) => ({ line: lineFor(pattern), from: [pattern], score: relevance(pattern) }));
  if (sections.length > 0) {
    const { stories, criteria, verified } = profile;
    const sizes =
      stories > 0
        ? ` On average they had ${plural(Math.round(stories / verified), 'story', 'stories')}, with ${plural(Math.round(criteria / stories), 'criterion', 'criteria')} each.`
        : '';
    ranked.push({
      line: `Accepted documents had these sections: ${sections.map(({ text }) => text).join('; ')}.${sizes}`,
      from: sections,
      score: 0.8,
    });
  }
  ranked.sort((a, b) => b.score - a.score || a.line.localeCompare(b.line));

  const fitting = (items: typeof ranked) => {
    let left = maxLength;
    return items.filter(({ line }) => {
      const fits = line.length < left;
      if (fits) left -= line.length + 1;
      return fits;
    });
  };
  const author = fitting(ranked);
  const reviewers = fitting(
    ranked.filter(({ from }) => from[0]?.kind === 'concern' || from[0]?.kind === 'intervention'),
  );
  return {
    author: author.map(({ line }) => line),
    reviewers: reviewers.map(({ line }) => line),
    patterns: author.flatMap(({ from }) => from.map(({ id }) => id)),
  };
}
