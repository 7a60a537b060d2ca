import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';

export function printMachine() {
  console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model.trim()}\n`);
}

export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
}

/** The median of each measurement. They take turns, so that a busy machine slows them all alike. */
export async function medians(rounds, measurements) {
  const samples = measurements.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measurements.entries()) samples[index].push(await measure());
  }
  return samples.map(median);
}

let scratchRoot;

export function scratch() {
  if (!scratchRoot) {
    scratchRoot = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
    process.on('exit', () => rmSync(scratchRoot, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratchRoot, 'work-'));
}

export function dataFolder(what) {
  if (process.argv[2]) return process.argv[2];
  console.error(`Give the folder that holds ${what}. The top of the script describes it.`);
  process.exit(64);
}

export const percent = (part, whole) => `${part}/${whole} (${((100 * part) / whole).toFixed(1)}%)`;

/** As many at once as a worker of ours has in hand. */
export async function inFours(count, work) {
  let next = 0;
  await Promise.all(
    Array.from({ length: 4 }, async () => {
      while (next < count) await work(next++);
    }),
  );
}
