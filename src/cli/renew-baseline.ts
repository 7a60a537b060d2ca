import { existsSync } from 'node:fs';
import { CountersignError } from '../core/errors.js';
import { listed } from '../core/text.js';
import { isAncestor } from '../git/history.js';
import { headOf, headTree, resolveRevision } from '../git/repository.js';
import { readSealed } from '../git/sealed.js';
import { type Baseline, isGreen } from '../tooling/baseline.js';
import { commandKey, describeCommand } from '../tooling/detect/command.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { byIdentity } from '../tooling/reports/test-case.js';
import { ToolingGate, type ToolingVerdict } from '../tooling/tooling-gate.js';
import { lastVerdictFile, readBaseline, saveBaseline } from './baseline-file.js';

/** The tests and commands that passed in the earlier baseline and fail in the later one. */
function regressions(earlier: Baseline, later: Baseline): string[] {
  const [tests, commands] = [
    byIdentity(earlier.tests),
    new Map(earlier.commands.map((each) => [commandKey(each), each])),
  ];
  return [
    ...[...byIdentity(later.tests)].flatMap(([id, { status }]) =>
      status === 'failed' && tests.get(id)?.status === 'passed' ? `The test "${id}" fails.` : [],
    ),
    ...later.commands.flatMap((each) =>
      each.exitCode !== 0 && !each.tests?.failed && commands.get(commandKey(each))?.exitCode === 0
        ? `${describeCommand(each)} fails.`
        : [],
    ),
  ];
}

/** Whether HEAD is already on the remote's main branch, and so is not work in progress. */
async function isShared(dir: string, head: string): Promise<boolean> {
  for (const name of ['HEAD', 'main', 'master']) {
    const tip = await resolveRevision(dir, `refs/remotes/origin/${name}`);
    if (tip) return isAncestor(dir, head, tip);
  }
  return false;
}

/** The faults introduced since the saved baseline, which a new baseline would excuse. */
async function faultsSince(dir: string, file: string, next: Baseline, options: ToolingGateOptions): Promise<string[]> {
  const earlier = existsSync(file) ? await readBaseline(dir, file).catch(() => undefined) : undefined;
  const [head, isCommitted] = [await headOf(dir), next.tree === (await headTree(dir))];
  if (!earlier || earlier.tree === next.tree) return [];
  const isOtherLine = head && earlier.head && !(await isAncestor(dir, earlier.head, head).catch(() => false));
  if (isCommitted && head && (isOtherLine || (await isShared(dir, head)))) return [];

  const last: ToolingVerdict | undefined = JSON.parse(
    (await readSealed(dir, await lastVerdictFile(dir)))?.text ?? '{}',
  ).verdict;
  const reading = { waivers: earlier.settings?.waivers, frozen: options.frozen, baseline: earlier, static: true };
  // A person's commits may rightly change tests and settings, so they count only if the stop hook rejected them.
  const verdict = isCommitted
    ? last?.tree === next.tree
      ? last
      : undefined
    : await new ToolingGate(reading).check(dir);
  const waived = new Set(earlier.settings?.waivers?.map(({ id }) => id));
  const errors =
    verdict?.findings.filter(({ severity, waiverId = '' }) => severity === 'error' && !waived.has(waiverId)) ?? [];
  return [...new Set([...regressions(earlier, next), ...errors.map(({ message }) => message.split('\n')[0] ?? '')])];
}

/**
 * Takes a baseline and saves it, unless that would excuse faults of the work in progress.
 *
 * @throws with the code `inconclusive` in that case, and the earlier baseline stays.
 */
export async function renewBaseline(
  dir: string,
  file: string,
  options: ToolingGateOptions,
  { base, signal }: { base?: string | undefined; signal: AbortSignal },
): Promise<Baseline> {
  const gate = new ToolingGate(options);
  const taken = await gate.baseline(dir, { base, signal });
  const faults = await faultsSince(dir, file, taken, options);
  if (faults.length > 0)
    throw new CountersignError(
      'inconclusive',
      `The earlier baseline stays, since the work after it has not passed: ${listed(faults, 3)} A person who accepts that can delete ${file} first.`,
    );
  const baseline = await withoutUncommittedBreaks(dir, taken, gate, signal);
  await saveBaseline(file, dir, baseline, options);
  return baseline;
}

/** Records a failing test as passing if it passes at HEAD, so that a first baseline excuses no uncommitted breakage. */
async function withoutUncommittedBreaks(
  dir: string,
  taken: Baseline,
  gate: ToolingGate,
  signal: AbortSignal,
): Promise<Baseline> {
  const head = await headOf(dir);
  if (!head || isGreen(taken) || taken.tree === (await headTree(dir))) return taken;
  const committed = await gate.baseline(dir, { base: head, signal }).catch((error) => {
    if (error instanceof CountersignError && error.code === 'inconclusive') return taken;
    throw error;
  });
  const before = byIdentity(committed.tests);
  const tests = Array.from(byIdentity(taken.tests), ([id, test]) =>
    test.status === 'failed' && before.get(id)?.status === 'passed'
      ? { ...test, status: 'passed' as const, message: undefined }
      : test,
  );
  return { ...taken, tests };
}
