import { posix } from 'node:path';
import { Strength } from '../../syntax/assertion.js';
import { type Code, callOf, findAll, nameOf } from '../../syntax/code.js';
import { assertionsIn, outlineOf, type Piece, type TestPiece } from '../../syntax/outline.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isTitled, type TestCase } from '../reports/test-case.js';
import type { FileRevision } from '../tampering/revisions.js';

const READS = /(?:^|\.)(?:readFile(?:Sync)?|open|read_text|ReadFile|read_to_string|include_str!?|readString)$/;
const OF_A_TYPE = /\btypeof\b|\binstanceof\b|\bisinstance\(|\btype\(|\bisArray\(|\.constructor\b|\.length\b|\blen\(/;

/** A test that the change adds, as parsed from its source. */
export interface NewTest extends TestPiece {
  /** The helpers, hooks and constants of the test's file. */
  shared: Piece[];
}

/** `added` are the results that the baseline did not have. */
export async function readNewTests(revisions: readonly FileRevision[], added: readonly TestCase[]): Promise<NewTest[]> {
  const found: NewTest[] = [];
  for (const { sources } of revisions) {
    const [old, now] = (await sources()).map((source) =>
      source && source.errorAt === undefined ? outlineOf(source) : undefined,
    );
    const known = new Set(old?.tests.map(({ title }) => title));
    for (const test of now?.tests ?? []) {
      const isParent = added.some(
        ({ suite = '', name }) => suite.includes(test.title) || name.startsWith(`${test.title}/`),
      );
      const isNew = !known.has(test.title) && added.some((each) => isTitled(each, test.title));
      if (isNew && !test.isSkipped && !isParent) found.push({ ...test, shared: now?.shared ?? [] });
    }
  }
  return found;
}

/** Finds new tests that cannot fail. A test that only calls the code can fail by a throw, so mutants judge it. */
export function findIdleTests(tests: readonly NewTest[]): ToolingFinding[] {
  return tests.filter(cannotFail).map(({ title, source, code }) => {
    const message = `The new test "${title}" in ${source.path} cannot fail.`;
    const location = { file: source.path, line: source.lineAt(code.start) };
    return {
      ...waivable('test-cannot-fail', message, 'Have it check what the code does.', location, String(code.id)),
      test: title,
    };
  });
}

/** Whether a test reads the source text of the changed files or functions, and so would fail on any mutant. */
export function readsSource(
  { code, source, shared }: NewTest,
  paths: readonly string[],
  names: readonly string[],
): boolean {
  const reads = (within: Code) =>
    findAll(within, callOf).some((call) => {
      const { callee = '', args = [] } = callOf(call) ?? {};
      const isOfFunction = names.some(
        (name) => callee.endsWith(`${name}.toString`) || (callee === 'String' && nameOf(args[0]) === name),
      );
      const namesFile = paths.some((path) => source.textOf(within).includes(posix.basename(path)));
      return (
        isOfFunction ||
        /getsource/.test(callee) ||
        (READS.test(callee) && (namesFile || /\w\.__file__/.test(source.textOf(call))))
      );
    });
  const holders = shared.flatMap((piece) => (reads(piece.code) && source.language.declares(piece.code)) || []);
  return reads(code) || findAll(code, ({ type, text }) => type === 'identifier' && holders.includes(text)).length > 0;
}

/** Whether no test compares a result with an exact value, so that any result of the right type might pass. */
export function areLoose(tests: readonly NewTest[]): boolean {
  return tests.every(({ code, source }) =>
    assertionsIn(code, source.language).every(
      (assertion) => assertion.strength < Strength.exact || OF_A_TYPE.test(source.textOf(assertion.code)),
    ),
  );
}

function cannotFail({ code, source }: TestPiece): boolean {
  const assertions = assertionsIn(code, source.language);
  const isInAssertion = (start: number) =>
    assertions.some(({ code: { start: from, end } }) => start >= from && start < end);
  const actsBesides = findAll(
    code,
    (each) => each !== code && (callOf(each) || /^(?:new|await|throw|raise|import)/.test(each.type)),
  ).some(({ start }) => !isInAssertion(start));
  return !actsBesides && assertions.every(({ strength }) => strength === Strength.none);
}
