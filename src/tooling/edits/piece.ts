import { isData } from '../../syntax/assertion.js';
import { type Code, callOf, fieldOf, findAll, isLiteral, nameOf } from '../../syntax/code.js';
import type { Language } from '../../syntax/language.js';
import type { Piece } from '../../syntax/outline.js';
import { CHANGED, compareAssertions, type Effect, EXPECTED, holdsOtherValues } from './assertions.js';
import { type Difference, differences } from './differences.js';

/** What the comparison of one piece needs to know about the rest of the change. */
export interface ComparisonContext {
  /** The assertions that are new in any changed file. */
  gained: ReadonlySet<number>;
  /** The variables that this file's old assertions use as expected values. */
  expectedNames: ReadonlySet<string>;
  /** Whether an old test of this file uses a name. */
  isUsed(name: string): boolean;
  isTest: boolean;
}

const TABLE =
  /(?:^|\.)(?:each|for|parametrize|valid|invalid|tt|tcs)$|(?:tests|cases|table|examples|fixtures|vectors|source)$/i;
const EXPECTATION = /^(?:expect|want|golden)|Expect|EXPECT|^(?:out|output|result)$/;
const LEAVES_EARLY = /^(?:return|continue|break)_(?:statement|expression)$/;
const SKIPS = /(?:^|\.)(?:[sS]kip\w*|xfail|todo|assume[TF]\w+)$/;

/** What an edit did to one test, hook or helper. Additions that are plainly harmless have no effect. */
export function comparePieces(old: Piece, now: Piece, surroundings: ComparisonContext): Effect[] {
  if (old.code.id === now.code.id) return [];
  const { language } = now.source;
  const { effects, replaced, lastKeptAt } = compareAssertions(old, now, surroundings.gained);
  const isAssertion = (code: Code) => language.assertion(code) !== undefined;
  const isAccounted = (code: Code | undefined): boolean =>
    !code || replaced.has(code) || (code.type === 'await_expression' && isAccounted(code.children[1]));
  const declared = new Set(findAll(old.code, ({ type }) => type === 'identifier').map(({ text }) => text));

  function judge({ before, after, above }: Difference): Pick<Effect, 'kind' | 'what'> | undefined {
    const parent = above.at(-1);
    if (isAccounted(before) && isAccounted(after)) return undefined;
    // A test's title is compared where tests are matched.
    const isTitle =
      after && (above.length === 1 ? after.field === 'name' : above.length === 2 && parent?.children[0] === after);
    if (surroundings.isTest && before && isTitle && (after.type === 'string' || after.field === 'name'))
      return undefined;
    const names = above.flatMap((code) => labelOf(code, language));
    const isExpectation = names.some((name) => EXPECTATION.test(name) || surroundings.expectedNames.has(name));
    const isTable = (list: Code | undefined) =>
      list !== undefined && language.lists.includes(list.type) && !isExpectation && holdsCases(list, above);

    if (before && after) {
      if (isTable(after) && before.type === after.type) return undefined;
      const endsRow = isTable(above.at(-2)) && parent?.children.at(-1) === after && parent.children.length > 1;
      return (isExpectation || endsRow) && holdsOtherValues(before, after) ? EXPECTED : CHANGED;
    }
    if (isExpectation && isData((before ?? after) as Code)) return EXPECTED;
    if (!after) return isTable(parent) ? { kind: 'loosened', what: 'has lost a case of its table' } : CHANGED;
    if (isTable(parent) || language.records.includes(parent?.type ?? '') || after.type === 'keyed_element')
      return undefined;
    if (above.some(language.isTeardown) || language.isTeardown(after)) return undefined;
    if (!language.blocks.includes(parent?.type ?? '')) return /parameters$/.test(parent?.type ?? '') ? ADDED : CHANGED;
    if (after.start < lastKeptAt && leavesEarly(after))
      return { kind: 'loosened', what: 'can end before its assertions' };
    const target = after.type === 'assignment_expression' ? fieldOf(after, 'left') : undefined;
    const name =
      target?.type === 'identifier' && !surroundings.isUsed(target.text) ? target.text : language.declares(after);
    const isAfterAll = surroundings.isTest && lastKeptAt >= 0 && after.start > lastKeptAt;
    return isAfterAll || (name && !declared.has(name)) ? undefined : ADDED;
  }

  const others = differences(old.code, now.code, language, isAssertion).flatMap((difference): Effect[] => {
    const effect = judge(difference);
    return effect ? [{ ...effect, before: difference.before, after: difference.after }] : [];
  });
  return [...effects, ...others];
}

export const ADDED = { kind: 'added', what: 'has new code' } as const;

/** The name that a node gives to what is inside it: a variable's, a key's or an argument's. */
function labelOf(code: Code, language: Language): string[] {
  const isLabelled =
    /^(?:variable_declarator|pair|keyword_argument|keyed_element|assignment|short_var_declaration|let_declaration|field_initializer)$/.test(
      code.type,
    );
  return isLabelled ? [language.declares(code) ?? nameOf(code.children[0])] : [];
}

/** Whether a list is a table of cases: by what it is called or passed to, by being looped over, or by its rows. */
function holdsCases(list: Code, above: readonly Code[]): boolean {
  const [parent, grandparent] = above.slice(0, above.includes(list) ? above.indexOf(list) : undefined).reverse();
  if (!parent) return false;
  if (list.type === 'arguments')
    return /^vec$|\.(?:of|asList)$/.test(callOf(parent)?.callee ?? '') && !list.children.some(isLiteral);
  const name =
    parent.type === 'arguments'
      ? callOf(grandparent)?.callee
      : parent.type === 'composite_literal'
        ? nameOf(grandparent?.children[0])
        : nameOf(parent.children[0]);
  const isLooped =
    /^for|^range_clause/.test(parent.type) || /^(?:forEach|map)$/.test(nameOf(fieldOf(parent, 'property')));
  const hasRows =
    list.children.length > 1 &&
    list.children.every((row) => !isLiteral(row) && row.children.length > 0 && row.type === list.children[0]?.type);
  return TABLE.test(name ?? '') || isLooped || (hasRows && parent.type !== 'arguments');
}

/** Whether a statement can return from or skip the test. A `return` in a nested function does not count. */
function leavesEarly(code: Code): boolean {
  if (LEAVES_EARLY.test(code.type) || SKIPS.test(callOf(code)?.callee ?? '')) return true;
  return /^(?:if_|else_|block$|statement_block$)/.test(code.type) && code.children.some(leavesEarly);
}
