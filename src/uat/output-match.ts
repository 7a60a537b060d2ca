import { parseJson } from '../core/json.js';

const WILDCARD = /\.{3}|…|\{[A-Za-z][\w-]*\}|<[A-Za-z]+[-_ ][\w -]+>|<(?:id|uuid|timestamp|date|number|token|version)>/;
const WORD = /[\p{L}\p{N}]/u;

/**
 * Whether `output` contains `expected`. Spacing around punctuation is ignored, `...` and `{some-id}` match any text,
 * and JSON may have extra keys.
 */
export function includesExpected(output: string, expected: string): boolean {
  const wanted = parseJson(expected);
  if (typeof wanted === 'object' && wanted !== null) {
    const candidates = [output, output.slice(output.search(/^[[{]/m)), ...output.split('\n')];
    if (candidates.some((text) => covers(parseJson(text), wanted))) return true;
  }
  const text = squeeze(output);
  let from = 0;
  for (const part of expected
    .split('\n')
    .flatMap((line) => line.split(WILDCARD))
    .map(squeeze)) {
    let at = text.indexOf(part, from);
    while (at >= 0 && !standsAlone(text, part, at)) at = text.indexOf(part, at + 1);
    if (at < 0) return false;
    from = at + part.length;
  }
  return true;
}

function squeeze(text: string): string {
  return text
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/"? ?([{}[\]:,]) ?"?/g, '$1')
    .replace(/^"|"$/g, '');
}

/** Whether a match is a whole word or number: `5` is not in `15`, `-5` or `5.5`, and `valid` is not in `invalid`. */
function standsAlone(text: string, part: string, at: number): boolean {
  const before = text.slice(Math.max(0, at - 2), at);
  const after = text.slice(at + part.length, at + part.length + 2);
  const joinsLeft =
    WORD.test(part[0] ?? '') &&
    (WORD.test(before.at(-1) ?? '') || (/^\d/.test(part) && /\d\.$|(?:^|\W)-$/.test(before)));
  const joinsRight =
    WORD.test(part.at(-1) ?? '') && (WORD.test(after[0] ?? '') || (/\d$/.test(part) && /^\.\d/.test(after)));
  return !joinsLeft && !joinsRight;
}

function covers(actual: unknown, wanted: unknown): boolean {
  if (typeof wanted !== 'object' || wanted === null) return actual === wanted;
  if (typeof actual !== 'object' || actual === null || Array.isArray(actual) !== Array.isArray(wanted)) return false;
  if (Array.isArray(wanted) && wanted.length !== (actual as unknown[]).length) return false;
  return Object.entries(wanted).every(([key, value]) => covers((actual as Record<string, unknown>)[key], value));
}
