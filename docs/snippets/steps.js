import { InMemoryStore, Workflow } from 'countersign';
import { z } from 'zod';

const totals = new Workflow({
  name: 'totals',
  store: new InMemoryStore(),
  input: z.array(z.number()),
  async run(ctx, prices) {
    const taxed = await ctx.map('tax', prices, (price, item) => item.step('quote', () => price * 2));
    return ctx.step('sum', () => taxed.reduce((a, b) => a + b), { retries: 2, timeoutMs: 5000 });
  },
});

const { status, output } = await totals.start([1, 2, 3]);
console.log(status, output); // completed 12
