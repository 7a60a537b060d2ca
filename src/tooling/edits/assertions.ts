import { isData, Strength } from '../../syntax/assertion.js';
import { type Code, callOf, findAll, isLiteral, nameOf } from '../../syntax/code.js';
import { assertionsIn, type Piece } from '../../syntax/outline.js';
import type { TestEdit } from './edit.js';

/** One thing that an edit did to a piece of test code. */
export interface Effect {
  kind: Exclude<TestEdit['kind'], 'removed'>;
  /** Completes "The test …". */
  what: string;
  before?: Code | undefined;
  after?: Code | undefined;
}

type Found = ReturnType<typeof assertionsIn>[number];

/**
 * Compares the assertions of two versions of a piece. `gainedAnywhere` has the ids of those that are new in any changed
 * file, so that a moved assertion does not count as lost.
 */
export function compareAssertions(old: Piece, now: Piece, gainedAnywhere: ReadonlySet<number>) {
  const [before, after] = [old, now].map(({ code, source }) => assertionsIn(code, source.language)) as [
    Found[],
    Found[],
  ];
  const byId = new Map<number, Found[]>();
  for (const each of after) byId.set(each.code.id, [...(byId.get(each.code.id) ?? []), each]);
  const kept: [Found, Found][] = [];
  const lost = before.filter((each) => {
    const same = byId.get(each.code.id)?.shift();
    return !same || !kept.push([each, same]);
  });
  const gained = [...byId.values()].flat();
  const replaced = new Set([...lost, ...gained].map(({ code }) => code));

  const effects = kept.flatMap(([was, is]) => newGuard(was, is) ?? []);
  const unexplained = lost.filter((was) => {
    const index = gained.findIndex((is) => is.actual?.id === was.actual?.id && is.expected?.id === was.expected?.id);
    const [is] = gained.splice(index >= 0 ? index : firstOr(gained, (is) => is.actual?.id === was.actual?.id), 1);
    if (is) effects.push(newGuard(was, is) ?? judgeReplacement(was, is));
    return !is;
  });
  const standIn = gained.toSorted((a, b) => b.strength - a.strength)[0];
  for (const { code, strength } of unexplained) {
    const isExplained =
      gainedAnywhere.has(code.id) || strength === Strength.none || (standIn?.strength ?? 0) > Strength.none;
    const effect = isExplained ? CHANGED : ({ kind: 'loosened', what: 'has lost an assertion' } as const);
    effects.push({ ...effect, before: code, after: standIn?.code });
  }
  return { effects, replaced, lastKeptAt: Math.max(-1, ...kept.map(([, is]) => is.code.start)) };
}

export const CHANGED = { kind: 'changed', what: 'was changed' } as const;
export const EXPECTED = { kind: 'expected', what: 'expects another value' } as const;

function firstOr<T>(items: readonly T[], fits: (item: T) => boolean): number {
  const index = items.findIndex(fits);
  return index < 0 ? items.length : index;
}

function judgeReplacement(was: Found, is: Found): Effect {
  const codes = { before: was.code, after: is.code };
  if (is.strength < was.strength) return { kind: 'loosened', what: 'has a weaker assertion', ...codes };
  const isOpposite = was.isNegated !== is.isNegated && was.expected?.id === is.expected?.id;
  const isOtherValue =
    is.strength === was.strength && was.expected && is.expected && holdsOtherValues(was.expected, is.expected);
  return { ...(isOpposite || isOtherValue ? EXPECTED : CHANGED), ...codes };
}

/** Whether two expressions differ in their literals and in nothing else, as opposed to saying the same another way. */
export function holdsOtherValues(a: Code, b: Code): boolean {
  if (a.id === b.id) return false;
  if (isData(a) && isData(b)) return literalsOf(a) !== literalsOf(b);
  const isAlike = a.type === b.type && a.children.length === b.children.length && a.children.length > 0;
  return (
    isAlike &&
    a.children.every(
      (child, index) => child.id === b.children[index]?.id || holdsOtherValues(child, b.children[index] as Code),
    )
  );
}

function literalsOf(code: Code): string {
  const leaves = findAll(code, (each) => isLiteral(each) || each.text === '-');
  return JSON.stringify(leaves.map(({ text }) => text).sort());
}

/** Reports an unchanged assertion as loosened if its failure is now caught, or it is now behind a condition. */
function newGuard(was: Found, is: Found): Effect | undefined {
  const guardsOf = ({ above, code }: Found) => above.filter((each, index) => isGuard(each, above[index + 1] ?? code));
  const [old, now] = [guardsOf(was), guardsOf(is)];
  if (now.length <= old.length) return undefined;
  const catching = now.find(({ type }) => /^(?:try|with)/.test(type));
  const guard = catching ?? now[0];
  const what = catching ? 'catches the failure of an assertion' : 'has an assertion that may no longer run';
  return { kind: 'loosened', what, before: was.code, after: guard };
}

function isGuard({ type, children }: Code, inner: Code): boolean {
  if (/^if_(?:statement|expression)$|^ternary/.test(type)) return inner.field !== 'condition';
  if (type === 'with_statement' && inner.field === 'body')
    return children.some((each) => each !== inner && findAll(each, suppresses).length > 0);
  const handlers =
    type.startsWith('try') && inner.field === 'body'
      ? children.filter((each) => /^(?:catch|except)_clause$/.test(each.type))
      : [];
  const throwsOn = (handler: Code) =>
    findAll(
      handler,
      (each) =>
        /^(?:throw|raise)_statement$/.test(each.type) || /fail|^done/i.test(each.type === 'call' ? nameOf(each) : ''),
    ).length > 0;
  return handlers.some((handler) => !throwsOn(handler));
}

function suppresses(code: Code): boolean {
  const { callee = '', args = [] } = callOf(code) ?? {};
  return /\bsuppress$/.test(callee) && args.some(({ text }) => /^(?:AssertionError|(?:Base)?Exception)$/.test(text));
}
