import type { Story } from './document.js';
import type { Lexicon } from './lexicon.js';
import type { Line } from './lines.js';
import type { Span } from './outline.js';

/** An "As a …, I want …" sentence, and the lines that it spans. */
export interface Sentence extends Span {
  parts: Pick<Story, 'id' | 'sentence' | 'role' | 'goal' | 'benefit'>;
  /** Criteria from another cell of its table row. */
  criteria?: string;
}

/** An id, a label or a short title may come first, as in `US-1: As a …` or `User Story: "As a …`. */
const LEAD = String.raw`^(?:(?<lead>[^:,]{1,60}?)(?:\s*[:：]|\s[-–—])\s*|(?<bare>#?[A-Z]*-?\d+(?:\.\d+)*)[.)#]?\s+)??[^\p{L}\p{N}]{0,4}`;
const IDIOM =
  /^(?:result|consequence|rule|reminder|workaround|first step|next step|example|alternative|of|soon|long|such|well|per|part of|with|mentioned|noted|described|shown)\b/i;
/** A fallback marker for the benefit: a bare "so" before a clause, as in "so clerks can". */
const BARE_SO = /(?<= )(?<!\bdo )so(?= (?:[\w'’]+ ){1,3}(?:can|will|is|are)\b)/i;

export function findSentences(lines: readonly Line[], lexicon: Lexicon): Sentence[] {
  const opening = lexicon.pattern(`${LEAD}(?=<role>[\\s\\p{L}])`);
  const sentences: Sentence[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index];
    if (!line || line.struck || line.kind === 'code') continue;
    const found = line.kind === 'row' ? inRow(line, index, lexicon) : inText(lines, index, opening, lexicon);
    if (!found) continue;
    sentences.push(found);
    index = found.to - 1;
  }
  return sentences;
}

function inText(lines: readonly Line[], from: number, opening: RegExp, lexicon: Lexicon): Sentence | undefined {
  const first = lines[from];
  const match = first && opening.exec(first.text);
  if (!first || !match) return undefined;
  // A wrapped line of prose can begin with "as a" too.
  const before = lines[from - 1];
  if (
    !first.opensBlock &&
    /^\p{Ll}/u.test(first.text) &&
    /[\p{L},]$/u.test(before?.text ?? '') &&
    !opening.test(before?.text ?? '')
  ) {
    return undefined;
  }

  let text = first.text.slice(match[0].length);
  let to = from + 1;
  for (let next = lines[to]; next?.kind === 'text' && to - from < 12; next = lines[++to]) {
    const hasGoal = lexicon.pattern('<goal>').test(text);
    const goesOn = lexicon.pattern(hasGoal ? '^<benefit>' : '^<goal>').test(next.text);
    const isWrapped = !next.opensBlock && !next.key && !next.bold && !/[.!?]["”]?$/.test(text);
    if (!goesOn && (!isWrapped || startsAnother(next.text, opening))) break;
    text += ` ${next.text}`;
  }
  const parts = splitSentence(text, lexicon);
  if (!parts.role || IDIOM.test(parts.role)) return undefined;
  const { lead = '', bare } = match.groups ?? {};
  const id = bare ?? /(?:^|\s)([A-Z][A-Z-]*\d[\w.-]*|\d[\w.-]*)/.exec(lead)?.[1];
  return { from, to, parts: { id: id?.replace(/^#/, ''), ...parts } };
}

function startsAnother(text: string, opening: RegExp): boolean {
  return opening.test(text) && (!/^\p{Ll}/u.test(text) || /^\S+ [^,]{1,40}, /.test(text));
}

function inRow({ cells = [], header = [] }: Line, index: number, lexicon: Lexicon): Sentence | undefined {
  const column = (test: (key: string) => boolean) => cells[header.findIndex(test)]?.trim() || undefined;
  const role = column((key) => lexicon.is('role', key) || /^(?:as a an|role|persona|actor)$/.test(key));
  const goal = column((key) => lexicon.opens('goal', key));
  const benefit = column((key) => lexicon.opens('benefit', key));
  const written =
    role && goal
      ? `As a ${role}, I want to ${goal.replace(/^to /i, '')}${benefit ? `, so that ${benefit}` : ''}`
      : undefined;
  const whole = written ?? cells.find((cell) => lexicon.pattern('^["“]?<role>\\s').test(cell));
  const parts = whole ? splitSentence(whole.replace(/^["“]/, '').replaceAll('\n', ' '), lexicon) : undefined;
  if (!parts?.goal) return undefined;
  const id = column((key) => /^(?:story |us )?(?:id|no)$/.test(key));
  return { from: index, to: index + 1, parts: { id, ...parts }, criteria: column((key) => lexicon.namesCriteria(key)) };
}

/** Splits a story's sentence into role, goal and benefit. Missing parts are `undefined`. */
export function splitSentence(sentence: string, lexicon: Lexicon): Sentence['parts'] {
  const roleMarker = lexicon.pattern('^<role>').exec(sentence);
  const afterRole = sentence.slice(roleMarker?.[0].length ?? 0);
  const goalMarker = lexicon.pattern('<goal>').exec(afterRole);
  const benefitIn = (text: string) => lexicon.pattern('(?:<benefit>|(?<=, )so(?= ))').exec(text) ?? BARE_SO.exec(text);

  // In "we confirm it, so we can move on", the "we can" belongs to the benefit.
  const hasGoal = goalMarker && goalMarker.index < (benefitIn(afterRole)?.index ?? Infinity);
  const roleEnd = hasGoal ? goalMarker.index : afterRole.search(/,|$/);
  const rest = afterRole.slice(roleMarker || hasGoal ? roleEnd + (hasGoal ? goalMarker[0].length : 0) : 0);
  const benefitMarker = benefitIn(rest);
  const subject = /\s(I|we|they)$/i.exec(benefitMarker?.[0] ?? '')?.[1] ?? '';
  return {
    sentence,
    role: roleMarker ? tidy(afterRole.slice(0, roleEnd)) : undefined,
    goal: hasGoal ? tidy(rest.slice(0, benefitMarker?.index))?.replace(/^to\s+/i, '') : undefined,
    benefit: benefitMarker ? tidy(subject + rest.slice(benefitMarker.index + benefitMarker[0].length)) : undefined,
  };
}

function tidy(part: string): string | undefined {
  const isEdge = (character = '') => ' ,.;:…，。'.includes(character);
  let from = 0;
  let to = part.length - Number(/[.,]["”]$/.test(part));
  while (from < to && isEdge(part[from])) from++;
  while (from < to && isEdge(part[to - 1])) to--;
  return part.slice(from, to) || undefined;
}
