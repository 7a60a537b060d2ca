import { CountersignError } from '../core/errors.js';
import type { Activity } from './activity.js';
import { isWithin } from './history.js';

/**
 * Notices that the code no longer asks a question that the run was waiting on. New work is held back until the replay
 * has come to each such question again, so that nothing which stood behind an approval runs without it.
 */
export class ChangeGuard {
  readonly #activity: Activity;
  readonly #awaited: Set<string>;
  #held: { path: string; wake: () => void }[] = [];
  /** Top-level scopes in which an input changed. What happens in them afterwards is new for a good reason. */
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

  /** The questions in this scope may rightly not be asked again. */
  excuse(scope: string): void {
    for (const awaited of this.#awaited) if (isWithin(awaited, scope)) this.reached(awaited);
  }

  inputChanged(path: string): void {
    this.#redone.add(topOf(path));
    this.excuse(topOf(path));
  }

  /** The budget has stopped the replay itself, which says nothing about the code. */
  cutOff(): void {
    this.#isCutOff = true;
  }

  /** Call when the run can go no further. Work that is being done again, and now waits, may yet lead to its questions. */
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
