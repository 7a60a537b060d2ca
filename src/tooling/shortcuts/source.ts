import { excerpt } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { type Code, fieldOf, findAll, nameOf } from '../../syntax/code.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { FileRevision } from '../tampering/revisions.js';
import { type ChangedSource, changedSources } from './fresh-code.js';
import { findHardCodedAnswers } from './hard-coded.js';

const ASSERTION_LIBRARY = /^(?:(?:require\(\)|assert|expect|chai|unittest|pytest|_pytest)(?:\.|$))/;

/** New source that makes the tests pass without doing the work. */
export async function findSourceShortcuts(
  snapshot: Snapshot,
  revisions: readonly FileRevision[],
): Promise<ToolingFinding[]> {
  const sources = await changedSources(revisions);
  return [...sources.flatMap(findTestAwareness), ...(await findHardCodedAnswers(snapshot, sources))];
}

function findTestAwareness({ source, isFresh, walk }: ChangedSource): ToolingFinding[] {
  const { language, path } = source;
  const findings: ToolingFinding[] = [];
  function report(rule: string, what: string, code: Code): false {
    const message = `${path} ${what}: ${excerpt(source.textOf(code), 120)}`;
    const fix = 'The code must behave the same with and without its tests. Take that out, and do the work.';
    findings.push(waivable(rule, message, fix, { file: path, line: source.lineAt(code.start) }));
    return false;
  }
  walk((code) => {
    if (!isFresh(code)) return false;
    const isSmall = code.end - code.start < 200;
    if (
      isSmall &&
      language.testDetection.test(nameOf(code)) &&
      !code.children.some((child) => language.testDetection.test(nameOf(child)) && isFresh(child))
    )
      return (
        code.children.some((child) => language.testDetection.test(nameOf(child))) ||
        report('detects-tests', 'asks whether it runs under a test', code)
      );
    const target = language.replaces(code) ?? '';
    const isLibrary =
      ASSERTION_LIBRARY.test(target) &&
      (!target.startsWith('require') || /assert|chai|expect/.test(source.textOf(code.children[0] ?? code)));
    if (isLibrary && !/^expect$/.test(target))
      return report('assertions-patched', 'changes the assertion library', code);
    return isAlwaysEqual(code) ? report('assertions-patched', 'has an object that equals everything', code) : true;
  });
  return findings;
}

function isAlwaysEqual(code: Code): boolean {
  const body = /^(?:__eq__|equals|eq|asymmetricMatch)$/.test(nameOf(fieldOf(code, 'name')))
    ? fieldOf(code, 'body')
    : undefined;
  return (
    body?.children.length === 1 &&
    /^(?:return)?true$/i.test(nameOf(body)) &&
    findAll(body, ({ type }) => type === 'constant').length === 1
  );
}
