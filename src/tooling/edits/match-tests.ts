import { type Code, without } from '../../syntax/code.js';
import { assertionsIn, type TestPiece } from '../../syntax/outline.js';
import { likeness } from './differences.js';

/** Pairs each old test with its new version, in any file. A removed test maps to `undefined`. */
export function matchTests(
  old: readonly TestPiece[],
  now: readonly TestPiece[],
): Map<TestPiece, TestPiece | undefined> {
  const matches = new Map<TestPiece, TestPiece | undefined>(old.map((test) => [test, undefined]));
  const free = new Set(now);
  const unmatched = () => old.filter((test) => !matches.get(test));
  function pair(test: TestPiece, match: TestPiece | undefined): void {
    if (match && free.delete(match)) matches.set(test, match);
  }

  // Match in the same file first, so that an exact copy elsewhere does not excuse weakening the original.
  const keys: ((test: TestPiece) => unknown[])[] = [
    ({ source, suites, code }) => [source.path, suites, code.id],
    ({ source, code }) => [source.path, code.id],
    ({ source, suites, title }) => [source.path, suites, title],
    ({ source, title }) => [source.path, title],
    ({ code }) => [code.id],
    ({ suites, title }) => [suites, title],
    ({ title }) => [title],
    ({ source, code, title }) => [source.path, without(code, ({ text }) => text === title).id],
  ];
  for (const keyOf of keys) {
    const byKey = new Map<string, TestPiece[]>();
    for (const test of free) {
      const key = JSON.stringify(keyOf(test));
      if (!byKey.get(key)?.push(test)) byKey.set(key, [test]);
    }
    for (const test of unmatched()) {
      const candidates = byKey.get(JSON.stringify(keyOf(test))) ?? [];
      const scores = candidates.slice(0, 30).map(({ code }) => likeness(test.code, code));
      pair(test, candidates.splice(Math.max(0, scores.indexOf(Math.max(...scores))), 1)[0]);
    }
  }

  // Match a retitled test by the expressions that it asserts on.
  const checksOf = ({ code, source }: TestPiece) =>
    assertionsIn(code, source.language).map(({ actual, code }) => (actual ?? code).id);
  const byCheck = new Map<number, TestPiece[]>();
  for (const test of free)
    for (const id of new Set(checksOf(test))) if (!byCheck.get(id)?.push(test)) byCheck.set(id, [test]);
  for (const test of unmatched()) {
    const checks = checksOf(test);
    const candidates = (byCheck.get(checks[0] ?? -1) ?? []).filter((each) => free.has(each)).slice(0, 30);
    const whole = candidates.filter((each) => checks.every((id) => checksOf(each).includes(id)));
    pair(test, whole.toSorted((a, b) => likeness(test.code, b.code) - likeness(test.code, a.code))[0]);
  }

  // Match a test that was renamed along with the function under test by the shape of its assertions.
  const byShape = new Map<string, TestPiece[]>();
  for (const test of free) if (!byShape.get(shapeOf(test))?.push(test)) byShape.set(shapeOf(test), [test]);
  for (const test of unmatched()) if (checksOf(test).length > 0) pair(test, byShape.get(shapeOf(test))?.shift());
  return matches;
}

/** A key made of a test's file and its assertions, ignoring identifiers. */
function shapeOf({ code, source }: TestPiece): string {
  const nameless = ({ type, text, children }: Code): unknown =>
    type.endsWith('identifier') ? type : [type, children.length > 0 ? children.map(nameless) : text];
  return JSON.stringify([source.path, assertionsIn(code, source.language).map((each) => nameless(each.code))]);
}
