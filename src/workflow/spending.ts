import { expectOption } from '../core/options.js';
import { addUsage, type Usage } from '../core/usage.js';
import { type Budget, costLeft, shortfall } from './budget.js';
import type { Journal } from './journal.js';

/** Counts what a run's model calls use, against its own budget and those of its ancestors. */
export class Spending {
  private readonly chain: { journal: Journal; budget: Budget }[];

  constructor(
    journal: Journal,
    budget: Budget,
    private readonly parent: Spending | undefined,
  ) {
    this.chain = [{ journal, budget }, ...(parent?.chain ?? [])];
  }

  get costLeft(): number | undefined {
    const limits = this.chain.flatMap(({ budget, journal }) => costLeft(budget, journal.state) ?? []);
    return limits.length > 0 ? Math.min(...limits) : undefined;
  }

  /** Counts calls that are about to be made, or says why they cannot be afforded. */
  reserve(calls: number): string | undefined {
    const [why] = this.chain.flatMap(({ budget, journal }) => shortfall(budget, journal.state, calls) ?? []);
    if (why) return why;
    for (const { journal } of this.chain) journal.update({ usage: addUsage(journal.state.usage, { calls }) });
    return undefined;
  }

  /** Adds to the totals. It returns the sum with `before`, which is what the same step or call had spent. */
  spend(before: Usage | undefined, spent: Usage, isCall: boolean): Usage {
    const after = { ...before };
    for (const key of ['inputTokens', 'outputTokens', 'cost'] as const) {
      const amount = spent[key];
      if (amount === undefined) continue;
      expectOption(Number.isFinite(amount) && amount >= 0, `usage.${key}`, 'a number, 0 or more', amount);
      after[key] = (after[key] ?? 0) + amount;
    }
    for (const { journal } of this.chain) {
      const unmetered = new Set(journal.state.unmetered);
      if (isCall && after.cost === undefined) unmetered.add('cost');
      if (isCall && (after.inputTokens ?? after.outputTokens) === undefined) unmetered.add('tokens');
      journal.update({ usage: addUsage(journal.state.usage, { ...spent, calls: 0 }), unmetered: [...unmetered] });
    }
    void this.parent?.save();
    return after;
  }

  /** Stores the totals of this run and its ancestors now, for when no upcoming event would store them. */
  save(): Promise<unknown> {
    return Promise.all(this.chain.map(({ journal }) => journal.flush()));
  }

  saveAbove(): Promise<unknown> | undefined {
    return this.parent?.save();
  }
}
