import type { AuthorClaim } from '../../change/draft.js';
import type { CheckedItem } from '../../plan/read-plan.js';
import { isTestPath } from '../../tooling/tampering/paths.js';
import { labelOf } from '../result.js';
import type { Wording } from './convention.js';

const DOCUMENT = /\.(?:mdx?|rst|adoc)$|^docs?\//i;
/** Titles that a plan's template gives, and that say nothing of the work. */
const TEMPLATE = /^(?:set-?up|foundation(?:al)?|polish|cross-cutting|checkpoint|tasks)\b(?:$|\s*[&(:–—-]| and\b)/i;

/**
 * The wording of an item's commit: its author's proposal, or else its title. `header` is a first line that the kind of
 * plan prescribes.
 */
export function wordingFor(
  item: CheckedItem,
  claims: readonly AuthorClaim[],
  files: readonly string[],
  header?: string,
): Wording {
  const proposed = claims.findLast(({ commit }) => commit)?.commit?.trim();
  // A later draft may have removed the breaking change, so a newer commit message overrides an older `breaking`.
  const breaking = claims.findLast((claim) => claim.commit || claim.breaking)?.breaking;
  const isAll = (test: (path: string) => boolean) => files.length > 0 && files.every(test);
  const type =
    files.length === 0 ? 'chore' : isAll((path) => DOCUMENT.test(path)) ? 'docs' : isAll(isTestPath) ? 'test' : 'feat';
  const text = header ? [header, proposed].filter(Boolean).join('\n\n') : (proposed ?? subjectOf(item, claims));
  return {
    text,
    type,
    breaking: /^\W*(?:none|nothing|no|n\/a)\b(?:\W*$|[.:;,] )/i.test(breaking ?? '') ? undefined : breaking,
  };
}

/** A commit subject from an item's title, without template boilerplate or an id that is only a position. */
function subjectOf(item: CheckedItem, claims: readonly AuthorClaim[]): string {
  const title = item.title.replace(/^user story \d+\W+(?=\w)|\s*\(priority:.*$/gi, '');
  const tasks = item.tasks.map(({ text }) => text.replace(/^T\d+\s*(?:\[\w+\]\s*)*/, ''));
  if (TEMPLATE.test(title)) return (tasks.length === 1 ? tasks[0] : claims[0]?.summary.split(/(?<=\.)\s/)[0]) || title;
  const isName = labelOf(item) !== item.title && !/^\d+$/.test(item.id);
  return `${title}${isName ? ` (${item.id})` : ''}`;
}
