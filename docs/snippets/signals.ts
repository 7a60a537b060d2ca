import type { Runs, WorkflowContext } from 'countersign';
import { z } from 'zod';

declare const ctx: WorkflowContext;
declare const runs: Runs;
declare const runId: string;
// ---cut---
// In the workflow:
const payment = await ctx.waitFor('payment', { schema: z.object({ amount: z.number() }), timeoutMs: 86_400_000 });
console.log(payment.amount);

// In any process, such as a webhook's:
await runs.send(runId, 'payment', { amount: 40 });
