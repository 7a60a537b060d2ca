import type { Reading } from './streams.js';
import { MESSAGE_LENGTH, type TestCase } from './test-case.js';

const POINT = /^( *)(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$/;
const DIRECTIVE = /(?:^|\s)#\s*(skip|todo)\b/i;

/** Reads the Test Anything Protocol from a command's output. Absent if the output has no TAP plan or version line. */
export function readTap(output: string): Reading | undefined {
  const lines = output.split(/\r?\n/);
  const plans = lines.flatMap((line) => /^1\.\.(\d+)\s*(?:#.*)?$/.exec(line)?.[1] ?? []).map(Number);
  if (plans.length === 0 && !/^TAP version \d/m.test(output)) return undefined;
  const isTape = /^TAP version 13/m.test(output);
  // A subtest's lines are indented, and come before its parent's line.
  const points: { depth: number; test: TestCase }[] = [];
  let [heading, count]: [string | undefined, number] = [undefined, 0];
  for (const line of lines) {
    const [, indent, not, text = ''] = POINT.exec(line) ?? [];
    const last = points.at(-1)?.test;
    if (indent === undefined) {
      // tape names a test in a comment, and has a line for each of its assertions.
      if (/^# (?!Subtest|tests? |pass |fail | )/.test(line) && isTape) heading = line.slice(2);
      else if (
        last?.status === 'failed' &&
        /^(?:\s|#)/.test(line) &&
        !/^\s*(?:---|\.\.\.|duration_ms.*|# Subtest.*|1\.\..*)$/.test(line)
      )
        last.message = `${last.message ?? ''}${line.replace(/^[\s#]+/, '')}\n`.slice(0, MESSAGE_LENGTH);
      continue;
    }
    if (indent === '') count++;
    const name = text.replace(/(?:^|\s+)#\s*(?:skip|todo|time=).*$/i, '');
    const status = DIRECTIVE.test(text) ? 'skipped' : not ? 'failed' : 'passed';
    const children = points.slice(points.findLastIndex(({ depth }) => depth <= indent.length) + 1);
    for (const child of children) {
      child.test.suite = [name, child.test.suite].filter(Boolean).join(' › ');
      child.depth = indent.length;
    }
    const isExplained =
      children.length > 0 && (status !== 'failed' || children.some(({ test }) => test.status === 'failed'));
    if (!isExplained)
      points.push({ depth: indent.length, test: { name, status, suite: indent ? undefined : heading } });
  }
  const planned = plans.reduce((sum, each) => sum + each, 0);
  // A very long output has lost its middle and cannot be counted, so the exit code decides alone.
  if (/^\[\d+ bytes left out\]/m.test(output)) return undefined;
  const isWhole = plans.length > 0 && count === planned && !/^Bail out!/m.test(output);
  return {
    tests: points.map(({ test }) => test),
    unfinished: isWhole ? undefined : `Its TAP output has ${count} tests, and a plan for ${planned}.`,
  };
}
