import { posix } from 'node:path';
import { Agent } from '../../agent/agent.js';
import { verdictOn } from '../../change/findings.js';
import { type Change, deliverChange } from '../../change/round.js';
import { describeChecks, finalChecks, trailersFor, waiversIn } from '../../change/verdicts.js';
import type { Artifact, Gate } from '../../core/gate.js';
import type { Snapshot } from '../../git/snapshot.js';
import { listChanges } from '../../git/trees.js';
import { changesPlan } from '../../plan/bmad/plan-edits.js';
import { formatFeedback } from '../../report/markdown.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import type { WorkflowContext } from '../../workflow/context.js';
import { shelvesOf } from '../branch-names.js';
import { asRecords, type Delivery } from '../on-branch.js';
import { ignoring } from '../phases/checking.js';
import type { UatFix } from './result.js';

export interface FixJob {
  epic: string | undefined;
  document: Artifact;
  /** Counted from 1 in this run. */
  attempt: number;
  /** Counted over all runs, so that an earlier run's context file is not overwritten. */
  number: number;
  /** The evidence for each fix of this run, ending with the current fix's. */
  contexts: readonly Artifact[];
}

const TASK =
  'Acceptance scenarios fail, and the fix context has the evidence. Find the cause of each failure, fix it in the code, and add a test that would have caught it. Change nothing else. The UAT document may not be edited.';

export const fixContextPath = (records: string, epic: string | undefined, number: number) =>
  posix.join(records, `uat-fixes/${epic ? `epic-${epic}` : 'uat'}-fix-context-${number}.md`);

/** One call to the fixer. Its edits become a commit if the project's tools pass them, and otherwise stay under a ref. */
export async function attemptFix(ctx: WorkflowContext, { resources, branch }: Delivery, job: FixJob): Promise<UatFix> {
  const { epic, document, attempt, number, contexts } = job;
  const context = contexts.at(-1) as Artifact;
  const waiverReviewer = new Agent({ name: 'qa (review)', role: 'qa', llm: resources.llmFor('review') });
  const tooling = { waiverReviewer, ...resources.tooling };
  const change: Change = {
    id: `${ctx.runId}/${ctx.path}`,
    branch,
    worktree: await resources.worktrees.get(),
    shelf: shelvesOf(branch.target.branch, ctx.runId, `fix ${epic ?? ''} ${number}`),
    rules: { plan: changesPlan(), waivers: tooling.waivers, waiverReviewer: tooling.waiverReviewer },
    commit: ({ checks }, filesChanged) => ({
      message: `fix${epic ? `(epic-${epic})` : ''}: UAT fix #${number}`,
      trailers: trailersFor(describeChecks(finalChecks(checks)), waiversIn(finalChecks(checks))),
      records: filesChanged.length > 0 ? asRecords(contexts) : undefined,
    }),
  };
  const { accepted, status, reason, checks, commit, shelved, filesChanged } = await deliverChange(
    ctx,
    change,
    async (_, { baseline }) => {
      const tools = new ToolingGate({ ...tooling, baseline });
      return {
        author: {
          author: new Agent({ name: 'developer', llm: resources.llmFor('uat-fix') }),
          task: TASK,
          purpose: 'uat-fix',
        },
        inputs: [context, document],
        // In a project without tests, the scenarios are the only proof, and they run next.
        gates: [
          untouched(document.name),
          baseline?.tests.length ? tools : ignoring(tools, ({ rule }) => rule === 'no-tests'),
        ],
        maxAttempts: 1,
        onExhausted: 'fail',
      };
    },
  );

  const fix = { attempt, context: context.name, filesChanged, waivers: waiversIn(finalChecks(checks)) };
  const last = checks.at(-1);
  if (accepted)
    return commit
      ? { ...fix, outcome: 'committed', commit }
      : { ...fix, outcome: 'unchanged', reason: 'The fixer changed no file.' };
  if (status !== 'exhausted' || !last) return { ...fix, shelved, outcome: 'blocked', reason };
  return {
    ...fix,
    shelved,
    outcome: 'refused',
    reason: formatFeedback({ name: 'the fix', gate: last.gate, verdict: last.verdict }),
  };
}

function untouched(file: string): Gate<Snapshot> {
  const message = `${file} was changed. It says what the code must do, so only a person may change it.`;
  return {
    name: 'uat-document',
    async check({ dir, base, tree }) {
      const isChanged = (await listChanges(dir, base, tree)).some(({ path }) => path === file);
      return verdictOn(
        isChanged ? [{ rule: 'uat-document-changed', severity: 'error', message, location: { file } }] : [],
      );
    },
  };
}
