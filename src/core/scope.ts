import { randomUUID } from 'node:crypto';
import { announced, currentRun } from './announce.js';
import { sharedByCopies } from './copies.js';
import type { Decision, Question } from './decision.js';
import type { Check } from './gate.js';
import { runAttempts, type StepFunction, type StepOptions } from './step.js';

/** The events that gates, agents and other primitives emit as they work. */
export type ScopeEvent = ({ type: 'gate-checked' } & Check) | { type: 'progress'; message: string; data?: unknown };

/** What a checkpoint's result depends on. */
export interface CheckpointOptions<T = unknown> {
  /** As JSON. When it changes, the work is done again. */
  input?: unknown;
  /** @internal Validates a stored result. If it returns false, the result is treated as if the input had changed. */
  accepts?(result: T): boolean;
  /** @internal The version of what made a result. When it changes while the run waits for a person, the work is done again. */
  version?(result: T): string | undefined;
}

/**
 * The interface through which gates and agents take steps and ask people. Inside a {@link Workflow} it is journalled.
 * Without a scope, steps run directly and there is nobody to ask.
 */
export interface Scope {
  /** Where this scope is in the run, such as `prd.md/2/panel`. Empty at the top. */
  readonly path: string;
  /** Aborts when the run is cancelled, fails or is interrupted. */
  readonly signal: AbortSignal;
  /** Runs `work` once, and returns its stored result on every replay. Steps are leaves: they cannot hold steps. */
  step<T>(name: string, work: StepFunction<T>, options?: StepOptions): Promise<T>;
  /** Like a step, but `work` may take steps and ask questions of its own. Once finished, it is never entered again. */
  checkpoint<T>(name: string, work: (scope: Scope) => T | Promise<T>, options?: CheckpointOptions<T>): Promise<T>;
  /** A namespace for steps. When `input` changes, everything inside runs again. */
  child(name: string, options?: { input?: unknown }): Scope;
  /** Waits for a person. Resolves to `undefined` when there is nobody to ask. */
  ask(name: string, question: Question): Promise<Decision | undefined>;
  /**
   * Records a list that must not change during the run, such as its gates. A replay with a different list stops with an
   * error.
   */
  pin(name: string, items: readonly string[]): Promise<void>;
  /** Reports an event once, however often the run is replayed. */
  emit(event: ScopeEvent): void;
}

/** A slash in a name is escaped, so that different nestings never share a path. */
export function joinPath(parent: string, name: string): string {
  const segment = name.replaceAll('%', '%25').replaceAll('/', '%2F');
  return parent ? `${parent}/${segment}` : segment;
}

/** The scope of a primitive that is used on its own. */
export function passThrough(signal: AbortSignal = new AbortController().signal, path = ''): Scope {
  const child = (name: string) => passThrough(signal, joinPath(path, name));
  return {
    path,
    signal,
    child,
    async step(name, work, options = {}) {
      // A model call counts against the run that it is made in, although nothing journals it.
      const meter = options.calls ? currentRun.getStore()?.meter : undefined;
      const spend = meter ? await meter(options.calls ?? 0) : () => {};
      return announced(
        runAttempts(joinPath(path, name), work, options, { signal, idempotencyKey: randomUUID(), spend }),
      );
    },
    checkpoint: async (name, work) => work(child(name)),
    ask: async () => undefined,
    pin: async () => {},
    emit() {},
  };
}

/** Wraps a scope to override some of its methods, in all nested scopes too. */
export function overriding<S extends Scope>(scope: S, replace: (scope: S) => Partial<Scope>): S {
  return {
    ...scope,
    child: (name, options) => overriding(scope.child(name, options) as S, replace),
    checkpoint: (name, work, options) =>
      scope.checkpoint(name, (inside) => work(overriding(inside as S, replace)), options),
    ...replace(scope),
  };
}

/** Wraps a scope so that `prepare` runs before each step's work. A replayed step skips it. */
export function beforeEachStep<S extends Scope>(scope: S, prepare: (signal: AbortSignal) => Promise<unknown>): S {
  return overriding(scope, ({ step }) => ({
    step: (name, work, options) => step(name, (context) => prepare(context.signal).then(() => work(context)), options),
  }));
}

const origins = sharedByCopies('origins', () => new WeakMap<object, string>());

/** Notes which part of the journal caused `error`. If the error fails the run, resuming does that part again. */
export function raisedAt<E>(path: string, error: E): E {
  if (typeof error === 'object' && error !== null) origins.set(error, path);
  return error;
}

/** The journal paths that {@link raisedAt} recorded for `error`, even when user code has wrapped it. */
export function originsOf(error: unknown, depth = 0): string[] {
  if (!(error instanceof Error) || depth > 16) return [];
  const own = origins.get(error);
  if (own !== undefined) return [own];
  const causes: unknown[] = error instanceof AggregateError ? error.errors : [error.cause];
  return causes.flatMap((cause) => originsOf(cause, depth + 1));
}
