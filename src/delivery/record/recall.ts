import { bullets, paragraphs } from '../../agent/prompt.js';
import { excerpt } from '../../core/text.js';
import type { CheckedItem } from '../../plan/read-plan.js';
import type { Backlog } from '../backlog.js';
import { labelOf } from '../result.js';
import type { BranchRecord, Try } from './branch-record.js';
import { likeness, nameIn, wordsOf } from './digest.js';
import { questionsAbout } from './questions.js';

/** In characters. */
const DECISIONS_LENGTH = 6000;
const ERRORS_SHOWN = 8;

/** The parts of a branch's record that are relevant to one item. */
export interface Recalled {
  /** People's answers and the accepted assumptions, each with its question. They are never truncated. */
  answers: string;
  /** What the authors of landed work decided and warned of. */
  decisions: string;
  /** Why the item's last try did not land. */
  lastTry?: string | undefined;
  /** The refs that may hold the edits of its tries, oldest first. */
  shelves: string[];
  /** The item's wording when it was last delivered, if it has been reworded since. */
  formerWords?: string | undefined;
}

/** An item with its digest, and the digests of its plan's items by id. */
export interface Subject {
  item: CheckedItem;
  digest: string;
  digests: ReadonlyMap<string, string>;
  opening: Pick<Backlog, 'formerNames' | 'onBranch' | 'reworded'>;
}

/** The tries of an item, oldest first, under any of the names that it has had. */
export function triesOf(record: BranchRecord, given: readonly (string | undefined)[]): Try[] {
  const names = new Set(given);
  const isOwn = ({ digest, formerName }: Try) => names.has(nameIn(digest)) && names.add(formerName);
  return record.values('try').reverse().filter(isOwn).reverse();
}

/** The names of the items in the plan or on the branch. Other merged work is left out, since the code shows it. */
export function namesInPlay({ formerNames = [], onBranch = [] }: Subject['opening'], digests: Subject['digests']) {
  return new Set([...[...digests.values()].map(nameIn), ...formerNames.map(([, name]) => name), ...onBranch]);
}

export function recall(record: BranchRecord, { item, digest, digests, opening }: Subject): Recalled {
  const formerNames = new Map(opening.formerNames);
  const own = triesOf(record, [nameIn(digest), formerNames.get(item.id)]);
  const delivered = own.findLastIndex(({ result }) => result?.status === 'landed');
  const since = own.slice(delivered + 1);

  const names = namesInPlay(opening, digests).add(nameIn(digest));
  const landed = record
    .values('try')
    .filter(({ digest, result }) => result?.status === 'landed' && names.has(nameIn(digest)));
  const questions = questionsAbout(record, names);
  const answers = questions.flatMap(([, { items, question, answer, by }]) =>
    answer === undefined
      ? []
      : `Asked of ${items.join('; ') || 'the plan'}: ${question}\n${by ? 'Answer' : 'Assumed'}: ${answer}`,
  );
  const needed = new Set(item.needs.map((id) => nameIn(digests.get(id) ?? '')));
  return {
    answers: paragraphs(...answers),
    decisions: decisionsFor(wordsOf(item), landed, needed),
    lastTry: describeFailure(since),
    shelves: since.flatMap(({ shelves }) => shelves),
    formerWords: opening.reworded?.includes(item.id)
      ? (own[delivered]?.words ?? '(They are not on record.)')
      : undefined,
  };
}

/** Lists landed items' decisions. If not all fit, prefers those of `needed` items, then those most like `words`. */
function decisionsFor(words: string, landed: readonly Try[], needed: ReadonlySet<string>): string {
  const lines = landed.flatMap(({ digest, result }) => {
    const label = result && excerpt(labelOf(result), 60);
    return [
      ...(result?.decisions ?? []).map(({ what, why }) => `${what} Why: ${why}`),
      ...(result?.concerns ?? []).map((concern) => `Its author warns: ${concern}`),
    ].map((said) => ({
      text: `${label}: ${excerpt(said, 600)}`,
      rank: Number(needed.has(nameIn(digest))) + likeness(said, words),
    }));
  });
  let room = DECISIONS_LENGTH;
  const chosen = new Set(
    lines
      .toSorted((a, b) => b.rank - a.rank)
      .filter(({ text }) => {
        room -= text.length;
        return room >= 0;
      }),
  );
  return bullets(lines.flatMap((line) => (chosen.has(line) ? line.text : [])));
}

function describeFailure(tries: readonly Try[]): string {
  const errors = tries.flatMap(({ result }) => result?.caught ?? []).slice(-ERRORS_SHOWN);
  return paragraphs(
    tries.findLast(({ result }) => result)?.result?.reason,
    errors.length > 0 && `What the gates found:\n${bullets(errors.map(({ gate, message }) => `${gate}: ${message}`))}`,
  );
}
