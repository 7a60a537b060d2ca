import { expectOption } from '../core/options.js';
import type { UsageTotals } from '../core/usage.js';

/**
 * Limits on a run's LLM use. A call is reserved before it is sent, so `calls` is exact, and tokens and cost can
 * overshoot only by the calls in flight. `Infinity` lifts a limit.
 */
export interface Budget {
  /** Includes a call that a crash cut off, and each call of a tool. */
  calls?: number;
  /** Input and output together. */
  tokens?: number;
  cost?: number;
}

/** What a run has used, and what its calls left unreported. */
interface Spent {
  id: string;
  parent?: object;
  usage: UsageTotals;
  unmetered: readonly ('tokens' | 'cost')[];
}

const KINDS = ['calls', 'tokens', 'cost'] as const;
/** Stands for Infinity, which JSON cannot carry. */
const UNLIMITED = Number.MAX_SAFE_INTEGER;

export function checkBudget(budget: Budget = {}): Budget {
  const checked: Budget = {};
  for (const [key, limit] of Object.entries(budget)) {
    const kind = KINDS.find((known) => known === key);
    expectOption(kind, 'budget', 'made of calls, tokens and cost', key);
    if (limit === undefined) continue;
    expectOption(typeof limit === 'number' && limit >= 0, `budget.${kind}`, 'a number, 0 or more', limit);
    checked[kind] = Math.min(limit, UNLIMITED);
  }
  return checked;
}

/** Why the run cannot afford `calls` more calls, if it cannot. */
export function shortfall(budget: Budget, { id, parent, usage, unmetered }: Spent, calls: number): string | undefined {
  const spent = { calls: usage.calls, tokens: usage.inputTokens + usage.outputTokens, cost: usage.cost };
  for (const kind of KINDS) {
    const limit = budget[kind] ?? UNLIMITED;
    if (limit === UNLIMITED) continue;
    if (kind === 'calls' ? spent.calls + calls > limit : spent[kind] >= limit) {
      const advice = parent
        ? `This is the child run's own budget. Raise it with runs.retry("${id}", { budget }).`
        : 'Resume with a higher one.';
      return `The ${kind} budget is spent: ${Number(spent[kind].toFixed(6))} of ${limit}. ${advice}`;
    }
    if (kind !== 'calls' && unmetered.includes(kind)) {
      const remedy = kind === 'cost' ? 'Give the client its `pricing`' : 'Use a client that reports usage';
      return `A reply did not report its ${kind}, so that budget cannot be enforced. ${remedy}, or resume with a limit of Infinity.`;
    }
  }
  return undefined;
}

export function costLeft({ cost = UNLIMITED }: Budget, { usage }: Spent): number | undefined {
  return cost === UNLIMITED ? undefined : cost - usage.cost;
}
