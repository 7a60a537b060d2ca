import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import type { Baseline } from './baseline.js';
import { commandKey, describeCommand } from './detect/command.js';
import { warning } from './findings.js';
import type { ToolingEvidence } from './measure.js';
import { gistOf, gistOfFailure } from './reports/gist.js';
import { byIdentity, type TestCase } from './reports/test-case.js';
import { isUnexplained, type ToolResult } from './run-tool.js';

type Results = Pick<ToolingEvidence, 'commands' | 'tests'>;

/** Whether a failure matches one at the base. If the base's failures vary between runs, numbers and ids are ignored. */
function isAlike(now: string, atBase: readonly string[]): boolean {
  const rough = (text: string) => text.replace(/\w*\d\w*/g, '').trim();
  const isNoisy = new Set(atBase).size > 1;
  return (
    atBase.some((each) => each === now || (isNoisy && rough(each) === rough(now))) ||
    new Set(atBase.map(rough)).size > 1
  );
}

/** The tests and commands that fail both in the baseline and now, which the baseline would excuse. */
export function sharedFailures(baseline: Results, now: Results) {
  const [tests, commands] = [byIdentity(now.tests), new Map(now.commands.map((each) => [commandKey(each), each]))];
  const titles = new Map(now.tests.flatMap((test) => (test.status === 'failed' ? [[test.name, test]] : [])));
  return {
    tests: [...byIdentity(baseline.tests)].flatMap(([id, old]) => {
      // A test that has moved keeps its title.
      const test = old.status === 'failed' && (tests.get(id) ?? titles.get(old.name));
      return test && test.status === 'failed' ? { id, old, test } : [];
    }),
    commands: baseline.commands.flatMap((old) => {
      const result = commands.get(commandKey(old));
      return old.exitCode !== 0 && result?.exitCode ? { old, result } : [];
    }),
  };
}

/** Whether each shared failure says what it said in the baseline. */
export function failsAlike({ tests }: ReturnType<typeof sharedFailures>): boolean {
  return tests.every(({ old, test }) => gistOfFailure(old) === gistOfFailure(test));
}

/**
 * Corrects a baseline against `again`, a fresh run of the base, so that it excuses only what still fails there in the
 * same way as `now`. The findings are about failures that could hide others.
 */
export function correctBaseline(
  baseline: Baseline,
  now: Results,
  again: Results,
): { baseline: Baseline; findings: Finding[] } {
  const shared = sharedFailures(baseline, now);
  const [tests, commands] = [byIdentity(again.tests), new Map(again.commands.map((each) => [commandKey(each), each]))];
  const corrected = new Map<TestCase | ToolResult, TestCase | ToolResult>();
  const findings: Finding[] = [];
  const hides = (what: string) =>
    findings.push(
      warning('failure-hides-others', `${what}, so a new failure could hide behind it.`, 'Fix or skip that first.'),
    );

  for (const { id, old, test } of shared.tests) {
    const atBase = tests.get(id);
    const fails = atBase?.status === 'failed';
    if (!fails || !isAlike(gistOfFailure(test), [old, atBase].map(gistOfFailure)))
      corrected.set(old, { ...old, status: 'passed', message: fails ? atBase.message : undefined });
    else if (/^panic: /m.test(test.message ?? ''))
      hides(`"${id}" panics at the base too, and the tests after it never run`);
  }
  for (const { old, result } of shared.commands) {
    const atBase = commands.get(commandKey(old));
    if (atBase?.exitCode === 0) corrected.set(old, atBase);
    else if (atBase && (result.kind !== 'test' || (isUnexplained(result) && isUnexplained(atBase)))) {
      // Use the diagnostics from the fresh run of the base, not the saved ones.
      corrected.set(old, atBase);
      const fresh = result.diagnostics?.length
        ? []
        : newLines(result, atBase).filter((line) => !now.tests.some(({ name }) => line.includes(name)));
      if (fresh.length > 0)
        hides(
          `${describeCommand(result)} fails at the base too, but now also says: ${listed(fresh, 3)}. No complaint of its could be read`,
        );
    }
  }
  const correct = <T extends TestCase | ToolResult>(each: T) => (corrected.get(each) as T | undefined) ?? each;
  return {
    baseline: { ...baseline, tests: baseline.tests.map(correct), commands: baseline.commands.map(correct) },
    findings,
  };
}

/** The lines of a command's output that look like errors or warnings, and are not in its output at the base. */
function newLines({ output = '' }: ToolResult, { output: before = '' }: ToolResult): string[] {
  const bare = (line: string) =>
    gistOf(line)
      .replace(/\w*\d\w*/g, '')
      .trim();
  const old = new Set(before.split('\n').map(bare));
  return output
    .split('\n')
    .filter((line) => /error|fail|warn|cannot|would |\.\w+:\d/i.test(line) && !old.has(bare(line)));
}
