import { messageOf } from './errors.js';
import { warn } from './warn.js';

/** Calls code that only observes. Whether it throws or rejects, that is a warning and no more. */
export function observe(what: string, call: () => unknown): void {
  const report = (error: unknown) => warn('listener-failed', `${what} threw: ${messageOf(error)}`);
  try {
    Promise.resolve(call()).catch(report);
  } catch (error) {
    report(error);
  }
}
