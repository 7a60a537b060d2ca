import { inspect } from 'node:util';
import { invalid } from './errors.js';
import { suggestion } from './text.js';

/** Unless `ok`, throws an error that names the option, what was expected and what was received. */
export function expectOption(ok: unknown, option: string, expected: string, got: unknown): asserts ok {
  if (!ok) throw invalid(`\`${option}\` must be ${expected}, but got ${show(got)}.`);
}

export function expectName(option: string, value: unknown): asserts value is string {
  expectOption(typeof value === 'string' && value.trim() !== '', option, 'a non-empty string', value);
}

/** Accepts an option that was left out. */
export function expectCount(option: string, value: number | undefined, least = 1): void {
  const ok = value === undefined || ((Number.isInteger(value) || value === Infinity) && value >= least);
  expectOption(ok, option, `a whole number, ${least} or more`, value);
}

/** The limit for a wait that is kept in the store rather than in a timer. */
export const LONGEST_WAIT_MS = 100 * 365 * 86_400_000;

/** Accepts an option that was left out. */
export function expectWait(option: string, ms: number | undefined): void {
  const ok = ms === undefined || (typeof ms === 'number' && ms >= 0 && ms <= LONGEST_WAIT_MS);
  expectOption(ok, option, 'a number of milliseconds, up to 100 years', ms);
}

/** The longest delay that `setTimeout` supports. Node fires a longer timer immediately. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Accepts an option that was left out. */
export function expectDuration(option: string, value: number | undefined, least = 1): void {
  const ok = value === undefined || (typeof value === 'number' && value >= least && value <= LONGEST_TIMER_MS);
  expectOption(ok, option, `a number of milliseconds from ${least} to ${LONGEST_TIMER_MS}`, value);
}

export function expectDistinct(what: string, names: readonly string[]): void {
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw invalid(`Two ${what} are named "${repeated}". Give each its own name.`);
}

/**
 * Refuses an unknown option, since a misspelt one would silently leave a check or a limit out. `known` lists the names,
 * separated by spaces. `renamed` has the new name of each option that is gone.
 */
export function expectKeys(what: string, options: unknown, known: string, renamed: Record<string, string> = {}): void {
  expectOption(typeof options === 'object' && options !== null, 'options', `an object, for ${what}`, options);
  const names = known.split(' ');
  const unknown = Object.keys(options).find((key) => !names.includes(key));
  if (unknown === undefined) return;
  const hint = Object.hasOwn(renamed, unknown) ? ` It is now "${renamed[unknown]}".` : suggestion(unknown, names);
  throw invalid(`${what} has no option "${unknown}".${hint}`);
}

function show(value: unknown): string {
  return inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity });
}
