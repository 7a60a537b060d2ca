import { CountersignError } from '../core/errors.js';
import type { Activity } from './activity.js';
import { isWithin } from './history.js';

/**
 * Detects that the code no longer asks a question that the run was waiting on. New work is held back until the replay
 * has reached each such question again, so that work which needed an approval never runs without it.
 */
export class ChangeGuard {
  readonly #activity: Activity;
  readonly #awaited: Set<string>;
  #held: { path: string; wake: () => void }[] = [];
  /** Top-level scopes in which an input changed. New work in them is expected, so it is not held back. */
  readonly #redone = new Set<string>();

  #isCutOff = false;

  constructor(activity: Activity, awaited: Iterable<string>) {
    this.#activity = activity;
    this.#awaited = new Set(awaited);
  }

  get isSatisfied(): boolean {
    return this.#awaited.size === 0;
  }

  awaits(path: string): boolean {
    return this.#awaited.has(path);
  }

  /** A promise to wait for, if work at `path` may not start yet. */
  hold(path: string): Promise<void> | undefined {
    if (this.isSatisfied || this.#redone.has(topOf(path))) return undefined;
    return this.#activity.park<void>((wake) => this.#held.push({ path, wake }));
  }

  reached(path: string): void {
    if (!this.#awaited.delete(path) || !this.isSatisfied) return;
    for (const { wake } of this.#held.splice(0)) wake();
  }

  /** Stops expecting the questions in `scope` to be asked again. */
  excuse(scope: string): void {
    for (const awaited of this.#awaited) if (isWithin(awaited, scope)) this.reached(awaited);
  }

  inputChanged(path: string): void {
    this.#redone.add(topOf(path));
    this.excuse(topOf(path));
  }

  /** Records that the budget stopped the replay, so an unreached question does not mean that the code changed. */
  cutOff(): void {
    this.#isCutOff = true;
  }

  /**
   * The error for a question that was never reached. Call it when the run can go no further. There is no error while
   * redone work is waiting, since that work may still reach the question.
   */
  verdict(isWaiting: boolean): CountersignError | undefined {
    const [missing] = this.#awaited;
    const [held] = this.#held;
    if (missing === undefined || (isWaiting && (this.#isCutOff || (!held && this.#redone.size > 0)))) return undefined;
    const instead = held ? `comes to "${held.path}"` : isWaiting ? 'waits' : 'ends';
    return workflowChanged(
      `It was waiting for a decision at "${missing}", or was rejected there, and the code now ${instead} without asking for it.`,
    );
  }
}

const REMEDY = 'Restore the code, or resume with `acceptChanges` (--accept-changes) if the change is meant.';

export function workflowChanged(detail: string, remedy = REMEDY): CountersignError {
  return new CountersignError('workflow-changed', `The workflow has changed since this run began. ${detail} ${remedy}`);
}

function topOf(path: string): string {
  return path.split('/', 1)[0] ?? path;
}
