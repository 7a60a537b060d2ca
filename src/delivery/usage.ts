import { addUsage, NO_USAGE, type UsageTotals } from '../core/usage.js';
import type { Store } from '../store/store.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { RunEvent } from '../workflow/events.js';
import { isWithin } from '../workflow/history.js';
import { Runs } from '../workflow/runs.js';

/** The usage of one scope's steps, according to the journal. */
export async function usageWithin(
  store: Store,
  { runId, path }: Pick<WorkflowContext, 'runId' | 'path'>,
): Promise<UsageTotals> {
  return usageOf(
    (await new Runs(store).events(runId)).filter((event) => 'path' in event && (!path || isWithin(event.path, path))),
  );
}

export function usageOf(events: readonly RunEvent[], totals = NO_USAGE): UsageTotals {
  return events.reduce((sum, event) => {
    if (event.type === 'step-started') return addUsage(sum, { calls: event.calls });
    return 'usage' in event && event.usage ? addUsage(sum, event.usage) : sum;
  }, totals);
}

/** Usage in the metrics files' format. A cost that nobody reported is left out, since it is not known to be 0. */
export function usageRecord({ calls, inputTokens, outputTokens, cost }: UsageTotals) {
  return { calls, input_tokens: inputTokens, output_tokens: outputTokens, cost: cost || undefined };
}
