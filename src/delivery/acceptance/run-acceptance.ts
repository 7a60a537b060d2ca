import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { inWorktree } from '../../change/in-worktree.js';
import type { Author } from '../../core/author.js';
import { CountersignError } from '../../core/errors.js';
import { type Artifact, type Gate, wrapGate } from '../../core/gate.js';
import { revise } from '../../core/revise.js';
import { beforeEachStep, passThrough } from '../../core/scope.js';
import { writeGenerated } from '../../git/generated-files.js';
import type { Snapshot } from '../../git/snapshot.js';
import { recordsFolder } from '../../plan/bmad/project-files.js';
import type { Store } from '../../store/store.js';
import { buildProject } from '../../tooling/survey.js';
import type { UatVerdict } from '../../uat/evaluate.js';
import type { UatOptions } from '../../uat/options.js';
import { UatGate } from '../../uat/uat-gate.js';
import type { WorkflowContext } from '../../workflow/context.js';
import { metricsPath } from '../epic/metrics-file.js';
import { asRecords, commitRecords, type Delivery, readingTip } from '../on-branch.js';
import { usageWithin } from '../usage.js';
import { attemptFix, fixContextPath } from './fix.js';
import { fixContext } from './fix-context.js';
import { metricsWith } from './record.js';
import type { AcceptanceResult, UatFix } from './result.js';

export interface AcceptanceJob {
  dir: string;
  store: Store;
  epic: string | undefined;
  document: Artifact;
  uat: UatOptions;
  maxFixAttempts: number | undefined;
  records?: string;
}

export const DEFAULT_FIX_ATTEMPTS = 2;

/** A snapshot whose `base` is a commit, with the fixes that led to it and the evidence for each. */
type Commit = Snapshot & { fixes?: UatFix[]; contexts?: Artifact[] };
/** The code under test: a commit, or the path of a directory, which is checked but never fixed. */
type Code = Commit | string;

const fixesIn = (code: Code | undefined) => (typeof code === 'object' && code.fixes) || [];
const contextsIn = (code: Code | undefined) => (typeof code === 'object' && code.contexts) || [];

/** Ends the loop when the fixer is blocked and so needs a person: a failure is final, and a pass is inconclusive. */
function endingWhenBlocked(gate: Gate<Code>): Gate<Code> {
  return wrapGate<Code>(gate, async (code, context) => {
    const verdict = await gate.check(code, context);
    const fix = fixesIn(code).at(-1);
    if (fix?.outcome !== 'blocked') return verdict;
    const findings = [
      { rule: 'fix-blocked', severity: 'warning' as const, message: fix.reason ?? '' },
      ...verdict.findings,
    ];
    return { ...verdict, findings, ...(verdict.status === 'failed' ? { final: true } : { status: 'inconclusive' }) };
  });
}

/** Wraps the gate to run on a commit in a worktree. No commit holds build output, so the project is built first. */
async function onCommit(gate: UatGate, { resources }: Delivery): Promise<Gate<Code>> {
  const worktree = await resources.worktrees.get();
  const built = wrapGate<Commit>(gate, (commit, { scope = passThrough(), ...context } = {}) =>
    gate.check(commit, {
      ...context,
      scope: beforeEachStep(scope, (signal) => buildProject(commit.dir, resources.tooling, signal)),
    }),
  );
  return inWorktree(built, worktree, ({ base, tree }) => ({ tree, head: base })) as Gate<Code>;
}

/**
 * Runs the scenarios, has failures fixed, and runs every scenario again after each fix. Without a `delivery` nothing is
 * fixed, and the directory need not be a git checkout.
 */
export async function runAcceptance(
  ctx: WorkflowContext,
  job: AcceptanceJob,
  delivery?: Delivery,
): Promise<AcceptanceResult> {
  const { dir, epic, document, maxFixAttempts = DEFAULT_FIX_ATTEMPTS } = job;
  const commitAt = (_: string, tip: string | undefined, tree: string): Commit => ({ dir, base: tip ?? tree, tree });
  async function open(where: string, initial: Code) {
    const records = job.records ?? (await recordsFolder(where));
    let firstNumber = 1;
    while (existsSync(join(where, fixContextPath(records, epic, firstNumber)))) firstNumber++;
    return { records, firstNumber, startedAt: new Date().toISOString(), initial };
  }
  const { records, firstNumber, startedAt, initial } = await ctx.step('open', () =>
    delivery ? readingTip(ctx, delivery, (where, ...tip) => open(where, commitAt(where, ...tip))) : open(dir, dir),
  );

  const author: Author<Code> | undefined = delivery && {
    name: 'developer',
    async write({ previous, feedback, scope }) {
      const earlier = fixesIn(previous);
      const number = firstNumber + earlier.length;
      const content = fixContext(`UAT fix #${number} for ${document.name}`, feedback?.verdict as UatVerdict, earlier);
      const contexts = [...contextsIn(previous), { name: fixContextPath(records, epic, number), content }];
      const fix = await attemptFix(scope as WorkflowContext, delivery, {
        epic,
        document,
        attempt: earlier.length + 1,
        number,
        contexts,
      });
      return {
        ...(await scope.step('tip', () => readingTip(ctx, delivery, commitAt))),
        fixes: [...earlier, fix],
        contexts,
      };
    },
  };
  const gate = new UatGate({ ...job.uat, document });
  const {
    status,
    subject,
    checks,
    reason = '',
  } = await revise<Code>({
    scope: ctx.child('scenarios'),
    initial,
    author,
    gates: [endingWhenBlocked(delivery ? await onCommit(gate, delivery) : gate)],
    maxAttempts: maxFixAttempts + 1,
    onExhausted: 'fail',
  });
  const verdict = checks.at(-1)?.verdict as UatVerdict;
  if (verdict.kind !== 'uat') throw new CountersignError('inconclusive', verdict.summary ?? reason);
  const fixes = fixesIn(subject);
  const result = { verdict, fixes, exhausted: status === 'exhausted' && fixes.length > 0 && !verdict.final };

  async function metricsIn(where: string): Promise<Artifact[]> {
    const run = { startedAt, runId: ctx.runId, usage: await usageWithin(job.store, ctx) };
    return epic ? [await metricsWith({ dir: where, epic, records }, result, run)] : [];
  }
  if (!delivery) {
    await ctx.step('record', async () => {
      for (const { name, content } of await metricsIn(dir)) await writeGenerated(dir, name, content);
    });
    return result;
  }
  const contexts = contextsIn(subject);
  const warnings = await commitRecords(
    ctx.child('record'),
    delivery,
    `docs${epic ? `(epic-${epic})` : ''}: record the acceptance tests`,
    () => ({
      paths: [...(epic ? [metricsPath(records, epic)] : []), ...contexts.map(({ name }) => name)],
      write: async (where) => asRecords([...(await metricsIn(where)), ...contexts]).write(where),
    }),
  );
  return { ...result, warnings };
}
