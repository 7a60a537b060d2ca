// What a panel adds to its slowest reviewer, and how policies score on recorded judges: node bench/panel.js [DATA]
// DATA/judges/verdicts.csv has LLMBar's verdicts: the better output, 1 or 2, under `truth`, and each judge's pick under
// `JUDGE/Vanilla:ab`. Weights are learned on the even rows, and scored on the odd ones.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, ConsensusPolicy, ReviewPanel } from '../dist/index.js';
import { ScriptedLlm, votes } from '../dist/testing.js';
import { medians, percent, printMachine, time } from './support.js';

printMachine();
const delays = { a: 100, b: 200, c: 300, d: 400, e: 500 };
const llm = new ScriptedLlm(
  Object.fromEntries(Object.entries(delays).map(([name, ms]) => [name, () => sleep(ms, votes.approve())])),
);
const panel = new ReviewPanel({ reviewers: Object.keys(delays).map((name) => ({ agent: new Agent({ name, llm }) })) });
const artifact = { name: 'prd.md', content: 'The system exports a report.\n'.repeat(1000) };
const rounds = 5;
const [ms] = await medians(rounds, [() => time(() => panel.check(artifact))]);
console.log(
  `Five agreeing scripted reviewers: ${llm.requests.length / rounds} calls, ${(ms / delays.e).toFixed(3)} times the slowest one's time.`,
);

if (process.argv[2]) {
  const [header, ...rows] = readFileSync(join(process.argv[2], 'judges/verdicts.csv'), 'utf8')
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));
  const judges = ['GPT-4', 'ChatGPT', 'LLaMA2', 'PaLM2', 'Falcon'];
  // Each judge picked the better of two outputs. Picking the first counts as approving it.
  const rulings = rows.map((row) => ({
    acceptable: row[header.indexOf('truth')] === '1',
    ballots: judges.map((reviewer) => ({
      reviewer,
      vote: { 1: 'approve', 2: 'reject' }[row[header.indexOf(`${reviewer}/Vanilla:ab`)]] ?? 'abstain',
    })),
  }));
  const weights = ConsensusPolicy.learnWeights(rulings.filter((_, index) => index % 2 === 0));
  const held = rulings.filter((_, index) => index % 2 === 1);
  const score = (policy) =>
    percent(
      held.filter(({ ballots, acceptable }) => policy(ballots) === (acceptable ? 'proceed' : 'return')).length,
      held.length,
    );
  const alone = (judge) =>
    ConsensusPolicy.weighted(Object.fromEntries(judges.map((name) => [name, Number(name === judge)])));
  console.log('Learned on the even rows:', weights);
  console.table({
    'learned weights': score(ConsensusPolicy.weighted(weights)),
    'equal weights': score(ConsensusPolicy.weighted({})),
    ...Object.fromEntries(judges.map((judge) => [`${judge} alone`, score(alone(judge))])),
  });
}
