import type { Finding } from '../../core/gate.js';
import { excerpt } from '../../core/text.js';
import { readBoards } from '../bmad/boards.js';
import { epicsIn, isEpicsFile, readEpicsFile } from '../bmad/epics-file.js';
import { sameId } from '../bmad/ids.js';
import { readLayout } from '../bmad/layout.js';
import { wordsOf } from '../bmad/likeness.js';
import { type Pointer, placeEpic } from '../bmad/load-epic.js';
import type { Placed } from '../bmad/place-story.js';
import { error, warning } from './common.js';

/** A story with one of these statuses has been written out, or built. */
const BEGUN = /^(?:ready-for-dev|drafted|in-progress|review|done)$/;
/** A story file rewords its criteria, so only one that keeps less than this share of their words tells another story. */
const KEPT = 1 / 3;

/** The faults of every epic in the project `dir`. */
export async function projectFaults(dir: string): Promise<Finding[]> {
  const layout = await readLayout(dir);
  const told = await Promise.all(layout.planning.filter(isEpicsFile).map((file) => readEpicsFile(dir, file)));
  const { boards } = await readBoards(layout);
  const ids = [
    ...boards.flatMap(({ entries }) => entries.map(({ epic }) => epic)),
    ...told.flatMap(epicsIn).flatMap(({ id, hasStories }) => (hasStories ? id : [])),
  ];
  const faults: Finding[] = [];
  for (const id of [...new Set(ids)].filter((id, index, all) => all.findIndex((other) => sameId(other, id)) === index))
    faults.push(...(await epicFaults(dir, id)));
  return faults;
}

export async function epicFaults(dir: string, epic: string, named?: Pointer): Promise<Finding[]> {
  const { placed, sources } = await placeEpic(dir, epic, named);
  // Some teams keep no story files, or archive an epic's once it is done.
  const begun = placed.filter(({ file, listed = '' }) => file || BEGUN.test(listed));
  const keepsFiles = begun.length > 0 && begun.filter(({ file }) => file).length >= begun.length / 2;
  return placed.flatMap((each, index) => [
    ...(keepsFiles ? missingFile(each, placed.slice(index + 1)) : []),
    ...disagreement(each),
    ...(sources.doubt || sources.rivals.length > 0 ? [] : otherCriteria(each)),
  ]);
}

function missingFile({ story: { id, status, file: path }, file, outline, listed }: Placed, later: Placed[]): Finding[] {
  if (file || !outline) return [];
  const place = { file: outline.file, line: outline.story.line };
  // Without a sprint status, only the gap shows it, and the story may have been left for later.
  if (!listed && status === 'backlog' && later.some(({ file, story }) => file && story.status === 'done'))
    return [
      warning(
        'story-without-file',
        place,
        `Story ${id} has no file, though a later one is done.`,
        `Add ${path}, or mark the story as deferred.`,
      ),
    ];
  if (!BEGUN.test(listed ?? '')) return [];
  const message = `The sprint status has story ${id} as ${listed}, but it has no file.`;
  return [error('story-without-file', place, message, `Add ${path}, or correct the status.`)];
}

function disagreement({ file, disagreement: message }: Placed): Finding[] {
  const place = file && { file: file.path, line: file.document.metadata.status?.line ?? 1 };
  if (!place || !message) return [];
  const fault = message.endsWith('It counts as done.') ? warning : error;
  return [
    fault(
      'statuses-disagree',
      place,
      message.replace(/ (?:Correct one of them|It counts as done)\.$/, ''),
      'Correct one of them.',
    ),
  ];
}

function otherCriteria({ story: { id }, file, outline }: Placed): Finding[] {
  const [first] = outline?.story.criteria ?? [];
  if (!file || !outline || !first) return [];
  const own = file.document.stories[0]?.criteria ?? [];
  // The reader may have missed some of the story's criteria, so their whole section counts.
  const section = file.document.sections.findLast(({ line, depth }) => depth <= 2 && line <= (own[0]?.line ?? 0));
  const words = new Set(wordsOf(section?.text ?? file.text));
  const planned = wordsOf(outline.story.criteria.map(({ text }) => text).join(' ')).filter(
    (word) => word.length > 3 && !/^(?:given|when|then)$/.test(word),
  );
  if (planned.length < 4 || planned.filter((word) => words.has(word)).length >= planned.length * KEPT) return [];
  return [
    error(
      'criteria-differ',
      { file: file.path, line: own[0]?.line ?? 1 },
      `Story ${id} has other criteria than at ${outline.file}:${first.line}, which begin "${excerpt(first.text)}"`,
      'Correct the story or the epics file.',
    ),
  ];
}
