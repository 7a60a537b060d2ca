import { bullets } from '../../agent/prompt.js';
import { inline } from '../../report/escape.js';
import type { Passed } from '../assignment.js';
import { describeOutcomes } from '../evidence.js';

/** The markdown about the work and its review that is added to a story's file. */
export function storyRecord(runId: string, { claims, result, final }: Passed): { work: string; review: string } {
  const heading = `### Run ${runId.slice(0, 8)}\n\n`;
  const said = claims.findLast(({ phase }) => phase === 'implement' || phase === 'fix')?.summary;
  const work = [
    ...(said ? [`The agent's summary: ${said}`] : []),
    `Files changed: ${result.filesChanged.join(', ') || 'none'}`,
    `Tests added: ${result.testsAdded}`,
    ...result.concerns.map((text) => `Concern: ${text}`),
  ];
  const open = final.flatMap(({ verdict }) =>
    verdict.findings.filter(({ rule }) => rule.startsWith('review-')).map(({ message }) => `Concern: ${message}`),
  );
  const waived = result.waivers.map(({ by, message, reason }) => `Waived by ${by}: ${message} ${reason}`);
  return {
    work: heading + bullets(work.map(inline)),
    review: heading + bullets([...describeOutcomes(result), ...waived, ...open].map(inline)),
  };
}
