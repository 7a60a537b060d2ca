import { type ApprovalRequest, readRequest } from '../approval/request.js';
import { fingerprint } from '../core/hash.js';
import { type CheckpointOptions, joinPath } from '../core/scope.js';
import { workflowChanged } from './change-guard.js';
import { type Answers, DecidedWork, isAnswered } from './decided-work.js';
import type { Execution } from './execution.js';
import { hasResult, isWithin, type Outcome, scopesAbove } from './history.js';
import type { Place } from './place.js';

/** Handles differences between the code and the journal: keeps the stored work, redoes it, or refuses to resume. */
export class Changes {
  readonly #run: Execution;
  readonly #decided: DecidedWork;
  /** The checks in progress of whether work may be redone. */
  readonly #looks = new Set<Promise<unknown>>();

  constructor(run: Execution) {
    this.#run = run;
    this.#decided = new DecidedWork(run.options.store, run.history);
  }

  get #areAccepted(): boolean {
    return this.#run.options.acceptChanges;
  }

  /** What the journal holds for a place, unless it is out of date. */
  recall({ path, input }: Place, options: CheckpointOptions = {}): Outcome | undefined {
    const { accepts, version } = options;
    const { history, guard, replay } = this.#run;
    const outcome = history.outcomes.get(path);
    if (!outcome) return undefined;
    if (outcome.input !== input) this.#redo(outcome, 'has other input');
    else if (hasResult(outcome) && accepts?.(outcome.result) === false) this.#redo(outcome, 'does not fit its schema');
    else if (this.#isOfOtherGate(outcome, version)) this.#checkAgain(outcome);
    else return outcome;
    guard.inputChanged(path);
    replay.expectGaps();
    return undefined;
  }

  /** A promise to await before starting new work, since a check in progress may still refuse the resume. */
  get pending(): Promise<unknown> | undefined {
    return this.#looks.size > 0 ? Promise.all(this.#looks) : undefined;
  }

  /** Records a list that must not change during the run, and refuses the resume if it has changed. */
  async pin(path: string, items: readonly string[], what: string): Promise<void> {
    const { history, journal } = this.#run;
    const before = history.pins.get(path)?.items;
    if (before && fingerprint(before) === fingerprint(items)) return;
    if (before && !this.#areAccepted && !history.isMigrating)
      return this.#run.refuse(
        workflowChanged(`${what} were ${JSON.stringify(before)}, and are now ${JSON.stringify(items)}.`),
      );
    journal.note({ type: 'list-pinned', path, items: [...items] });
  }

  /** The task text to use: the journalled one if people have decided on work made from it, otherwise `task`. */
  async task(path: string, task: string): Promise<string> {
    const before = this.#run.history.pins.get(path);
    const [earlier = task] = before?.items ?? [];
    if (before && (earlier === task || (await this.#isDecidedOn(before.seq)))) return earlier;
    this.#run.journal.note({ type: 'list-pinned', path, items: [task] });
    return task;
  }

  /**
   * The request id to use when the code's question differs from the one asked earlier at that path. An unanswered
   * request is replaced, and a rejection stands. Any other answer was to different content, so it is not reused.
   */
  requestId({ id, path }: ApprovalRequest & { path: string }): string | Promise<string> {
    const { history, activity, options } = this.#run;
    const earlier = history.requests.get(path);
    if (!earlier || earlier.approvalId === id || this.#areAccepted) return id;
    const settle = (answers: Answers | undefined) => {
      const isOutdated = history.isOutdated(earlier.seq);
      const isUnheard = earlier.kind === 'sign-off' && history.asking.has(earlier.approvalId);
      if (answers?.decision?.decision === 'rejected' && (isUnheard || !isOutdated)) return earlier.approvalId;
      if (isOutdated || !isAnswered(answers)) return id;
      return this.#run.refuse(
        workflowChanged(`"${path}" was answered, but its summary or its subject has since changed.`),
      );
    };
    // Settle a journalled decision synchronously: awaiting the store would lose its place in the replay order.
    const decided = history.decisions.get(earlier.approvalId);
    return decided
      ? settle(decided)
      : activity
          .busy(() => readRequest(options.store, earlier.approvalId))
          .then((stored) => settle(stored?.value.request));
  }

  async #isDecidedOn(seq: number): Promise<boolean> {
    return !this.#areAccepted && this.#run.activity.busy(() => this.#decided.covers(seq));
  }

  #redo(outcome: Outcome, why: string): void {
    const { history } = this.#run;
    const { path, seq } = (outcome.type === 'child-ended' && history.children.get(outcome.childId)) || outcome;
    const look = async () => {
      if (!(await this.#isDecidedOn(seq))) return history.outdate(seq);
      void this.#run.refuse(
        workflowChanged(`"${path}" ${why}, and doing it again would discard work that was decided on.`),
      );
    };
    const looking: Promise<unknown> = look()
      .catch((error) => void this.#run.refuse(error))
      .finally(() => this.#looks.delete(looking));
    this.#looks.add(looking);
  }

  #isOfOtherGate(outcome: Outcome, version: CheckpointOptions['version']): boolean {
    if (outcome.type !== 'checkpoint-completed' || outcome.version === undefined) return false;
    if (outcome.version === version?.(outcome.result) || !this.#decided.isAwaitedAfter(outcome.seq)) return false;
    // Skip the recheck if the work was rejected, sent back or has a later round, since this draft will not be used.
    const { history, options } = this.#run;
    const [loop = '', round = ''] = ['', ...scopesAbove(outcome.path)].slice(-2);
    const isInLoop = (path: string) => !loop || isWithin(path, loop);
    const next = joinPath(loop, String(Number(round.split('/').at(-1)) + 1));
    return !options.turnedDown.some(isInLoop) && history.within(next).length === 0;
  }

  #checkAgain({ path, seq }: Outcome): void {
    if (!this.#areAccepted && !this.#run.history.isMigrating && this.#decided.isSignedOffAfter(seq))
      return void this.#run.refuse(
        workflowChanged(`The gate "${path}" has other settings than when its work was signed off.`),
      );
    this.#run.history.clear(path);
    this.#run.journal.note({ type: 'steps-cleared', path });
  }
}
