import { InMemoryStore } from 'countersign';
import { createDashboard } from 'countersign/dashboard';
import { expect, test } from 'vitest';
import { commonEndings } from '../../src/store/words.js';
import { contents, setUp } from '../support/workflows.js';

const rowsAt = async (store, path) => {
  const response = await createDashboard({ store, reviewer: () => 'owner' })(new Request(`http://app.test${path}`));
  return Array.from((await response.text()).matchAll(/class="title"[^>]*>([^<]*)/g), ([, title]) => title);
};

test('the endings that several prefixes share are all found, in order, from any point', async () => {
  const store = new InMemoryStore();
  const ending = (n) => String(n).padStart(4, '0');
  const multiples = (step) => Array.from({ length: Math.floor(1000 / step) }, (_, index) => ending((index + 1) * step));
  for (const step of [1, 2, 3, 499])
    await store.commit(multiples(step).map((each) => ({ type: 'put', key: `${step}/${each}`, value: '1' })));
  async function common(steps, after = undefined) {
    const found = [];
    for await (const each of commonEndings(
      store,
      steps.map((step) => `${step}/`),
      after,
    ))
      found.push(each);
    return found;
  }
  expect(await common([2])).toEqual(multiples(2));
  expect(await common([1, 3, 2], '0006')).toEqual(multiples(6).slice(1));
  expect([await common([2, 499]), await common([3, 499]), await common([1, 7])]).toEqual([['0998'], [], []]);
});

test('a search reads no more of a large queue than of a small one', async () => {
  async function recordsRead(count) {
    const { store, workflow } = setUp((ctx, n) => ctx.approval('go', { summary: `Invoice ${n}` }));
    for (let n = 0; n < count; n++) await workflow.start(n);
    let read = 0;
    const counting = {
      get: (key) => store.get(key),
      commit: (writes) => store.commit(writes),
      async list(query) {
        const page = await store.list(query);
        read += page.length;
        return page;
      },
    };
    expect(await rowsAt(counting, `/?q=invoice+${count / 2}`)).toEqual([`Invoice ${count / 2}`]);
    return read;
  }
  expect(await recordsRead(900)).toBeLessThanOrEqual(await recordsRead(300));
});

test('the runs and requests of a store of format 2 can be searched, and its failed deliveries are under Failed', async () => {
  const { store, workflow, answer } = setUp((ctx, name) => ctx.approval('go', { summary: `Pay ${name}` }));
  await workflow.start('Acme');
  await answer('approved', { notes: 'On time' });
  await workflow.start('Bolt');
  const output = { status: 'failed', branch: 'b', items: [], warnings: [] };
  await setUp(() => output, { store, name: 'deliver' }).workflow.start({ path: 'PLAN.md' }, { affinity: 'here' });
  const old = new InMemoryStore();
  const kept = (await contents(store)).filter(({ key }) => !/^words\/|waiting-for/.test(key));
  await old.commit(kept.map(({ key, value }) => ({ type: 'put', key, value: key === 'format' ? '2' : value })));
  const paths = [
    '/?q=bolt',
    '/?status=decided&q=time',
    '/runs?q=acme',
    '/runs?status=suspended&for=approval',
    '/runs?status=failed',
    '/runs?status=completed',
  ];
  const found = [];
  for (const path of paths) found.push(await rowsAt(old, path));
  expect(found).toEqual([['Pay Bolt'], ['Pay Acme'], ['test'], ['test'], ['Deliver PLAN.md'], ['test']]);
});
