import { diffArrays } from 'diff';
import { excerpt } from '../../core/text.js';
import type { FileRevision } from '../tampering/revisions.js';
import type { TestEdit } from './edit.js';

const HOLDS_EXPECTATIONS = /\.(?:snap|golden|approved\.\w+)$|(?:^|[/._-])(?:expected|golden|__snapshots__)[/._-]/i;

/** Finds edits to snapshots, fixtures and tests that we cannot parse. Moves and additions are allowed. */
export function findDataEdits(revisions: readonly FileRevision[]): TestEdit[] {
  const anywhere = new Set(revisions.flatMap(({ path, now }) => entriesOf(path, now)));
  return revisions.flatMap(({ path, before, now }) => {
    // Of two entries with one name, the runner takes the last.
    const effective = new Map(entriesOf(path, now).map((entry) => [nameOf(entry), entry]));
    return entriesOf(path, before).flatMap((entry): TestEdit[] => {
      const name = nameOf(entry);
      const successor = effective.get(name);
      if (successor === undefined ? anywhere.has(entry) : successor === entry) return [];
      if (!name && successor !== undefined && onlyAdds(entry, successor)) return [];
      return [
        {
          kind: HOLDS_EXPECTATIONS.test(path) ? 'expected' : 'changed',
          rule: 'snapshot-changed',
          file: path,
          test: name?.replace(/ \d+$/, '').split(' > ').at(-1),
          headline: `${name ? `The snapshot "${name}" in ${path}` : `The test data in ${path}`} was changed or removed.`,
          ...firstDifference(entry, successor ?? ''),
          content: now ?? '',
        },
      ];
    });
  });
}

const nameOf = (entry: string) => /^exports\[`(.*)`\]/.exec(entry)?.[1];

function entriesOf(path: string, text: string | undefined): string[] {
  const clean = text?.replaceAll('\r\n', '\n').trim();
  if (clean === undefined) return [];
  return path.endsWith('.snap') && clean.includes('exports[`')
    ? clean.split(/\n+(?=exports\[`)/).filter((entry) => entry.startsWith('exports'))
    : [clean];
}

/** JSON is compared as data, and other text line by line. */
function onlyAdds(before: string, now: string): boolean {
  try {
    return holds(JSON.parse(now), JSON.parse(before));
  } catch {
    const [old, lines] = [before, now].map((text) => text.split('\n').map((line) => line.trimEnd().replace(/,$/, '')));
    let found = 0;
    for (const line of lines ?? []) if (line === old?.[found]) found++;
    return found === old?.length;
  }
}

function holds(now: unknown, before: unknown): boolean {
  if (typeof before !== 'object' || typeof now !== 'object' || !before || !now) return now === before;
  if (!Array.isArray(before))
    return Object.entries(before).every(([key, value]) => holds((now as Record<string, unknown>)[key], value));
  let found = 0;
  for (const item of Array.isArray(now) ? now : []) if (found < before.length && holds(item, before[found])) found++;
  return found === before.length;
}

function firstDifference(before: string, now: string): Pick<TestEdit, 'before' | 'after'> {
  const parts = diffArrays(before.split('\n'), now.split('\n'), { maxEditLength: 500 }) ?? [];
  const shown = (side: 'added' | 'removed') =>
    excerpt(parts.find((part) => part[side])?.value.join(' ') ?? '', 300) || undefined;
  return { before: shown('removed'), after: shown('added') };
}
