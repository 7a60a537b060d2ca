import { Workflow } from '../../dist/index.js';
import { openSqliteStore } from '../../dist/sqlite.js';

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
