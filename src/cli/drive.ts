import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { Outbox } from '../approval/outbox.js';
import { invalid, messageOf } from '../core/errors.js';
import { readTextIfPresent, writeText } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { hash } from '../core/hash.js';
import { plural } from '../core/text.js';
import { loadDefinition } from '../definition/definition.js';
import { clearAfterCancel, DeliveryWorkflow } from '../delivery/delivery-workflow.js';
import type { PlanInput } from '../delivery/plan/options.js';
import { PlanProgress } from '../delivery/progress.js';
import type { PlanResult } from '../delivery/result.js';
import { openPullRequest } from '../github/publish.js';
import { formatReport } from '../report/format.js';
import { shellQuote } from '../system/process.js';
import { TASK_WORKFLOW } from '../tasks/run.js';
import type { Budget } from '../workflow/budget.js';
import type { RunEvent } from '../workflow/events.js';
import type { Run } from '../workflow/run.js';
import { completeRunId } from '../workflow/run-records.js';
import { Runs } from '../workflow/runs.js';
import { workflowFor } from '../workflow/versions.js';
import { type AnyWorkflow, Workflow } from '../workflow/workflow.js';
import { interruptibly } from './action.js';
import { attend } from './attend.js';
import { type DeliverySetup, deliveryWorkflow, setupOf } from './delivery-workflows.js';
import { EXIT } from './exit.js';
import { outcomeOf } from './outcomes.js';
import { note, print } from './output.js';
import { planBoard } from './plan-board.js';
import { showProgress } from './progress.js';
import type { Project } from './project.js';

export interface DriveOptions {
  json?: boolean;
  verbose?: boolean;
  model?: string;
  maxCalls?: number;
  maxTokens?: number;
  maxCost?: number;
}

export function budgetOf({ maxCalls, maxTokens, maxCost }: DriveOptions): Budget {
  return { calls: maxCalls, tokens: maxTokens, cost: maxCost };
}

/** Rebuilds a run's workflow from the run's metadata, or finds the workflow in the configuration. */
export async function findWorkflow(
  current: Project,
  run: Run,
  model: string | undefined,
): Promise<AnyWorkflow | undefined> {
  const project = await current.forRun(run);
  const [file, setup] = [run.metadata.definition, setupOf(run)];
  if (setup) return deliveryWorkflow(project, run.workflow, setup);
  if (!file) return workflowFor(project.config.workflows ?? [], run);
  return fromDefinition(project, file, model ?? run.metadata.model);
}

export async function fromDefinition(project: Project, file: string, model: string | undefined): Promise<AnyWorkflow> {
  const definition = await loadDefinition(file, { rules: project.config.rules });
  const parts = {
    llm: await project.llm(model),
    store: await project.store(),
    memory: await project.memory(),
    notify: project.config.notify,
  };
  return definition.workflow(parts);
}

export function unknownWorkflow({ id, workflow }: Run): Error {
  if (workflow === TASK_WORKFLOW)
    return invalid(`The run "${id}" is the work on a task. \`countersign work\` resumes it.`);
  return invalid(
    `The run "${id}" belongs to the workflow "${workflow}". List that under \`workflows\` in countersign.config.js.`,
  );
}

/** Cancels a run. For a delivery it also saves the unfinished work, which needs no agent. */
export async function cancelRun(project: Project, id: string): Promise<Run> {
  const store = await project.store();
  const run = await new Runs(store).cancel(await completeRunId(store, id));
  const { notify } = project.config;
  if (notify && (run.metadata.delivery ?? run.metadata.definition))
    await new Outbox(store, run.workflow, notify).flush();
  const dir = setupOf(run)?.dir;
  if (dir && run.affinity && existsSync(dir)) await clearAfterCancel(store, dir, run);
  return run;
}

/** Executes a run with progress on stderr, saves its files, prints its outcome, and returns the exit code. */
export async function drive(
  workflow: AnyWorkflow,
  options: DriveOptions,
  execute: (signal: AbortSignal) => Promise<Run>,
  { resumed, setup: given }: { resumed?: string | undefined; setup?: DeliverySetup } = {},
) {
  const run = await interruptibly(async (signal) => {
    let last = await withProgress(workflow, options, resumed, () => execute(signal));
    const { id } = last;
    const setup = given ?? setupOf(last);
    while (setup && (await attend(last, setup, workflow.store, signal)))
      last = await withProgress(workflow, options, id, () => workflow.resume(id, { signal }));
    return last;
  });
  const events = await workflow.runs.events(run.id);
  if (run.metadata.out) await saveFiles(run, events, run.metadata.out);
  // Push only if this command has --pr. The --pr of the command that started the run does not count.
  const { dir, pr } = given ?? {};
  const published = dir && pr ? await publish(dir, run) : {};
  const { json, text, exitCode } = outcomeOf(run, events, options.verbose, published.url);
  print(options, published.url ? { ...(json as object), pullRequestUrl: published.url } : json, () => text);
  if (published.error) note(published.error);
  return published.error ? exitCode || EXIT.failed : exitCode;
}

async function withProgress(
  workflow: AnyWorkflow,
  options: DriveOptions,
  resumed: string | undefined,
  execute: () => Promise<Run>,
) {
  const isPlan = workflow instanceof DeliveryWorkflow && workflow.name !== 'uat';
  const board = isPlan ? planBoard(new PlanProgress(resumed ? await workflow.runs.events(resumed) : [])) : undefined;
  const progress = showProgress(options.verbose, process.stderr, board);
  const live = workflow instanceof Workflow ? workflow : undefined;
  workflow.on('event', progress.onEvent);
  live?.on('activity', progress.onActivity);
  return execute().finally(() => {
    workflow.off('event', progress.onEvent);
    live?.off('activity', progress.onActivity);
    progress.stop();
  });
}

/** Returns a failure as `error` instead of throwing, so that the run's summary is still printed. */
async function publish(dir: string, { input, output }: Run): Promise<{ url?: string; error?: string }> {
  const result = output as PlanResult | undefined;
  if (!result?.pullRequest) return {};
  return openPullRequest(dir, result, { base: (input as PlanInput).base }).then(
    (url) => ({ url }),
    (error) => ({
      error: `The pull request was not published. ${messageOf(error)}\nThen, to try again: countersign deliver --pr --branch ${shellQuote(result.branch)}`,
    }),
  );
}

/**
 * Writes a run's files from its journal, so that a crash loses none. Unapproved work goes to `drafts/`: only a
 * completed run writes a file where others would assume that it is approved.
 */
export async function saveFiles(run: Run, events: readonly RunEvent[], out: string): Promise<void> {
  const safe = (path: string) =>
    path
      .split(/[\\/]/)
      .map((part) => part.replace(/^\.\.?$|[<>:"|?*\p{Cc}]/gu, '_'))
      .join('/');
  const files = new Map<string, string>();
  const ours = new Set<string | undefined>();
  for (const event of events) {
    if (event.type === 'gate-checked') {
      const name = event.path.split('/').at(-3)?.replaceAll('%2F', '/') ?? event.path;
      files.set(
        `reports/${run.id}/${event.path.replaceAll('%2F', '/')}.md`,
        formatReport({ ...event, name }, 'markdown'),
      );
    } else if (event.type === 'checkpoint-completed' && event.path.endsWith('/(draft)')) {
      const draft = (event.result as { subject?: Partial<Artifact> }).subject;
      ours.add(draft?.content);
      if (draft?.name && draft.content) files.set(`drafts/${run.id}/${draft.name}`, draft.content);
    } else if (event.type === 'artifact-produced' && run.status === 'completed') {
      files.set(event.artifact.name, event.artifact.content);
    }
  }
  for (const [path, content] of files) {
    const file = join(out, safe(path));
    const existing = await readTextIfPresent(file);
    if (existing !== undefined && !ours.has(existing) && existing !== content && !path.startsWith('reports/')) {
      const copy = `${file}.${hash(existing).slice(0, 6)}.bak`;
      await writeText(copy, existing);
      note(`${file} held text that is not this run's, and that no gate has checked. It is kept as ${copy}`);
    }
    await writeText(file, content);
  }
  if (files.size > 0) note(`Wrote ${plural(files.size, 'file')} to ${relative('.', resolve(out)) || '.'}`);
}
