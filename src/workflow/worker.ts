import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { expectCount, expectKeys, expectOption } from '../core/options.js';
import { openFormat } from '../store/format.js';
import { Dispatcher } from './dispatcher.js';
import type { WorkerOptions } from './options.js';
import { placeOf } from './prefix-store.js';
import { expectDistinctVersions } from './versions.js';
import type { AnyWorkflow } from './workflow.js';

export async function work(first: AnyWorkflow, options: WorkerOptions): Promise<void> {
  expectKeys('work', options, 'concurrency signal workflows tenants onRun onError');
  const { concurrency = 4, workflows = [], tenants, onRun, onError } = options;
  expectCount('concurrency', concurrency);
  const isList = Array.isArray(workflows) && workflows.every((each) => typeof each?.resume === 'function');
  expectOption(isList, 'workflows', 'a list of workflows', workflows);
  expectOption(tenants === undefined || typeof tenants === 'function', 'tenants', 'a function', tenants);
  const all = [...new Set([first, ...workflows])];
  expectDistinctVersions(all);
  // Fail at once on a store of the wrong format, since retrying cannot fix it.
  await pLimit(8).map(all, ({ store }) => openFormat(store));

  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const settings = { signal, slots: pLimit(concurrency), tenants, onRun, onError };
  const queues = byQueue(all).flatMap((workflows) => {
    const [{ name, store }] = workflows;
    const { base } = placeOf(store);
    // A prefixed store may have tenants nested inside it, as well as beside it in its base store.
    return [{ name, base, workflows }, ...(tenants && store !== base ? [{ name, base: store, workflows: [] }] : [])];
  });
  await Promise.all(queues.map((queue) => new Dispatcher(queue, settings).run()));
}

/** Groups workflows by name and base store, so that one poll covers all the versions and tenants of a workflow. */
export function byQueue(workflows: readonly AnyWorkflow[]): [AnyWorkflow, ...AnyWorkflow[]][] {
  const groups: [AnyWorkflow, ...AnyWorkflow[]][] = [];
  for (const each of workflows) {
    const group = groups.find(
      ([{ name, store }]) => name === each.name && placeOf(store).base === placeOf(each.store).base,
    );
    if (group) group.push(each);
    else groups.push([each]);
  }
  return groups;
}
