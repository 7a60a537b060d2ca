/** The source of a pattern for an issue tracker's id. It excludes lookalikes such as UTF-8. */
export const TICKET = String.raw`(?!(?:UTF|SHA|ISO|RFC|AES|RSA|GPT|MD|TLS|HTTP)-)[A-Z][A-Z\d]{0,15}-\d+(?:\.\d+)*|T\d{2,}`;
/** The source of a pattern for the word before an item's number. */
export const NOUN =
  '(?:[Tt]asks?|[Ss]teps?|[Ii]tems?|[Pp]hases?|[Ss]ections?|[Pp]arts?|[Mm]ilestones?|TASK|STEP|PHASE)';

const TARGET = new RegExp(
  String.raw`[\[\x60]?(?:(${TICKET})|(${NOUN} #?|#)?(\d+(?:\.\d+)*))(?![\w%])[\]\x60]?(?:\(http[^()\s]*\))?`,
  'y',
);
const JOIN = /([-–]| (?:to|through) )|\s*(?:,\s*and\b|,|&|\+|and\b)\s*/y;
const MAX_RANGE = 100;

/** Something that a checklist names by its id. */
export interface Target {
  id: string;
  /** The id with the word before it, which distinguishes `phase 2` from `task 2`. */
  label: string;
  isTicket: boolean;
  /** A number with no word such as "task" before it, which may be a count. */
  isBare: boolean;
}

/** The ids that a text begins with, as in "tasks 1-3 and 5", and what follows them. */
export function targetsIn(text: string): { targets: Target[]; after: string } {
  const targets: Target[] = [];
  let end = 0;
  let from: string | undefined;
  let word = 'item';
  for (TARGET.lastIndex = 0; ; TARGET.lastIndex = JOIN.lastIndex) {
    const [match, ticket, noun, number = ''] = TARGET.exec(text) ?? [];
    if (!match) break;
    const ids = from === undefined ? [ticket ?? number] : rangeAfter(from, ticket ?? number);
    if (ids.length === 0) break;
    const isBare = !ticket && !noun && (targets[0]?.isBare ?? true);
    if (noun) word = noun.toLowerCase().replace(/s? ?#?$/, '');
    for (const id of ids) targets.push({ id, label: `${word} ${id}`, isTicket: ticket !== undefined, isBare });
    end = JOIN.lastIndex = TARGET.lastIndex;
    const join = JOIN.exec(text);
    if (!join) break;
    from = join[1] ? ids.at(-1) : undefined;
  }
  return { targets, after: text.slice(end) };
}

/** The ids after `first` up to `last`. None, if the two differ in more than their last number. */
function rangeAfter(first: string, last: string): string[] {
  const [, stem = '', digits = ''] = /^(.*?)(\d+)$/.exec(first) ?? [];
  const length = last.startsWith(stem) ? Number(last.slice(stem.length)) - Number(digits) : 0;
  if (!Number.isInteger(length) || length > MAX_RANGE) return [];
  return Array.from({ length }, (_, index) => stem + String(Number(digits) + index + 1).padStart(digits.length, '0'));
}
