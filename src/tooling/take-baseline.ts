import { CountersignError } from '../core/errors.js';
import { fingerprint } from '../core/hash.js';
import { worktreeAt } from '../git/open-worktrees.js';
import type { Snapshot } from '../git/snapshot.js';
import { listFiles } from '../git/status.js';
import { type Baseline, toBaseline } from './baseline.js';
import { proveSetUp } from './canary.js';
import { examine } from './examine.js';
import type { ToolingEvidence } from './measure.js';
import type { ToolingGateOptions } from './options.js';
import { findWorktreeOnly } from './second-runs.js';
import { isTestFile } from './tampering/paths.js';
import { probeWithheld } from './withheld.js';

/** Rules that prevent a baseline: with such a finding, it would excuse failures that are not the project's. */
const BLOCKS_BASELINE = [
  'sandbox-refused',
  'secret-withheld',
  'missing-tool',
  'no-report',
  'timeout',
  'report-incomplete',
  'project-unreadable',
];

/** The projects whose worktree setup this process has already checked. */
const proved = new Set<string>();

/** @throws with the code `inconclusive` when the tools cannot show how the project stands. */
export async function takeBaseline(
  snapshot: Snapshot,
  given: ToolingGateOptions,
  signal: AbortSignal,
  comparesWithCheckout: boolean,
): Promise<Baseline> {
  const options = { ...given, baseline: undefined, prove: false, mustPass: [] };
  const run = (env = {}) => examine(snapshot, { ...options, env: { ...env, ...options.env } }, false, signal);
  async function doubt(evidence: ToolingEvidence) {
    const worktree = options.runner ? undefined : worktreeAt(snapshot.dir);
    const key = fingerprint([worktree?.checkout, worktree?.prefix, worktree?.provided.paths.size, options.commands]);
    if (!worktree || proved.has(key)) return [];
    const surroundings = comparesWithCheckout ? await findWorktreeOnly(snapshot, evidence, { ...options, signal }) : [];
    const found =
      surroundings.length > 0 ? surroundings : await proveSetUp(snapshot.dir, evidence, { ...options, signal });
    if (found.length === 0) proved.add(key);
    return found;
  }
  const examined = await run();
  await worktreeAt(snapshot.dir)?.keepCaches?.();
  // A baseline without the tests in it would let any of them be deleted.
  const hasCrashed = examined.commands.some(({ kind, exitCode, tests }) => kind === 'test' && exitCode !== 0 && !tests);
  const hasTests = hasCrashed && (await listFiles(snapshot.dir)).some(isTestFile);
  const [blind] = [...BLOCKS_BASELINE, ...(hasTests ? ['exit-code'] : [])].flatMap((name) =>
    examined.findings.filter(({ rule }) => rule === name),
  );
  const cause = blind ?? (await probeWithheld(snapshot, examined, options, run))[0] ?? (await doubt(examined))[0];
  if (cause)
    throw new CountersignError(
      'inconclusive',
      `No baseline could be taken. ${cause.message}\n${cause.fix ?? ''}`.trim(),
    );
  return toBaseline(examined, Date.now() + 1);
}
