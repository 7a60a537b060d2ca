import type { ApprovalRequest } from '../approval/request.js';
import { invalid, messageOf } from '../core/errors.js';
import { refit } from '../core/fit.js';
import { cloneJson } from '../core/json.js';
import { expectKeys, expectOption } from '../core/options.js';
import type { Store } from '../store/store.js';
import { workflowChanged } from './change-guard.js';
import type { RunEventData } from './events.js';
import { type History, hasResult } from './history.js';
import type { WorkflowOptions } from './options.js';
import { placeOf } from './prefix-store.js';
import { readRequests, requestsBelow } from './requests-below.js';
import { publicRun, type Run, type RunState } from './run.js';
import type { AnyWorkflow } from './workflow.js';

/**
 * What changes when a run is moved to another version. All else is kept. A moved run may have new steps, gates and
 * approvals. It keeps its decisions, and cannot pass by a rejection.
 */
export interface Migration<Input = unknown> {
  input?: Input;
  /**
   * New results for finished steps, checkpoints and children, by their paths. Leave those inside a `produce` as they
   * are.
   */
  results?: Record<string, unknown>;
  /** The paths of steps and scopes to do again. People are asked again about whatever then changes. */
  redo?: readonly string[];
}

/** A run adapted to the current code's version and input schema. */
export interface Adoption {
  state: RunState;
  redo: readonly string[];
  event?: RunEventData;
  /** The paths where people have rejected work or sent it back, and the decision is not journalled yet. */
  turnedDown: string[];
}

type Code = Pick<WorkflowOptions<unknown, unknown, unknown>, 'version' | 'migrate' | 'input'>;

/** Picks the workflow with the run's version, or else one with `migrate`, or else the first, to report the mismatch. */
export function workflowFor<W extends AnyWorkflow>(workflows: readonly W[], run: Run): W | undefined {
  const named = workflows.filter(({ name }) => name === run.workflow);
  return (
    named.find((each) => hasVersionOf(each, run)) ?? named.find(({ executor }) => executor?.options.migrate) ?? named[0]
  );
}

export function expectDistinctVersions(workflows: readonly AnyWorkflow[]): void {
  const stores = new Map<string, Set<Store>>();
  for (const { name, version, store } of workflows) {
    const { base, prefix } = placeOf(store);
    const identity = JSON.stringify([name, version?.toString(), prefix]);
    if (stores.get(identity)?.has(base))
      throw invalid(`Two workflows are named "${name}". Give each its own name or version.`);
    stores.set(identity, (stores.get(identity) ?? new Set<Store>()).add(base));
  }
}

/** Whether this code can resume the run without migration. An unversioned run suits any code that has no `migrate`. */
export function isOwnRun(code: Pick<Code, 'version' | 'migrate'>, run: Pick<Run, 'version'>): boolean {
  return hasVersionOf(code, run) || (run.version === undefined && !code.migrate);
}

function hasVersionOf({ version }: Pick<Code, 'version'>, run: Pick<Run, 'version'>): boolean {
  return version?.toString() === run.version?.toString();
}

/** Brings a run and its history to this code's version and input schema, or throws `workflow-changed`. It stores nothing. */
export async function adopt(
  store: Store,
  code: Code,
  run: RunState,
  history: History,
  isAccepted: boolean,
): Promise<Adoption> {
  const isOwn = isOwnRun(code, run);
  const { input = run.input, results, redo = [] } = isOwn ? {} : await migrationOf(code, run, history, isAccepted);
  const fitted = await refit(code.input, input);
  if (!fitted)
    throw workflowChanged(
      'Its input does not fit the schema.',
      'Restore the schema, give the new fields defaults, or give the workflow a new `version` and a `migrate` that returns the `input`.',
    );
  const state = { ...run, input: cloneJson(fitted.value, 'The input of the workflow') };
  // Only a migration or a versioned gate can make the replay skip a question that the run waits for.
  const mayStray = !isOwn || [...history.outcomes.values()].some((outcome) => 'version' in outcome);
  const turnedDown = mayStray ? await turnedDownIn(store, history) : [];
  if (isOwn) return { state, redo, turnedDown };

  const hasChanges = input !== run.input || results !== undefined || redo.length > 0;
  history.migrate(results, hasChanges);
  const event = { type: 'run-migrated', from: run.version, to: code.version, results, hasChanges } as const;
  return { state: { ...state, version: code.version }, redo, event, turnedDown };
}

async function turnedDownIn(store: Store, history: History): Promise<string[]> {
  const own = await readRequests(store, history.asking.keys());
  const paths = own.flatMap(
    ({ kind, path, decision }) =>
      (kind === 'sign-off' && /^re(?:jected|vise)$/.test(decision?.decision ?? '') && path) || [],
  );
  const isRejected = ({ decision }: ApprovalRequest) => decision?.decision === 'rejected';
  for (const { childId, path } of history.runningChildren())
    if ((await requestsBelow(store, childId)).some(isRejected)) paths.push(path);
  return paths;
}

async function migrationOf(code: Code, run: RunState, history: History, isAccepted: boolean): Promise<Migration> {
  const finished = [...history.outcomes.values()].filter(hasResult).map(({ path, result }) => [path, result] as const);
  const results = structuredClone(Object.fromEntries(finished));
  const versions = `${run.parent ? `Its child "${run.parent.path}", a run of ${run.workflow},` : 'It'} has ${describe(run.version)}, and this code has ${describe(code.version)}.`;
  let migration: Migration | undefined;
  try {
    migration = cloneJson(await code.migrate?.(structuredClone(publicRun(run)), results), 'The migration');
    expectKeys('A migration', migration ?? {}, 'input results redo');
    for (const path of Object.keys(migration?.results ?? {}))
      expectOption(Object.hasOwn(results, path), 'results', 'by the paths of finished work', path);
    expectOption(Array.isArray(migration?.redo ?? []), 'redo', 'a list of paths', migration?.redo);
    for (const path of migration?.redo ?? [])
      expectOption(history.within(path).length > 0, 'redo', 'the paths of work that the run has done', path);
  } catch (error) {
    throw workflowChanged(
      `${versions} \`migrate\` failed: ${messageOf(error)}`,
      'Fix it, or run the old version beside this one.',
    );
  }
  if (migration || isAccepted) return migration ?? {};
  throw workflowChanged(
    versions,
    `${run.parent ? 'Have its parent invoke that version' : 'Run that version beside this one'}, move the run with \`migrate\`, or resume with \`acceptChanges\` (--accept-changes).`,
  );
}

const describe = (version: Code['version']) => (version === undefined ? 'no version' : `version ${version}`);
