import { Approvals, Workflow } from '../../dist/index.js';
import { openSqliteStore } from '../../dist/sqlite.js';
import { inFours } from '../support.js';

/** Each form takes a file, a number of steps and their work, and gives `run`, which alone is timed, and `close`. */
export const forms = {
  async step(file, count, work) {
    const store = await openSqliteStore(file);
    const workflow = new Workflow({
      name: 'bench',
      store,
      async run(ctx) {
        for (let index = 0; index < count; index++) await ctx.step(`step ${index}`, () => work(index));
      },
    });
    return { run: () => workflow.start(), close: () => store.close() };
  },
  /** Here `count` is of runs. Each waits for an approval, and takes one step after it. */
  async approvals(file, count, work) {
    const store = await openSqliteStore(file);
    const workflow = new Workflow({
      name: 'bench',
      store,
      async run(ctx, index) {
        await ctx.approval('sign-off', { summary: 'Ready' });
        return ctx.step('ship', () => work(index));
      },
    });
    async function workUntilAll(status) {
      const stop = new AbortController();
      let left = count;
      await workflow.work({
        signal: stop.signal,
        onRun: (run) => run.status === status && --left === 0 && stop.abort(),
      });
    }
    async function run() {
      const approvals = new Approvals(store);
      await inFours(count, (index) => workflow.create(index));
      await workUntilAll('suspended');
      const pending = await approvals.list({ status: 'pending' });
      await inFours(count, (index) => approvals.decide(pending[index].id, { decision: 'approved', reviewer: 'owner' }));
      await workUntilAll('completed');
    }
    return { run, close: () => store.close() };
  },
  /** The floor: one insert for each step, with the same settings. */
  async insert(file, count, work) {
    const db = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(file);
    db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE steps (result TEXT)');
    const insert = db.prepare('INSERT INTO steps VALUES (?)');
    async function run() {
      for (let index = 0; index < count; index++) insert.run(JSON.stringify(await work(index)));
    }
    return { run, close: () => db.close() };
  },
};
