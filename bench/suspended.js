// What suspended runs hold in their process: node --expose-gc bench/suspended.js
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Workflow } from '../dist/index.js';
import { openSqliteStore } from '../dist/sqlite.js';
import { printMachine, scratch } from './support.js';

const workflow = new Workflow({
  name: 'bench',
  store: await openSqliteStore(join(scratch(), 'state.db')),
  async run(ctx) {
    await ctx.approval('sign-off', { summary: 'Ready', subject: await ctx.step('draft', () => ctx.runId.repeat(100)) });
  },
});
async function suspend(count) {
  for (let index = 0; index < count; index++)
    if ((await workflow.start()).status !== 'suspended') throw new Error('A run did not suspend.');
  await sleep(50);
  globalThis.gc();
  await new Promise(setImmediate);
  return {
    'heap, KB': Math.round(process.memoryUsage().heapUsed / 1024),
    'timers and handles': process.getActiveResourcesInfo().filter((kind) => kind !== 'Immediate').length,
  };
}
const table = { 'before any run': await suspend(0) };
for (const total of ['10,000', '20,000', '30,000']) table[`after ${total}`] = await suspend(10_000);
printMachine();
console.table(table);
