import { join, posix } from 'node:path';
import { Agent } from '../../agent/agent.js';
import type { LlmClient } from '../../agent/llm.js';
import { hasCode, messageOf } from '../../core/errors.js';
import { writeText } from '../../core/files.js';
import type { Artifact, Gate } from '../../core/gate.js';
import { type Revision, revise } from '../../core/revise.js';
import { formatFeedback } from '../../report/markdown.js';
import { commitWorkTree, findCommit, noSecrets, shelve, syncIndex } from '../../system/checkout.js';
import { headOf } from '../../system/git.js';
import { listChanges, type Snapshot, takeSnapshot } from '../../system/snapshot.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { ToolingGate, type ToolingVerdict } from '../../tooling/tooling-gate.js';
import type { UatVerdict } from '../../uat/evaluate.js';
import { codeAuthor, restore } from '../../workflow/code-author.js';
import type { WorkflowContext } from '../../workflow/context.js';
import { ignoring } from '../phases/checking.js';
import { describeChecks } from '../summary.js';
import { fixContext } from './fix-context.js';
import type { UatFix } from './result.js';

export interface FixJob {
  dir: string;
  records: string;
  epic: string | undefined;
  document: Artifact;
  llmFor(phase: string): LlmClient;
  tooling: ToolingGateOptions;
  /** The number of the first fix context, so that one of an earlier run is not overwritten. */
  firstNumber: number;
}

const TASK =
  'Acceptance scenarios fail, and the fix context has the evidence. Find the cause of each failure, mend it in the code, and add a test that would have caught it. Change nothing else. The UAT document may not be edited.';

export const fixContextPath = ({ records, epic }: Pick<FixJob, 'records' | 'epic'>, number: number) =>
  posix.join(records, `uat-fixes/${epic ? `epic-${epic}` : 'uat'}-fix-context-${number}.md`);

/** One call to the fixer. Its edits become a commit if the project's tools pass them, and otherwise go to a ref. */
export async function attemptFix(
  ctx: WorkflowContext,
  job: FixJob,
  verdict: UatVerdict,
  earlier: readonly UatFix[],
): Promise<UatFix> {
  const { dir, epic, document } = job;
  const attempt = earlier.length + 1;
  const number = job.firstNumber + earlier.length;
  const context = {
    name: fixContextPath(job, number),
    content: fixContext(`UAT fix #${number} for ${document.name}`, verdict, earlier),
  };
  const start = await ctx.step('context', async () => {
    await writeText(join(dir, context.name), context.content);
    return { tree: (await takeSnapshot(dir)).tree, head: await headOf(dir) };
  });
  const { accepted, subject, checks, reason, status } = await askFixer(ctx, job, context, start.tree).catch(asBlocked);

  const step = `${ctx.runId}/${ctx.path}`;
  const last = checks.at(-1);
  return ctx.step('commit', async (): Promise<UatFix> => {
    const filesChanged = subject ? (await listChanges(dir, start.tree, subject.tree)).map(({ path }) => path) : [];
    const fix = {
      attempt,
      context: context.name,
      filesChanged,
      waivers: (last?.verdict as ToolingVerdict | undefined)?.waivers ?? [],
    };
    const made = await findCommit(dir, step);
    if (made) return syncIndex(dir).then(() => ({ ...fix, outcome: 'committed', commit: made.commit }));
    if ((await headOf(dir)) !== start.head) {
      return {
        ...fix,
        outcome: 'blocked',
        reason: 'A commit was made while the fixer was at work, and no gate has checked it.',
      };
    }
    if (!accepted || !subject) {
      const shelved = await shelve(dir, `uat-${epic ?? 'fix'}/${ctx.runId.slice(0, 8)}-${attempt}`, start.tree);
      const isRefused = status === 'exhausted' && last;
      return {
        ...fix,
        shelved,
        outcome: isRefused ? 'refused' : 'blocked',
        reason: isRefused ? formatFeedback({ name: 'the fix', gate: last.gate, verdict: last.verdict }) : reason,
      };
    }
    await restore(subject, ctx);
    if (filesChanged.length === 0) return { ...fix, outcome: 'unchanged', reason: 'The fixer changed no file.' };
    const trailers = { Tree: subject.tree, Checks: describeChecks(checks, []).join('; ') };
    const commit = await commitWorkTree(dir, step, `fix${epic ? `(epic-${epic})` : ''}: UAT fix #${number}`, trailers);
    return { ...fix, outcome: 'committed', commit };
  });
}

async function askFixer(
  ctx: WorkflowContext,
  { dir, document, tooling, llmFor }: FixJob,
  context: Artifact,
  base: string,
) {
  const baseline = await ctx.step('baseline', ({ signal }) => new ToolingGate(tooling).baseline(dir, { signal }));
  const waiverReviewer = new Agent({ name: 'qa (review)', role: 'qa', llm: llmFor('review') });
  const tools = new ToolingGate({ waiverReviewer, ...tooling, baseline });
  const author = new Agent({ name: 'developer', llm: llmFor('uat-fix') });
  return revise({
    scope: ctx.child('fix'),
    author: codeAuthor({ dir, author, task: TASK, purpose: 'uat-fix', base }),
    inputs: [context, document],
    // In a project without tests, the scenarios are the only proof, and they run next.
    gates: [
      noSecrets,
      untouched(document.name),
      baseline.tests.length > 0 ? tools : ignoring(tools, ({ rule }) => rule === 'no-tests'),
    ],
    maxAttempts: 1,
    onExhausted: 'fail',
  });
}

/** Without a baseline or a usable reply, the attempt ends as one whose fixer gave up. */
function asBlocked(error: unknown): Revision<Snapshot> {
  if (!hasCode(error, 'inconclusive') && !hasCode(error, 'invalid-reply')) throw error;
  return { status: 'blocked', accepted: false, reason: messageOf(error), drafts: [], checks: [] };
}

function untouched(file: string): Gate<Snapshot> {
  return {
    name: 'uat-document',
    async check({ dir, base, tree }) {
      if (!(await listChanges(dir, base, tree)).some(({ path }) => path === file))
        return { status: 'passed', findings: [] };
      const message = `${file} was changed. It says what the code must do, so only a person may change it.`;
      return {
        status: 'failed',
        findings: [{ rule: 'uat-document-changed', severity: 'error', message, location: { file } }],
      };
    },
  };
}
