import { after, type Language, type Token } from './tokens.js';

/** Code without its formatting. Assertions and table rows are kept apart, since adding one needs no waiver. */
export interface Shape {
  skeleton: string;
  /** The assertions and table rows, each prefixed with its position in the skeleton. */
  parts: string[];
}

const ASSERTION = /^(?:expect|assert\w*|require|debug_assert\w*)$/;
const TABLE_NAME = /^(?:each|for|parametrize|tests|tt|tcs|table|examples|\w*cases)$/i;
const BEFORE_WHOLE = /^(?:return|assert|async|[=,(:[{]|=>)$/;
const AFTER_WHOLE = /^(?:[;,)\]}]|=>)$/;

/** `omitted` maps the start of each nested test to its end. Those are tests of their own. */
export function shapeOf(
  tokens: readonly Token[],
  from: number,
  to: number,
  language: Language,
  omitted?: ReadonlyMap<number, number>,
): Shape {
  const skeleton: string[] = [];
  const parts: string[] = [];
  const idle = idleTokens(tokens, from, to);
  const words = (start: number, end: number) =>
    tokens.slice(start, end).flatMap(({ text }, index) => (idle.has(start + index) ? [] : text));
  const addPart = (start: number, end: number) => parts.push(`${skeleton.length} ${words(start, end).join(' ')}`);

  for (let index = from; index < to; ) {
    const nestedEnd = index > from ? omitted?.get(index) : undefined;
    const assertionEnd = endOfAssertion(tokens, index, to, language);
    if (nestedEnd) index = nestedEnd;
    else if (assertionEnd) {
      addPart(index, assertionEnd);
      index = assertionEnd;
    } else if (opensTable(tokens, index, language)) {
      const close = after(tokens, index) - 1;
      for (let start = index + 1, end = start; start < close; start = ++end) {
        while (end < close && tokens[end]?.text !== ',') end = after(tokens, end);
        addPart(start, end);
      }
      index = close + 1;
    } else skeleton.push(...words(index, ++index));
  }
  return { skeleton: skeleton.join(' '), parts };
}

/** What formatters add and remove: semicolons, trailing commas, and brackets around a whole expression. */
function idleTokens(tokens: readonly Token[], from: number, to: number): Set<number> {
  const idle = new Set<number>();
  for (let index = from; index < to; index++) {
    const { text, span } = tokens[index] ?? {};
    if (text === ';' || (text === ',' && /^[)\]}]$/.test(tokens[index + 1]?.text ?? ''))) idle.add(index);
    if (text !== '(' || !span || !BEFORE_WHOLE.test(tokens[index - 1]?.text ?? '')) continue;
    const next = tokens[index + span + 1];
    if (span > 1 && (!next || next.indent !== undefined || AFTER_WHOLE.test(next.text)))
      idle.add(index).add(index + span);
  }
  return idle;
}

function endOfAssertion(tokens: readonly Token[], start: number, to: number, language: Language): number | undefined {
  const textAt = (index: number) => tokens[index]?.text ?? '';
  let index =
    start + (textAt(start) === 'await' ? 1 : /^(?:self|t)$/.test(textAt(start)) && textAt(start + 1) === '.' ? 2 : 0);
  if (!ASSERTION.test(textAt(index)) || textAt(start - 1) === '.' || (textAt(index) === 'require' && language !== 'go'))
    return undefined;

  const first = index++;
  if (language === 'python' && textAt(first) === 'assert') {
    while (index < to && tokens[index]?.indent === undefined) index = after(tokens, index);
    return index;
  }
  while (index < to && /^[.(!]$/.test(textAt(index))) index = textAt(index) === '.' ? index + 2 : after(tokens, index);
  // An assertion that sets up a mock counts as ordinary code.
  const isPlain = !tokens
    .slice(first, index)
    .some(
      ({ text }, at, all) =>
        /^(?:mock|spyOn)$/.test(text) &&
        all[at + 2]?.text !== 'calls' &&
        /^(?:t|vi|jest)$/.test(all[at - 2]?.text ?? ''),
    );
  return index > first + 1 && isPlain ? Math.min(index, to) : undefined;
}

/** The list in `test.each([…])`, `parametrize("x", […])`, `const cases = […]` or Go's `[]struct{…}{…}`. */
function opensTable(tokens: readonly Token[], index: number, language: Language): boolean {
  const textAt = (offset: number) => tokens[index + offset]?.text ?? '';
  if (!tokens[index]?.span) return false;
  if (language === 'go') {
    if (textAt(0) !== '{' || textAt(-1) === 'struct') return false;
    let start = index - 1;
    while (start > 0 && index - start < 200 && tokens[start]?.text !== '=') start--;
    const name = tokens[start - 1]?.text === ':' ? tokens[start - 2] : tokens[start - 1];
    let end = start + 1;
    while (end < index) end = after(tokens, end);
    return (
      end === index &&
      tokens[index]?.indent === undefined &&
      TABLE_NAME.test(name?.text ?? '') &&
      !tokens.slice(start, index).some(({ text }) => text === 'range')
    );
  }
  return (
    textAt(0) === '[' && ((/^[(=]$/.test(textAt(-1)) && TABLE_NAME.test(textAt(-2))) || textAt(-4) === 'parametrize')
  );
}
