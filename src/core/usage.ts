import { plural } from './text.js';

/** What one LLM call used. */
export interface Usage {
  /** With every adapter, this includes cached tokens. */
  inputTokens?: number;
  outputTokens?: number;
  /** In the currency of the prices that the client was given. Absent when the price is unknown. */
  cost?: number;
}

/** What many calls used. */
export interface UsageTotals extends Required<Usage> {
  calls: number;
}

export const NO_USAGE: UsageTotals = Object.freeze({ calls: 0, inputTokens: 0, outputTokens: 0, cost: 0 });

export function addUsage(totals: UsageTotals, more: Partial<UsageTotals>): UsageTotals {
  return {
    calls: totals.calls + (more.calls ?? 0),
    inputTokens: totals.inputTokens + (more.inputTokens ?? 0),
    outputTokens: totals.outputTokens + (more.outputTokens ?? 0),
    cost: totals.cost + (more.cost ?? 0),
  };
}

/** Omits tokens and cost when they are 0, since that may only mean that they were not reported. */
export function describeUsage({ calls, inputTokens, outputTokens, cost }: UsageTotals): string {
  const tokens = inputTokens + outputTokens;
  const spent = [plural(calls, 'LLM call'), tokens > 0 && `${tokens} tokens`, cost > 0 && `cost ${cost.toFixed(4)}`];
  return spent.filter(Boolean).join(', ');
}
