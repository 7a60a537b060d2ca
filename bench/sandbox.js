// What the sandbox adds to a command: node bench/sandbox.js
import { Checkout, ToolingGate } from '../dist/index.js';
import { createRepository } from '../examples/repository.js';
import { median, printMachine, scratch } from './support.js';

const { dir } = createRepository({ 'a.txt': '' }, scratch());
const commands = Array.from({ length: 101 }, (_, n) => ({ kind: 'build', command: `true ${n}` }));

/** The gate times each command from outside its sandbox. */
async function timesOf(sandbox) {
  const checkout = await Checkout.open(dir, { sandbox });
  const verdict = await checkout.withTree('HEAD', (where) => new ToolingGate({ commands }).check(where));
  const [first, ...rest] = verdict.commands.map(({ durationMs }) => durationMs);
  return { 'ms, the first': first, 'ms, each later one': median(rest) };
}

printMachine();
const rows = { 'no sandbox': await timesOf(false), 'the default': await timesOf({}) };
process.env.COUNTERSIGN_SANDBOX = 'bubblewrap';
console.table({ ...rows, bubblewrap: await timesOf({}).catch(({ message }) => ({ message })) });
