import { addUsage, NO_USAGE, type UsageTotals } from '../core/usage.js';
import type { Store } from '../store/store.js';
import type { WorkflowContext } from '../workflow/context.js';
import { isWithin } from '../workflow/history.js';
import { Runs } from '../workflow/runs.js';

/** What the steps of one scope have used, by the journal. */
export async function usageWithin(
  store: Store,
  { runId, path }: Pick<WorkflowContext, 'runId' | 'path'>,
): Promise<UsageTotals> {
  let totals = NO_USAGE;
  for (const event of await new Runs(store).events(runId)) {
    if (!('path' in event) || (path && !isWithin(event.path, path))) continue;
    if (event.type === 'step-started') totals = addUsage(totals, { calls: event.calls });
    if ('usage' in event && event.usage) totals = addUsage(totals, event.usage);
  }
  return totals;
}

/** As the metrics files have it. A cost that nobody reported is left out, since it is not known to be 0. */
export function usageRecord({ calls, inputTokens, outputTokens, cost }: UsageTotals) {
  return { calls, input_tokens: inputTokens, output_tokens: outputTokens, cost: cost || undefined };
}
