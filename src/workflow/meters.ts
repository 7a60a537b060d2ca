import { announced, type Meter } from '../core/announce.js';
import { CountersignError } from '../core/errors.js';
import type { Usage } from '../core/usage.js';
import type { Execution } from './execution.js';

/** Counts a model call that is made with no scope and in no step. Nothing journals it, so each replay pays for it again. */
export function meterOutsideSteps(run: Execution): Meter {
  return async (calls) => {
    if (!run.options.lease) return run.endRehearsal();
    const message = run.spending.reserve(calls);
    if (message) {
      run.guard.cutOff();
      return run.park({ reason: 'budget', path: run.activity.checkpoint ?? '', message });
    }
    await announced(run.spending.save());
    let used: Usage | undefined;
    return (usage) => {
      used = run.spending.spend(used, usage, true);
    };
  };
}

/** Counts what one step spends: the usage that it reports itself, and the model calls made in it without a scope. */
export class StepMeter {
  usage: Usage | undefined;
  /**
   * Why the budget refused one of those model calls. The step then reruns under a higher budget, even if it caught the
   * error.
   */
  shortfall: string | undefined;
  #unused: number;

  /** `calls` is how many the step has reserved. */
  constructor(
    private readonly run: Execution,
    private readonly calls: number,
  ) {
    this.#unused = calls;
  }

  readonly spend = (spent: Usage, isCall = this.calls > 0): void => {
    this.usage = this.run.spending.spend(this.usage, spent, isCall);
  };

  readonly meter: Meter = async (calls) => {
    const more = calls - this.#unused;
    this.#unused = Math.max(0, -more);
    if (more > 0) {
      this.shortfall ??= this.run.spending.reserve(more);
      if (this.shortfall) throw new CountersignError('limit-exceeded', this.shortfall);
      await this.run.spending.save();
    }
    return (spent) => this.spend(spent, true);
  };
}
