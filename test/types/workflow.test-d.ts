import {
  CountersignError,
  InMemoryStore,
  type Logger,
  prefixStore,
  type RunEvent,
  type Store,
  Workflow,
} from 'countersign';
import { createDashboard } from 'countersign/dashboard';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const store = prefixStore(new InMemoryStore(), 'north');
expectTypeOf(store).toEqualTypeOf<Store>();
expectTypeOf(console).toExtend<Logger>();

const price = new Workflow({
  name: 'price',
  store,
  input: z.object({ item: z.string(), count: z.number().default(1) }),
  run: async (_, { count }) => count * 2,
});

const order = new Workflow({
  name: 'order',
  store,
  version: 2,
  input: z.object({ title: z.string() }),
  migrate: (run) => ({ input: { title: String(run.input) } }),
  logger: ({ code, runId }) => expectTypeOf(runId).toEqualTypeOf<string | undefined>() && code === 'memory-failed',
  async run(ctx, input) {
    expectTypeOf(input).toEqualTypeOf<{ title: string }>();
    expectTypeOf(await ctx.step('a', async () => [1])).toEqualTypeOf<number[]>();
    expectTypeOf(await ctx.checkpoint('b', (inside) => inside.step('c', () => 'c'))).toEqualTypeOf<string>();
    expectTypeOf(await ctx.map('d', [1], (item) => item > 0)).toEqualTypeOf<boolean[]>();
    expectTypeOf(await ctx.waitFor('e')).toBeUnknown();
    expectTypeOf(await ctx.waitFor('f', { schema: z.coerce.date() })).toEqualTypeOf<Date>();
    const rated = await ctx.produce('g', { author: () => ({ risk: 1 }), schema: z.object({ risk: z.number() }) });
    expectTypeOf(rated.value).toEqualTypeOf<{ risk: number }>();
    // @ts-expect-error Text has no value.
    (await ctx.produce('h', { author: () => 'text' })).value;
    // @ts-expect-error A run cannot change its tenant.
    ctx.metadata.tenant = 'south';
    // @ts-expect-error The child's schema wants an item.
    await ctx.invoke('i', price, { count: 1 });
    return ctx.invoke('j', price, { item: 'tea' });
  },
});

const run = await order.start({ title: 'Tea' });
if (run.status === 'completed') expectTypeOf(run.output).toEqualTypeOf<number>();
if (run.status === 'failed') expectTypeOf(run.error.message).toBeString();
for (const wait of run.waiting) if (wait.reason === 'signal') expectTypeOf(wait.name).toBeString();
// @ts-expect-error The title is required.
await order.start({});

for await (const event of order.runs.watch(run.id, { after: 3 })) expectTypeOf(event).toEqualTypeOf<RunEvent>();
order.on('child-ended', ({ childId }) => expectTypeOf(childId).toBeString());
await order.work({ workflows: [price], tenants: () => [order, price] });

new Workflow({
  name: 'wrong',
  store,
  version: 2,
  input: z.object({ title: z.string() }),
  // @ts-expect-error A migration gives the new version's input.
  migrate: () => ({ input: { title: 1 } }),
  run: async () => {},
});

// @ts-expect-error There is no such code.
new CountersignError('forbidden', '');
createDashboard({ store: async (request) => prefixStore(store, request.url), reviewer: () => undefined });
