import { type Store, Workflow, type WorkflowContext } from 'countersign';

declare const store: Store;
declare const run: (ctx: WorkflowContext, order: { items: unknown[] }) => Promise<void>;
// ---cut---
export const order = new Workflow({
  name: 'order',
  version: 2,
  store,
  run,
  migrate: (old, results) =>
    old.version === 1 ? { input: { items: [old.input] }, results: { price: Number(results.price) * 100 } } : undefined,
});
