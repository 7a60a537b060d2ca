import type { Board } from './boards.js';
import type { EpicDescription, Outline } from './epics-file.js';
import { sameId } from './ids.js';
import { isMainBoard } from './layout.js';
import { agreement, best, likeness } from './likeness.js';
import { isRenumbered, type Move, moveOf } from './renumbered.js';

type Named = { id: string; title: string };

/** The boards and epics files that define an epic. Later planning rounds often reuse its number for other stories. */
export interface Sources {
  board: Board | undefined;
  /** Other boards that list the same stories. */
  copies: Board[];
  /** The epic as each epics file describes it. The first takes precedence, and the rest supplement it. */
  descriptions: EpicDescription[];
  /** The epics file that the user named. */
  pinned: string | undefined;
  /** The outlines whose stories a board lists under other numbers. */
  moves: Map<Outline, Move>;
  /** Epics files that use the same ids for different stories. */
  rivals: EpicDescription[];
  /** The rivals that fit the board and the story files just as well. */
  equals: EpicDescription[];
  /** Why it is ambiguous which epic was meant. This blocks all of its open stories. */
  doubt: string | undefined;
  warnings: string[];
}

/** Picks an epic's sources. `named` are the files that the user named. `stories` come from the story files. */
export function chooseSources(
  epic: string,
  found: { boards: readonly Board[]; descriptions: readonly EpicDescription[]; stories: readonly Named[] },
  named: readonly string[],
): Sources {
  const listOf = (board: Board) =>
    board.entries.filter((entry) => sameId(entry.epic, epic)).map(({ id, key }) => ({ id, title: key }));
  const isNamed = ({ file }: { file: string }) => named.includes(file);
  const listing = found.boards.filter((board) => listOf(board).length > 0);
  const renumbered = found.descriptions.filter(({ outlines }) => isRenumbered(outlines, found.boards));
  // If a file's stories have been renumbered, the board's epic with this number is a different epic.
  const outdated = listing.length > 0 ? renumbered.filter((telling) => !isNamed(telling)) : [];
  const current = found.descriptions.filter((telling) => !outdated.includes(telling));
  const told = current.filter(({ outlines }) => outlines.length > 0);
  const pinned = told.find(isNamed);

  // Rule out a board that matches the stories of another planning round better than those of the named file.
  const fits = (board: Board) =>
    !pinned ||
    (!renumbered.includes(pinned) &&
      best(told, ({ outlines }) => agreement(listOf(board), outlines)).some((each) => !conflicts(each, pinned)));
  const [board] = best(best(listing.filter(fits), isNamed), (each) => agreement(listOf(each), pinned?.outlines ?? []));
  const ours = board ? listOf(board) : [];
  const isCopy = (other: Board) => listOf(other).some(({ title }) => ours.some((own) => own.title === title));
  const strangers = listing.filter((other) => !isCopy(other));

  const leading = pinned ? [pinned] : best(told, ({ outlines }) => agreement(board ? ours : found.stories, outlines));
  const [first] = leading;
  const rivals = told.filter((other) => first && conflicts(other, first));
  const rest = [...told, ...best(current, isNamed), ...current].filter((other) => !rivals.includes(other));

  const isSettled = pinned !== undefined || (board !== undefined && isNamed(board));
  const twin = board && strangers.find((other) => isMainBoard(other.file) === isMainBoard(board.file));
  const warn = ({ file }: { file: string }, used: string | undefined) =>
    `${file}: its epic ${epic} has other stories than that of ${used}, and was not used. To deliver it, name ${file}#${epic}.`;
  // If no board lists the epic, one matching title does not prove renumbering: most of the file's titles must match.
  const moves = (board ? told : renumbered)
    .flatMap(({ outlines }) => outlines)
    .flatMap((outline): [Outline, Move][] => {
      const move = moveOf(outline, found.boards);
      return move ? [[outline, move]] : [];
    });
  return {
    board,
    copies: listing.filter((other) => other !== board && isCopy(other)),
    descriptions: [...new Set([...(first ? [first] : []), ...rest])],
    pinned: pinned?.file,
    moves: new Map(moves),
    rivals,
    equals: rivals.filter((other) => leading.includes(other)),
    doubt:
      twin && !isSettled
        ? `${board.file} and ${twin.file} list different stories for epic ${epic}. Name one, such as ${twin.file}#${epic}.`
        : undefined,
    warnings: isSettled
      ? []
      : [
          ...strangers.map((other) => warn(other, board?.file)),
          ...rivals.map((other) => warn(other, first?.file)),
          ...outdated.map(
            ({ file }) =>
              `${file}: the stories of its epic ${epic} have other numbers in the sprint status, so it was not used.`,
          ),
        ],
  };
}

/** Whether most of the shared ids refer to different stories. A single changed title is only an edit. */
function conflicts(a: EpicDescription, b: EpicDescription): boolean {
  const differences = a.outlines.flatMap(({ id, title }) => {
    const other = b.outlines.find((outline) => outline.id === id);
    return other ? [other.title !== title && likeness(other.title, title) <= 0.5] : [];
  });
  return differences.filter(Boolean).length * 2 > differences.length;
}
