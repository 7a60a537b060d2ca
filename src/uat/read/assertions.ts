import type { Assertion, Expectation } from '../scenario.js';
import { CODE_SPAN, proseOf } from './blocks.js';

const EXIT_CODE =
  /\b(?:exit(?:s|ed)?(?: with)?(?: (?:an? )?(?:exit )?(?:code|status))?|return code)(?: is| of| (?:should|must) be)?[\s:=`]*(\d{1,3})\b/i;
const HTTP_STATUS =
  /\b(?:status(?: code)?|HTTP(?:\/[\d.]+)?|response code)(?: is| of| (?:should|must) be)?[\s:=`]*([1-5]\d\d)\b|\b([1-5]\d\d)`? (?:OK|Created|Accepted|No Content|Bad Request|Unauthorized|Forbidden|Not Found|Conflict|Unprocessable|Too Many|Internal|response|status|error)\b/i;
const ANSWERS_WITH = /(?:^|\b(?:returns?|responds? with|answers? with|gets?|gives?) (?:an? )?)`?([1-5]\d\d)\b/i;
const FAILS =
  /\bnon-?zero\b|^(?:it |(?:the )?(?:command|request) )?(?:should |must )?fails?\b|\bexits? with an error\b/i;
const SUCCEEDS =
  /^(?:§ |it |(?:the )?command )?(?:succeeds|passes|(?:completes|runs|exits|finishes) (?:successfully|cleanly|without (?:any )?errors?)|all tests pass)\.?$/i;
const NEGATION = /\b(?:not|no|never|without|nothing)\b|n't\b/i;
const SHOWS =
  /\b(?:shows?|prints?|displays?|outputs?|contains?|includes?|returns?|says?|reports?|message|error|stdout|stderr|body|response|responds?|with)\b/i;
const HEDGE = /\bor\b|\be\.g\.|\bsuch as\b|\blike\b|\bfor example\b|\bsimilar\b|\bif\b/i;
/** An expectation that mentions one of these is not about a command's output. */
const ELSEWHERE =
  /\b(?:files?|folder|directory|e-?mail|inbox|dashboard|browser|page|screen|logs?|database|frontmatter|button)\b/i;
const DESCRIBES =
  /^\(?(?:an?|the|some|no|nothing|none|empty|all|each|every|lists?|should|must|shows?|contains?|includes?|prints?|displays?|valid|json|same|it|similar)\b/i;
/** Longer text is too vague to yield assertions. Long expected output belongs in a code fence. */
const MAX_LENGTH = 2000;
const QUOTED = new RegExp(`${CODE_SPAN.source}|"([^"]+)"|“([^“”]+)”`, 'g');

/** Extracts only explicit assertions. A guess could fail good work or pass bad work, so a person judges the rest. */
export function readAssertions(
  label: string,
  value: string,
  { isRequest, isCommand }: { isRequest: boolean; isCommand(code: string): boolean },
): Pick<Expectation, 'assertions' | 'allowsError'> {
  if (value.length > MAX_LENGTH) return { assertions: [] };
  const prose = proseOf(value);
  const isAboutOutput = /output|stdout|stderr|response|body/i.test(label);
  // A number inside quoted output, as in `{"status": 404}`, is part of that output.
  const stated = `${label} ${value.replace(CODE_SPAN, (span) => (/^`(?:exit\D{1,6})?\d{1,3}[ A-Za-z]*`$/.test(span) && !isAboutOutput ? span : '§'))}`;
  const assertions: Assertion[] = [];

  const exitCode = EXIT_CODE.exec(stated) ?? (isRequest ? null : /^expected status\W+(\d{1,2})\b/i.exec(stated));
  const status = HTTP_STATUS.exec(stated) ?? (isRequest && !isAboutOutput ? ANSWERS_WITH.exec(value) : null);
  const hasOneStatus = new Set(stated.match(/\b[1-5]\d\d\b/g)).size === 1;
  const isPlain = (match: RegExpExecArray) =>
    !NEGATION.test(match.input.slice(0, match.index)) &&
    !/^`? or\b/.test(match.input.slice(match.index + match[0].length));
  if (exitCode && isPlain(exitCode)) assertions.push({ type: 'exit-code', equals: Number(exitCode[1]) });
  else if (FAILS.test(prose) || /\b4xx\b/i.test(prose)) assertions.push({ type: 'fails' });
  else if (SUCCEEDS.test(prose)) assertions.push({ type: 'exit-code', equals: 0 });
  if (status && hasOneStatus && isPlain(status))
    assertions.push({ type: 'http-status', equals: Number(status[1] ?? status[2]) });

  const isConsumed = (text: string) =>
    [exitCode, status].some((match) => match?.[0].includes(text.split(' ')[0] ?? ''));
  const quotations = Array.from(value.matchAll(QUOTED));
  if (!HEDGE.test(prose) && (isAboutOutput || !ELSEWHERE.test(prose))) {
    for (const { 1: double, 2: single, 3: straight, 4: curly = '', index } of quotations) {
      const text = (double ?? single ?? straight ?? curly).trim();
      const before = proseOf(value.slice(Math.max(0, index - 200), index));
      const isShown = isAboutOutput || SHOWS.test(before) || /^§\.?$|^§ (?:is (?:printed|shown)|appears)/.test(prose);
      const isAside = /(?:instead of|rather than|\bto|\bon) $/.test(before) || /^std(?:out|err)$/.test(text);
      if (!isShown || isAside || isConsumed(text) || (!before && prose.length > 2 && isCommand(text))) continue;
      const negated = NEGATION.test(before.split(/[,;.]| but | and /).at(-1) ?? '');
      assertions.push({
        type: 'output',
        includes: text,
        ...(negated && { negated }),
        ...(/\bexactly\b/i.test(`${label} ${prose}`) && { exactly: true }),
      });
    }
  }
  const isJson = /^[{[].*[}\]]$/.test(value);
  const isLiteral =
    quotations.length === 0 && !DESCRIBES.test(value) && !HEDGE.test(value) && value.split(' ').length <= 6;
  if (isJson) return { assertions: [{ type: 'output', includes: value }] };
  if (isAboutOutput && isLiteral && assertions.length === 0) assertions.push({ type: 'output', includes: value });

  const speaksOfError = /\b(?:errors?|fail\w*|reject\w*|refuse\w*|denied|4\d\d)\b/i.test(`${label} ${value}`);
  const allowsError = speaksOfError && !NEGATION.test(prose) && !assertions.some((each) => 'negated' in each);
  return { assertions, ...(allowsError && { allowsError }) };
}
