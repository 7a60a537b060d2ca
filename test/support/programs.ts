import { readFile } from 'node:fs/promises';
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';

const TEXT = z.string();

/** Mulberry32, with the helpers that the simulation needs. */
export function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  function next() {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }
  const below = (count) => Math.floor(next() * count);
  const pick = (items) => items[below(items.length)];
  const pause = () =>
    pick([() => {}, () => {}, immediate, () => sleep(below(4)), () => readFile(import.meta.filename)])();
  return { below, pick, pause, chance: (share) => next() < share };
}

/** A workflow as a tree. An `outage` fails the run once, so it stands only where nothing would catch or outrun it. */
export function generate({ below, pick, chance }) {
  let count = 0;
  function node(depth, where) {
    const id = `n${count++}`;
    const leaves = ['step', 'step', 'step', 'approval', 'approval', 'sleep', 'signal'];
    if (where.isCaught) leaves.push('fail', 'throw');
    if (where.isExposed) leaves.push('outage');
    const branching = ['sequence', 'sequence', 'all', 'race', 'race', 'map', 'checkpoint', 'child', 'catch', 'finally'];
    const kind = pick(depth === 0 || (depth < 4 && chance(0.3)) ? leaves : branching);
    const some = (inner) => Array.from({ length: 2 + below(2) }, () => node(depth - 1, { ...where, ...inner }));
    const one = (inner) => node(depth - 1, { ...where, ...inner });
    const children = {
      sequence: some,
      all: some,
      map: some,
      race: () => some({ isExposed: false, isCaught: false }),
      checkpoint: () => [one()],
      child: () => [one()],
      catch: () => [one({ isExposed: false, isCaught: true }), one()],
      finally: () => [one(), one({ isCleanup: true })],
    }[kind]?.();
    // A throw is not journalled, so an await in front of one would let the clock decide which error comes first.
    const awaitsFirst = !children && kind !== 'throw' && chance(0.25);
    return {
      id,
      kind,
      children,
      awaitsFirst,
      isCleanup: where.isCleanup,
      ms: below(12),
      timesOut: chance(0.4),
      limit: pick([1, 2, undefined]),
    };
  }
  return node(4, { isExposed: true });
}

export const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];

/** `world` does the work of steps, has the deployed wording and the children's workflow, and is told what each node gave. */
export async function interpret(node, ctx, world) {
  const { id, kind, children } = node;
  const run = (child, scope = ctx) => interpret(child, scope, world);
  const step = () => ctx.step(id, () => world.work(node));
  if (node.awaitsFirst) await world.pause();
  const value = await {
    step,
    fail: step,
    outage: step,
    throw: () => ctx.checkpoint(id, () => Promise.reject(new Error('Always'))),
    sleep: () => ctx.sleep(id, node.ms).then(() => id),
    approval: () => ctx.ask(id, { summary: id + world.wording }).then(({ notes }) => notes),
    signal: () =>
      ctx
        .waitFor(id, { schema: TEXT, timeoutMs: node.timesOut ? node.ms : undefined })
        .catch((error) => (error.code === 'timeout' ? 'late' : Promise.reject(error))),
    child: () => ctx.invoke(id, world.child, children[0].id),
    async sequence() {
      const values = [];
      for (const child of children) values.push(await run(child));
      return values;
    },
    all: () => Promise.all(children.map((child) => run(child))),
    map: () =>
      ctx.map(id, children, (child, scope) => run(child, scope), { key: (child) => child.id, concurrency: node.limit }),
    race: () => Promise.race(children.map(async (child, index) => [index, await run(child)])),
    checkpoint: () => ctx.checkpoint(id, (scope) => run(children[0], scope)),
    catch: () =>
      run(children[0]).then(
        (value) => [0, value],
        async () => [1, await run(children[1])],
      ),
    async finally() {
      try {
        return await run(children[0]);
      } finally {
        await run(children[1]);
      }
    },
  }[kind]();
  world.observe(id, value);
  return value;
}

const mustFail = ({ kind, children }) =>
  kind === 'fail' ||
  kind === 'throw' ||
  (kind === 'catch' ? children.every(mustFail) : (children ?? []).some(mustFail));

/** Whether a run that nothing interrupts could give `value`. `answers` holds the notes of each decision. */
export function isPossible(node, value, answers) {
  const { id, kind, children } = node;
  const fits = (index, part) => isPossible(children[index], part, answers);
  if (mustFail(node)) return false;
  if (kind === 'approval') return value === answers.get(id) && value !== undefined;
  if (kind === 'signal' && value === 'late') return node.timesOut;
  if (!children) return value === id;
  if (['checkpoint', 'child', 'finally'].includes(kind)) return fits(0, value);
  if (kind === 'race') return fits(value[0], value[1]);
  if (kind === 'catch') return value[0] === Number(mustFail(children[0])) && fits(value[0], value[1]);
  return value.length === children.length && value.every((part, index) => fits(index, part));
}

export const outline = ({ id, kind, children, awaitsFirst }) =>
  `${awaitsFirst ? '~' : ''}${kind}:${id}${children ? `(${children.map(outline).join(' ')})` : ''}`;
