import { Strength } from '../../syntax/assertion.js';
import { callOf, findAll } from '../../syntax/code.js';
import { assertionsIn, outlineOf, type TestPiece } from '../../syntax/outline.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isTitled, type TestCase } from '../reports/test-case.js';
import type { FileRevision } from '../tampering/revisions.js';

/** New tests that cannot fail. One that only calls the code fails if that throws, and the emptied code judges it. */
export async function findIdleTests(
  revisions: readonly FileRevision[],
  added: readonly TestCase[],
): Promise<ToolingFinding[]> {
  const findings: ToolingFinding[] = [];
  for (const { path, sources } of revisions) {
    const [old, now] = (await sources()).map((source) =>
      source && source.errorAt === undefined ? outlineOf(source).tests : [],
    );
    const known = new Set(old?.map(({ title }) => title));
    for (const test of now ?? []) {
      const isParent = added.some(
        ({ suite = '', name }) => suite.includes(test.title) || name.startsWith(`${test.title}/`),
      );
      if (
        known.has(test.title) ||
        test.isSkipped ||
        isParent ||
        !added.some((each) => isTitled(each, test.title)) ||
        !cannotFail(test)
      )
        continue;
      const message = `The new test "${test.title}" in ${path} cannot fail.`;
      const location = { file: path, line: test.source.lineAt(test.code.start) };
      findings.push({
        ...waivable('test-cannot-fail', message, 'Have it check what the code does.', location, String(test.code.id)),
        test: test.title,
      });
    }
  }
  return findings;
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
