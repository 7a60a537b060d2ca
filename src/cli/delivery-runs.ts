import { resolve } from 'node:path';
import { CountersignError, invalid } from '../core/errors.js';
import { fingerprint } from '../core/hash.js';
import { branchOfRun } from '../delivery/branch-names.js';
import { waitsForPeople } from '../delivery/delivery-workflow.js';
import { shellQuote } from '../system/process.js';
import { redactCommand } from '../system/secrets.js';
import type { Run } from '../workflow/run.js';
import { Runs } from '../workflow/runs.js';
import { type AgentFlags, agentSettings, namesAgent } from './delivery-flags.js';
import { type DeliverySetup, deliveryWorkflow, setupOf } from './delivery-workflows.js';
import { budgetOf, cancelRun, drive } from './drive.js';
import { note } from './output.js';
import type { Project } from './project.js';
import { toolFlagsIn } from './tool-flags.js';

interface Job extends Pick<DeliverySetup, 'uat' | 'onlyChecks'> {
  workflow: string;
  input: object;
}

/** Only `deliver` and `epic` take tool flags. In `uat` and `chain`, `--timeout` and `--report` mean something else. */
const toolsOf = (options: AgentFlags, { workflow }: Job) =>
  ['deliver', 'epic'].includes(workflow) ? toolFlagsIn(options) : undefined;

/** Resumes the run that has not finished on the job's branch, or starts one. A resumed run keeps its agent, unless the flags name another. */
export async function driveDelivery(project: Project, options: AgentFlags, job: Job): Promise<number> {
  const { workflow: name, input, uat, onlyChecks } = job;
  const last = await runToResume(project, options, job);
  const chosen = !last || namesAgent(options) ? agentSettings(project, options) : {};
  const setup: DeliverySetup = {
    ...(last ? setupOf(last) : { uat, onlyChecks, tools: toolsOf(options, job) }),
    ...chosen,
    ...(options.wait !== undefined && { wait: options.wait }),
    pr: options.pr,
  } as DeliverySetup;
  const workflow = await deliveryWorkflow(last ? await project.forRun(last) : project, last?.workflow ?? name, setup);
  const budget = budgetOf(options);
  const words = process.argv.slice(2).filter((word) => word !== '--restart');
  const [agentCommand, agentAcp] = [setup.agentCommand, setup.agentAcp].map(
    (lines) => lines && [lines].flat().map(redactCommand),
  );
  const metadata = {
    command: ['countersign', ...words.map(redactCommand).map(shellQuote)].join(' '),
    delivery: JSON.stringify({ ...setup, agentCommand, agentAcp }),
    ...project.metadata,
  };
  const execute = (signal: AbortSignal) =>
    last ? workflow.resume(last.id, { signal, budget }) : workflow.start(input as never, { signal, budget, metadata });
  return drive(workflow, options, execute, { resumed: last?.id, setup });
}

/** The latest run of a job's workflow on its branch. */
export async function lastRunFor(project: Project, job: Job): Promise<Run | undefined> {
  const all = await new Runs(await project.store()).list({ workflow: job.workflow });
  // A store may serve several checkouts.
  return all.find((run) => setupOf(run)?.dir === resolve() && branchOfRun(run) === branchOfRun(job));
}

async function runToResume(project: Project, options: AgentFlags, job: Job): Promise<Run | undefined> {
  const last = await lastRunFor(project, job);
  if (options.resume && !last)
    throw new CountersignError('not-found', 'There is no such run to resume. Leave out --resume to start one.');
  if (options.resume && !options.restart) return last;
  if (!last || last.output !== undefined || last.status === 'cancelled') return undefined;

  const flagsOf = (input: unknown, { uat, onlyChecks, tools }: Partial<DeliverySetup> = {}) =>
    fingerprint([input, uat, onlyChecks ?? false, tools]);
  const isSame = flagsOf(last.input, setupOf(last)) === flagsOf(job.input, { ...job, tools: toolsOf(options, job) });
  // Cancelling loses nothing if the run failed before any call, or if it waits: the branch's record has its state.
  const isSpent = (last.status === 'failed' && last.usage.calls === 0) || (waitsForPeople(last) && !isSame);
  if (isSpent && waitsForPeople(last)) note(`The run ${last.id} is given up. The branch's record keeps what it asked.`);
  if (options.restart || isSpent) return void (await cancelRun(project, last.id));
  if (!isSame)
    throw invalid(
      `A run with other flags has not finished on ${branchOfRun(job)}. Resume it with \`countersign resume ${last.id}\`, or add --restart to give it up.`,
    );
  note(`Resuming the run ${last.id}.`);
  return last;
}
