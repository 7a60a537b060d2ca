import pLimit from 'p-limit';
import type { ZodType } from 'zod';
import { POLICY_KEYS } from '../approval/policy.js';
import type { Decision, Question } from '../core/decision.js';
import { fingerprint } from '../core/hash.js';
import { cloneJson } from '../core/json.js';
import type { Metadata } from '../core/metadata.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { joinPath, type Scope } from '../core/scope.js';
import { checkStep } from '../core/step.js';
import { type ApprovalOptions, approve } from './approve.js';
import type { Execution } from './execution.js';
import { type InvokeOptions, runChild } from './invoke.js';
import type { Place } from './place.js';
import { type Produced, type ProduceOptions, produce } from './produce.js';
import { type Advice, type AdviceQuery, adviceFrom, NO_ADVICE } from './run-memory.js';
import type { WaitForOptions } from './signals.js';
import { runCheckpoint, runStep } from './steps.js';
import { runQuestion, runSleep, runWaitFor } from './waiting.js';
import type { Workflow } from './workflow.js';

/** How a nested scope behaves. */
export interface ChildOptions {
  /** What the scope's steps depend on, as JSON. When it changes, they all run again. */
  input?: unknown;
  /** How many of the scope's steps may run at once. A branch that waits for a person does not count. */
  concurrency?: number;
}

/** How {@link WorkflowContext.map} names and limits its branches. */
export interface MapOptions<Item> extends Pick<ChildOptions, 'concurrency'> {
  /** Names an item's scope. Default: its index, with the item as the scope's input. */
  key?(item: Item, index: number): string;
}

/**
 * What a workflow's function works with. Keep I/O, clocks and randomness inside steps. A run suspends once every branch
 * waits, and abandons a branch that is awaiting anything outside a step. No `catch` sees a suspension, or stops a
 * duplicate name, a nested step or a result that is not JSON from failing the run.
 *
 * Results arrive in the journal's order, so a race keeps its winner on replay, unless an await outside a step decides
 * it. Decisions, signals and sleeps count by when they happened, however late the run is resumed. The run waits for a
 * step that loses, so limit it with `timeoutMs`. A request that loses stays open until its checkpoint or its run ends.
 */
export interface WorkflowContext extends Scope {
  readonly runId: string;
  /** What the run was created with, such as its tenant. A child has its parent's. */
  readonly metadata: Metadata;
  child(name: string, options?: ChildOptions): WorkflowContext;
  /**
   * Like a step, but `work` may take steps and wait, through the context that it is given and not the outer one. When
   * it returns, the waits and children that it left open end.
   */
  checkpoint<T>(
    name: string,
    work: (ctx: WorkflowContext) => T | Promise<T>,
    options?: { input?: unknown },
  ): Promise<T>;
  ask(name: string, question: Question): Promise<Decision>;
  /**
   * Suspends the run until a person approves, and resolves to their decision with any conditions.
   *
   * @throws {@link RejectedError} when they reject, or the deadline does.
   */
  approval(name: string, request: ApprovalOptions): Promise<Decision>;
  /**
   * Suspends the run for a number of milliseconds, or until a date. It holds no process, and a worker resumes it. The
   * time is fixed when the sleep begins, and is at most 100 years ahead.
   */
  sleep(name: string, duration: number | Date): Promise<void>;
  /**
   * Suspends the run until `runs.send` gives it a value under this name. The first that fits the schema counts, even if
   * it came before the wait began. After a timeout has failed the run, a retry waits afresh, and takes a value that
   * came late.
   *
   * @throws {@link CountersignError} with the code `timeout`.
   */
  waitFor<T = unknown>(name: string, options?: WaitForOptions<T>): Promise<T>;
  /**
   * Runs another workflow of the same store as a child run, and resolves to its output. This run waits while the child
   * does, and its budget covers the child's calls. The child is cancelled, fails and is resumed along with this run. A
   * worker needs only this run's workflow, whose `notify` also hears of the child's requests. A child that was
   * cancelled on its own throws the code `cancelled`, on each retry too.
   */
  invoke<Input, Output, Given>(
    name: string,
    workflow: Workflow<Input, Output, Given>,
    input: NoInfer<Given>,
    options?: InvokeOptions,
  ): Promise<Output>;
  /**
   * Has an author write `name`, and revise it until it passes the gates.
   *
   * @throws {@link NotAcceptedError} when it does not, and no person accepts it.
   */
  produce(name: string, options: ProduceOptions & { schema?: undefined }): Promise<Produced>;
  produce<T>(name: string, options: ProduceOptions<T> & { schema: ZodType<T> }): Promise<Produced & { value: T }>;
  /** Journalled lessons from the workflow's memory, for the revision loop in this scope. `produce` asks by itself. */
  advice(query: AdviceQuery): Promise<Advice>;
  /** Runs `work` for each item in parallel, each in a scope of its own, and resolves to the results in order. */
  map<Item, T>(
    name: string,
    items: readonly Item[],
    work: (item: Item, ctx: WorkflowContext, index: number) => T | Promise<T>,
    options?: MapOptions<Item>,
  ): Promise<T[]>;
}

/** Closures, not a class, so that a workflow can destructure its context. */
export function createContext(run: Execution, here: Place): WorkflowContext {
  function enter(name: string, options: ChildOptions = {}): Place {
    expectKeys('ctx.child', options, 'input concurrency');
    const { input, concurrency } = options;
    expectName('name', name);
    expectCount('concurrency', concurrency);
    const path = joinPath(here.path, name);
    return {
      path,
      input: input === undefined ? here.input : fingerprint([here.input, cloneJson(input, `The input of "${path}"`)]),
      limits: concurrency === undefined ? here.limits : [pLimit(concurrency), ...here.limits],
      checkpoints: here.checkpoints,
    };
  }

  /**
   * Claims the path for `name` and calls `work`, or parks if the claim breaks a rule. Invalid arguments reject instead
   * of throwing.
   */
  function at<T>(name: string, input: unknown, work: (place: Place) => Promise<T>): Promise<T> {
    try {
      const place = enter(name, { input });
      return run.begin(place.path) ? mayBeAwaitedLater(work(place)) : run.park();
    } catch (error) {
      return Promise.reject(error);
    }
  }

  const ctx: WorkflowContext = {
    runId: run.journal.state.id,
    metadata: Object.freeze({ ...run.journal.state.metadata }),
    path: here.path,
    signal: run.signal,
    child: (name, options) => createContext(run, enter(name, options)),
    emit: (event) => run.emit({ ...event, path: here.path }),

    step: (name, work, options = {}) =>
      at(name, options.input, (place) => {
        checkStep(work, options);
        return runStep(run, place, work, options);
      }),

    checkpoint: (name, work, options = {}) =>
      at(name, options.input, (place) => {
        expectKeys('ctx.checkpoint', options, 'input accepts version');
        return runCheckpoint(run, place, (inside) => work(createContext(run, inside)), options);
      }),

    pin: (name, items) =>
      at(`(${name})`, undefined, ({ path }) => run.changes.pin(path, items, `The ${name} of "${here.path}"`)),

    ask: (name, question) =>
      at(name, undefined, (place) => {
        expectKeys(
          'ctx.ask',
          question,
          `kind summary subject checks author choices needsNotes isEditable before votes veto ${POLICY_KEYS}`,
        );
        return runQuestion(run, place, question);
      }),

    sleep: (name, duration) => at(name, undefined, (place) => runSleep(run, place, duration)),

    waitFor: (name, options = {}) => at(name, undefined, (place) => runWaitFor(run, place, name, options)),

    invoke: <Input, Output, Given>(
      name: string,
      workflow: Workflow<Input, Output, Given>,
      input: Given,
      options = {},
    ) =>
      at(name, [workflow?.name ?? null, input ?? null], (place) => {
        expectOption(workflow?.canBeChild, 'workflow', 'a Workflow, and no delivery', workflow?.name ?? workflow);
        return runChild(run, place, workflow.executor, input, options) as Promise<Output>;
      }),

    approval: (name, request) => mayBeAwaitedLater(approve(run, ctx, name, request)),

    produce: <T>(name: string, options: ProduceOptions<T>) =>
      mayBeAwaitedLater(produce(run, ctx, name, options)) as Promise<Produced & { value: T }>,

    async advice(query) {
      const { memory } = run.options;
      return memory
        ? ctx.step('(advice)', async () => ({ query, ...(await adviceFrom(memory, query, run.journal.state)) }))
        : NO_ADVICE;
    },

    map: (name, items, work, options) => mayBeAwaitedLater(map(ctx, name, items, work, options)),
  };
  return ctx;
}

/** Prevents an unhandled rejection when work is started now, fails, and is only awaited after an approval. */
function mayBeAwaitedLater<T>(work: Promise<T>): Promise<T> {
  work.catch(ignore);
  return work;
}

function ignore(): void {}

async function map<Item, T>(
  ctx: WorkflowContext,
  name: string,
  items: readonly Item[],
  work: (item: Item, ctx: WorkflowContext, index: number) => T | Promise<T>,
  options: MapOptions<Item> = {},
): Promise<T[]> {
  expectKeys('ctx.map', options, 'concurrency key');
  const { concurrency, key } = options;
  expectOption(Array.isArray(items), 'items', 'an array', items);
  const batch = ctx.child(name, { concurrency });
  return Promise.all(
    items.map(async (item, index) =>
      work(item, key ? batch.child(key(item, index)) : batch.child(String(index), { input: item }), index),
    ),
  );
}
