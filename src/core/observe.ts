import { messageOf } from './errors.js';
import { warn } from './warn.js';

/** Calls a listener. If it throws or rejects, the error is only reported as a warning. */
export function observe(what: string, call: () => unknown): void {
  const report = (error: unknown) => warn('listener-failed', `${what} threw: ${messageOf(error)}`);
  try {
    Promise.resolve(call()).catch(report);
  } catch (error) {
    report(error);
  }
}
