import { type Code, findAll, isLiteral } from './code.js';

/** How much an assertion rules out. */
export const Strength = { none: 0, weak: 1, partial: 2, exact: 3 } as const;

/** One check in a test. */
export interface Assertion {
  code: Code;
  /** What is examined. */
  actual: Code | undefined;
  expected: Code | undefined;
  isNegated: boolean;
  strength: number;
}

const NEGATED = /(?:^|\.)not\b|(?:^|[a-z_.])[nN]ot[A-Z_]|Not$|_ne$|[fF]als[ey]|doesNot|NoError/;
const OF_TRUTH = /(?:^|\.|[a-z])(?:[oO][kK]|[tT]ru(?:e|thy)|[fF]als[ey])$|^(?:debug_)?assert$/;
const WEAK = /Defined$|[eE]xists?$|Called$|_called$|Empty$/;
const PARTIAL =
  /[cC]ontain|[mM]atch(?!.*Snapshot)|[iI]nclud|[gG]reater|[lL]ess|[aA]bove|[bB]elow|[cC]lose|Almost|InDelta|[iI]nstance|Type|Regex|In$|Property$|[sS]tartsWith/;
const RAISES = /[tT]hrow|[rR]aises|[rR]eject|Panics|Error$/;
const INEXACT_VALUE = /^(?:anything|any|ANY|\w+Containing|stringMatching|approx)$/;
const COMPARISONS: Readonly<Record<string, number>> = {
  '==': 3,
  '===': 3,
  is: 3,
  '<': 2,
  '<=': 2,
  '>': 2,
  '>=': 2,
  in: 2,
  instanceof: 2,
  '!=': -1,
  '!==': -1,
  'is not': -1,
  'not in': -1,
};

/** Whether code is only literals, in any nesting. */
export function isData(code: Code): boolean {
  if (isLiteral(code)) return true;
  if (code.type === 'call') return false;
  if (code.children.length === 0) return !/identifier/.test(code.type) || /^(?:key|name)$/.test(code.field ?? '');
  return code.children.every(isData);
}

/** Classifies an assertion by its matcher's name, since libraries in all languages name matchers much alike. */
export function matching(code: Code, matcher: string, first: Code | undefined, second: Code | undefined): Assertion {
  const isNegated = NEGATED.test(matcher);
  if (OF_TRUTH.test(matcher)) return holding(code, first, isNegated);
  const [actual, expected] = first && second && isData(first) && !isData(second) ? [second, first] : [first, second];
  if (expected?.type === 'constant' && /^(?:true|false)$/i.test(expected.text))
    return holding(code, actual, isNegated !== /false/i.test(expected.text));
  const isInexact =
    expected && findAll(expected, ({ text, type }) => type !== 'string' && INEXACT_VALUE.test(text)).length > 0;
  const isWeak = isNegated || WEAK.test(matcher) || (RAISES.test(matcher) && !expected);
  const strength = isWeak ? Strength.weak : PARTIAL.test(matcher) || isInexact ? Strength.partial : Strength.exact;
  const isEmpty = actual !== undefined && (isData(actual) || actual.id === expected?.id);
  return { code, actual, expected, isNegated, strength: isEmpty ? Strength.none : strength };
}

/** An assertion that a condition holds, or with `isNegated` that it does not. */
export function holding(code: Code, condition: Code | undefined, isNegated = false): Assertion {
  const [left, sign, right] = condition?.children ?? [];
  const operator = sign?.text ?? '';
  if (condition?.children.length === 2 && /^(?:!|not)$/.test(left?.text ?? '')) return holding(code, sign, !isNegated);
  if (condition?.children.length === 3 && (isNegated ? /^(?:&&|and)$/ : /^(?:\|\||or)$/).test(operator)) {
    // An `or` gives the assertion a second way to pass, so it is weak at best.
    const [one, other] = [left, right].map((side) => holding(code, side, isNegated)) as [Assertion, Assertion];
    return { ...one, strength: Math.min(one.strength, other.strength, Strength.weak) };
  }
  const kind = condition?.children.length === 3 ? COMPARISONS[operator] : undefined;
  if (kind === undefined) {
    const strength = !condition || isData(condition) ? Strength.none : Strength.weak;
    return { code, actual: condition, expected: undefined, isNegated, strength };
  }
  const matcher = kind === 2 ? 'contains' : kind < 0 === isNegated ? 'equals' : 'not';
  const assertion = matching(code, matcher, left, right);
  return kind === 2 ? { ...assertion, isNegated } : assertion;
}
