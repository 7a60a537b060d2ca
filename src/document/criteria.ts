import type { Criterion } from './document.js';
import { isFiller } from './filler.js';
import { type Lexicon, normalise } from './lexicon.js';
import { type Line, positionOf } from './lines.js';

const CRITERION_ID = /^[^\p{L}\p{N}]{0,4}(AC[-_ #]{0,2}\d+(?:[.-]\d+)*[a-z]?)(?![\p{L}\p{N}])/iu;
/** A list marker left in the text: in markdown, a list cannot interrupt a paragraph unless it starts at 1. */
const WRITTEN_NUMBER = /^(\d{1,3})[.):]\s+|^[•◦▪✅✓☐]\s*/u;
const EARS = /\bSHALL\b/;

type Step = 'given' | 'when' | 'outcome' | 'and';

export function isCriteriaLabel(line: Line, lexicon: Lexicon): boolean {
  if (line.kind !== 'heading' && line.kind !== 'text') return false;
  return lexicon.namesCriteria(line.key || (line.text.length < 40 ? normalise(line.text) : ''));
}

/** The lines under the criteria label at `index`. They end where notes, tasks or the next story begin. */
export function criteriaLines(lines: readonly Line[], index: number, limit: number, lexicon: Lexicon): Line[] {
  const label = lines[index];
  if (!label) return [];
  const found: Line[] = label.value
    ? [{ ...label, text: label.value, key: '', value: '', level: 0, opensItem: false }]
    : [];
  // A label between criteria names a group, if the section is under a heading or began with a group label.
  let hasGroups = label.kind === 'heading';
  let lastNumber = 0;

  for (let next = index + 1; next < limit; next++) {
    const line = lines[next];
    if (!line || (label.opensItem && line.opensItem && line.level <= label.level)) break;
    if (line.level < label.level || (line.kind === 'rule' && label.kind !== 'heading')) break;
    if (line.kind === 'heading' && label.kind === 'heading' && line.depth <= label.depth && !isTitle(line, lexicon))
      break;

    const isLabel = line.kind === 'heading' || (line.key !== '' && line.level === label.level);
    if (isLabel && !isTitle(line, lexicon) && !stepOf(line, lexicon) && !WRITTEN_NUMBER.test(line.text)) {
      const after = lines[next + 1];
      if (endsCriteria(line, lexicon)) {
        // A note may stand between two numbered criteria.
        if (!after || !(isTitle(after, lexicon) || line.value) || (!hasGroups && !isTitle(after, lexicon))) break;
      } else if (line.kind === 'heading' && label.kind !== 'heading') break;
      else if (found.length === 0 && !line.value) hasGroups = true;
      else if (!hasGroups && line.bold) {
        const goesOn =
          after && (numberOf(after) === lastNumber + 1 ? lastNumber > 0 : stepOf(after, lexicon) === 'given');
        if (!goesOn) break;
      }
    }
    if (line.level <= label.level + 1) lastNumber = numberOf(line) ?? lastNumber;
    if (line.kind !== 'rule') found.push({ ...line, level: line.level - label.level });
  }
  return found;
}

function endsCriteria({ key }: Line, lexicon: Lexicon): boolean {
  const isNotes = lexicon.is('notes', key) || / notes?$/.test(key);
  return isNotes || (['tasks', 'dependencies', 'blocks', 'status'] as const).some((term) => lexicon.is(term, key));
}

interface Open {
  criterion: Criterion;
  /** A `titled` criterion runs to the next title, an `item` includes its nested lines, and a `scenario` its steps. */
  form: 'titled' | 'item' | 'scenario' | 'sentence';
  steps: Set<Step>;
  withdrawn: boolean;
  /** The last line outside a list ended with a colon, so a list here continues it. */
  invitesList: boolean;
}

/** Groups the lines of a criteria section into criteria. */
export function readCriteria(lines: readonly Line[], lexicon: Lexicon): Criterion[] {
  const all: Open[] = [];
  let open: Open | undefined;
  for (const line of lines) {
    const step = stepOf(line, lexicon);
    const form = formOpenedBy(line, step, open, lexicon);
    if (form === 'group') open = undefined;
    else if (form) {
      const id = CRITERION_ID.exec(line.text)?.[1];
      const criterion = { id, text: line.text.replace(WRITTEN_NUMBER, ''), ...positionOf(line), endLine: line.line };
      open = { criterion, form, steps: new Set(), withdrawn: line.struck, invitesList: false };
      all.push(open);
    } else if (open) {
      open.criterion.text += `\n${line.text}`;
      open.criterion.endLine = line.line;
    }
    if (open && step) open.steps.add(step);
    if (open && step && lexicon.pattern('<outcome>').test(line.text)) open.steps.add('outcome');
    if (open && line.level === 0) open.invitesList = line.text.endsWith(':');
  }
  const criteria = all.filter(({ withdrawn }) => !withdrawn).map(({ criterion }) => criterion);
  return (all.length > 0 ? criteria : fromProse(lines)).filter(({ text }) => !isFiller(text.replace(CRITERION_ID, '')));
}

/** The form of criterion that a line starts, `group` for a label between criteria, or `undefined` if neither. */
function formOpenedBy(line: Line, step: Step | undefined, open: Open | undefined, lexicon: Lexicon) {
  const isItem =
    (line.opensItem && line.level === 1) ||
    (line.level === 0 && line.kind === 'text' && WRITTEN_NUMBER.test(line.text));
  if (line.level > 0 && !isItem) return undefined;
  if (isTitle(line, lexicon)) {
    const isOwnScenario = open?.form === 'titled' && open.criterion.id && !CRITERION_ID.test(line.text);
    return isOwnScenario ? undefined : isItem ? 'item' : 'titled';
  }
  if (line.kind === 'heading') return 'group';
  if (open?.form === 'titled') return undefined;
  if (line.kind === 'row') return open?.invitesList || open?.form === 'scenario' ? undefined : 'item';

  const hasEnded = open?.steps.has('outcome') ?? false;
  const inScenario = open !== undefined && (open.steps.size > 0 || (open.form === 'item' && !isItem));
  if (step === 'given')
    return inScenario && !hasEnded && line.number === undefined ? undefined : isItem ? 'item' : 'scenario';
  if (step && !(EARS.test(line.text) && step === 'when')) {
    const startsAnew =
      step === 'when' && (!inScenario || (hasEnded && line.opensBlock) || (line.checked !== undefined && hasEnded));
    if (inScenario && !startsAnew) return undefined;
    if (startsAnew && !isItem) return 'scenario';
  }
  if (isItem) return open?.form === 'scenario' && open.invitesList ? undefined : 'item';
  if (line.kind === 'code') return undefined;
  if (EARS.test(line.text)) return 'sentence';
  return line.key && !line.value && line.bold ? 'group' : undefined;
}

/** Where nothing is marked as a criterion, each paragraph is one. */
function fromProse(lines: readonly Line[]): Criterion[] {
  const criteria: Criterion[] = [];
  for (const line of lines) {
    const last = criteria.at(-1);
    if (line.kind !== 'text' || line.struck || (line.key && !line.value)) continue;
    if (last && !line.opensBlock) Object.assign(last, { text: `${last.text}\n${line.text}`, endLine: line.line });
    else criteria.push({ text: line.text, ...positionOf(line), endLine: line.line });
  }
  return criteria.filter(({ text }) => !text.endsWith(':') && !/^(?:none|n\/a)\b/i.test(text));
}

function isTitle(line: Line, lexicon: Lexicon): boolean {
  return (
    line.kind !== 'row' &&
    (CRITERION_ID.test(line.text) || lexicon.pattern('^<scenario>(?:\\s*[:\\d]|\\s\\w\\b)').test(line.text))
  );
}

function stepOf({ text, kind }: Line, lexicon: Lexicon): Step | undefined {
  if (kind === 'heading') return undefined;
  if (lexicon.pattern('^(?:<and>,?\\s+)?<given>').test(text)) return 'given';
  return (['when', 'outcome', 'and'] as const).find((step) => lexicon.pattern(`^<${step}>`).test(text));
}

function numberOf(line: Line): number | undefined {
  const written = WRITTEN_NUMBER.exec(line.text)?.[1];
  return line.number ?? (written ? Number(written) : undefined);
}
