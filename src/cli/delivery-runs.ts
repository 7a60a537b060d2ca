import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Approvals } from '../approval/approvals.js';
import { CountersignError, invalid } from '../core/errors.js';
import { fingerprint } from '../core/hash.js';
import { branchOfRun } from '../delivery/branch-names.js';
import { PlanProgress } from '../delivery/progress.js';
import type { CheckedPlan } from '../plan/read-plan.js';
import { shellQuote } from '../system/process.js';
import { redactCommand } from '../system/secrets.js';
import type { Run } from '../workflow/run.js';
import { Runs } from '../workflow/runs.js';
import { type AgentFlags, agentSettings, namesAgent } from './delivery-flags.js';
import { type DeliverySetup, deliveryWorkflow } from './delivery-workflows.js';
import { budgetOf, cancelRun, drive } from './drive.js';
import { note } from './output.js';
import type { Project } from './project.js';
import { toolFlagsIn } from './tool-flags.js';

interface Job extends Pick<DeliverySetup, 'uat' | 'onlyChecks'> {
  workflow: string;
  input: object;
  /** The plan as it reads now, if the command has read it. */
  plan?: CheckedPlan;
}

/** How long to wait when a usage limit does not say when it resets. */
const DEFAULT_WAIT_MS = 15 * 60_000;

/** The commands that run acceptance tests have a `--timeout` and a `--report` of their own. */
const toolsOf = (options: AgentFlags, { workflow }: Job) =>
  ['deliver', 'epic'].includes(workflow) ? toolFlagsIn(options) : undefined;

/** Resumes the run that has not finished on the job's branch, or starts one. A resumed run keeps its agent, unless the flags name another. */
export async function driveDelivery(project: Project, options: AgentFlags, job: Job): Promise<number> {
  const { workflow: name, input, uat, onlyChecks } = job;
  const last = await runToResume(project, options, job);
  const chosen = !last || namesAgent(options) ? agentSettings(project, options) : {};
  const setup: DeliverySetup = {
    ...(last ? JSON.parse(last.metadata.delivery ?? '{}') : { uat, onlyChecks, tools: toolsOf(options, job) }),
    ...chosen,
  };
  const workflow = await deliveryWorkflow(project, last?.workflow ?? name, setup);
  const budget = budgetOf(options);
  const words = process.argv.slice(2).filter((word) => word !== '--restart');
  const [agentCommand, agentAcp] = [setup.agentCommand, setup.agentAcp].map((line) => line && redactCommand(line));
  const metadata = {
    command: ['countersign', ...words.map(redactCommand).map(shellQuote)].join(' '),
    delivery: JSON.stringify({ ...setup, agentCommand, agentAcp }),
  };
  async function execute(signal: AbortSignal): Promise<Run> {
    let run = await (last
      ? workflow.resume(last.id, { signal, budget })
      : workflow.start(input as never, { signal, budget, metadata }));
    while (options.wait && (await waitedForQuota(run, signal))) run = await workflow.resume(run.id, { signal });
    return run;
  }
  return drive(workflow, options, execute, last?.id);
}

async function runToResume(project: Project, options: AgentFlags, job: Job): Promise<Run | undefined> {
  const store = await project.store();
  const runs = new Runs(store);
  const branch = branchOfRun(job);
  const all = await runs.list({ workflow: job.workflow });
  // A store may serve several checkouts.
  const isHere = ({ metadata }: Run) => JSON.parse(metadata.delivery ?? '{}').dir === resolve();
  const last = all.find((run) => isHere(run) && branchOfRun(run) === branch);
  if (options.resume && !last)
    throw new CountersignError('not-found', 'There is no such run to resume. Leave out --resume to start one.');
  if (options.resume && !options.restart) return last;
  if (!last || last.output !== undefined || last.status === 'cancelled') return undefined;

  const events = await runs.events(last.id);
  const [opening] = new PlanProgress(events).openings;
  const setup: DeliverySetup = JSON.parse(last.metadata.delivery as string);
  const flagsOf = (input: unknown, { uat, onlyChecks, tools }: Partial<DeliverySetup>) =>
    fingerprint([input, uat, onlyChecks ?? false, tools]);
  const isSame = flagsOf(last.input, setup) === flagsOf(job.input, { ...job, tools: toolsOf(options, job) });
  const isReplanned = job.plan && opening && fingerprint(job.plan.items) !== fingerprint(opening.plan.items);
  const pending = await new Approvals(store).list({ status: 'pending', runId: last.id });
  const onlyWaits = last.waiting.length > 0 && last.waiting.length === pending.length;
  // One that failed before it paid for a call has nothing to keep, and other flags or another plan answer a blocked item.
  const isSpent = (last.status === 'failed' && last.usage.calls === 0) || (onlyWaits && (!isSame || isReplanned));
  if (options.restart || isSpent) return void (await cancelRun(project, last.id));
  if (!isSame)
    throw invalid(
      `A run with other flags has not finished on ${branch}. Go on with \`countersign resume ${last.id}\`, or add --restart to give it up.`,
    );
  note(`Resuming the run ${last.id}.`);
  return last;
}

async function waitedForQuota({ waiting }: Run, signal: AbortSignal): Promise<boolean> {
  const quota = waiting.find((wait) => wait.reason === 'quota');
  if (!quota) return false;
  const ms = quota.resumeAt ? Math.max(1000, Date.parse(quota.resumeAt) - Date.now()) : DEFAULT_WAIT_MS;
  note(`${quota.message} Waiting until ${new Date(Date.now() + ms).toISOString()}.`);
  return sleep(Math.min(ms, 86_400_000), true, { signal }).catch(() => false);
}
