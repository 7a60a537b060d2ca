import { AsyncLocalStorage } from 'node:async_hooks';
import { sharedByCopies } from './copies.js';
import { expectOption } from './options.js';

/** What a {@link Warning} is about, for programs to branch on. */
export type WarningCode =
  | 'listener-failed'
  | 'notification-failed'
  | 'memory-failed'
  | 'signal-refused'
  | 'step-after-suspension'
  | 'resume-failed'
  | 'version-unknown'
  | 'store-unreadable'
  | 'relay-failed'
  | 'decision-not-taken'
  | 'work-saved'
  | 'work-on-branch';

/** A problem that did not make anything fail. */
export interface Warning {
  code: WarningCode;
  message: string;
  /** The workflow and the run in which the warning arose, if any. */
  workflow?: string | undefined;
  runId?: string | undefined;
}

/** Receives warnings in place of `process.emitWarning`: a function, or an object such as `console` or a pino logger. */
export type Logger = ((warning: Warning) => unknown) | { warn(warning: Warning): unknown };

type Origin = Pick<Warning, 'workflow' | 'runId'>;

/** Entered only when there is a logger, since each active AsyncLocalStorage slows every promise. */
const current = sharedByCopies('logger', () => new AsyncLocalStorage<Origin & { logger: Logger }>());

export function checkLogger(logger: Logger | undefined): void {
  const isValid = logger === undefined || typeof logger === 'function' || typeof logger?.warn === 'function';
  expectOption(isValid, 'logger', 'a function, or an object with a `warn` method', logger);
}

/** Sends the warnings of `work`, and of everything it starts, to the `given` logger, or else to the enclosing one. */
export function logging<T>(given: Logger | undefined, origin: Origin, work: () => T): T {
  const logger = given ?? current.getStore()?.logger;
  return logger ? current.run({ logger, ...origin }, work) : work();
}

export function warn(code: WarningCode, message: string, about: Origin = {}): void {
  const { logger, ...origin } = current.getStore() ?? {};
  const emit = () => process.emitWarning(message, { type: 'CountersignWarning', code });
  const warning = { code, message, ...origin, ...about };
  // A logger that fails must neither lose the warning nor fail the work.
  if (logger) new Promise((resolve) => resolve('warn' in logger ? logger.warn(warning) : logger(warning))).catch(emit);
  else emit();
}
