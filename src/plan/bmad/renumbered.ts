import type { Board } from './boards.js';
import type { Outline } from './epics-file.js';
import { sameId } from './ids.js';
import { likeness, wordsOf } from './likeness.js';

/** Where a sprint status lists an outlined story under another number. */
export interface Move {
  key: string;
  file: string;
}

/** Finds a story on a board under another id. Sprint planning often renumbers without updating the epics file. */
export function moveOf({ id, title }: Outline, boards: readonly Board[]): Move | undefined {
  const entries = boards.flatMap(({ file, entries }) => entries.map((entry) => ({ ...entry, file })));
  const words = wordsOf(title);
  // A one-word title, such as "Tests", is too common to identify a story.
  if (words.length < 2 || entries.some((entry) => sameId(entry.id, id) && likeness(entry.key, title) > 0.5))
    return undefined;
  return entries.find(({ key }) => wordsOf(key).join() === words.join());
}

/** Whether a board lists most of an epic's outlines under other ids. */
export function isRenumbered(outlines: readonly Outline[], boards: readonly Board[]): boolean {
  return outlines.filter((outline) => moveOf(outline, boards)).length * 2 > outlines.length;
}
