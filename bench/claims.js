// What a claim costs as the board grows: node bench/claims.js
import { join } from 'node:path';
import { TaskBoard } from '../dist/index.js';
import { openSqliteStore } from '../dist/sqlite.js';
import { medians, printMachine, scratch, time } from './support.js';

const SIZES = [10_000, 100_000];
const BATCH = 100;
const boards = [];
for (const size of SIZES) {
  const board = new TaskBoard({
    store: await openSqliteStore(join(scratch(), 'state.db')),
    types: { chore: { assignee: 'anyone' } },
  });
  for (let count = 0; count < size; count++) await board.create({ type: 'chore', priority: 1 + (count % 10) });
  boards.push(board);
}
const claimBatch = (board) => async () => {
  const ms = await time(async () => {
    for (let count = 0; count < BATCH; count++) await board.claim();
  });
  return ms / BATCH;
};
const [small, large] = await medians(15, boards.map(claimBatch));
printMachine();
console.log(
  `A claim: ${small.toFixed(3)} ms among 10,000 tasks, ${large.toFixed(3)} ms among 100,000 (${(large / small).toFixed(2)} times).`,
);
