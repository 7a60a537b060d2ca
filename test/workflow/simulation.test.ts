import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Approvals, CountersignError, InMemoryStore, Runs, Workflow } from 'countersign';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { announced } from '../../src/core/announce.js';
import { keys } from '../../src/workflow/keys.js';
import { hasEnded } from '../../src/workflow/run.js';
import { generate, interpret, isPossible, nodesOf, outline, randomOf } from '../support/programs.js';

/** `CASES=10000` makes it long, and `SEED` is the first seed. */
const { CASES = 150, SEED = 1 } = process.env;
const REWORDED = '?';
const HANG_MS = 20_000;
const nameOf = (path) => path.split('/').at(-1);

/** One process's view of the store: slow at random, and gone for good at one commit, just before or just after it. */
function mortal(store, random, commitsLeft) {
  async function call(method, argument) {
    if (random.chance(0.2)) await random.pause();
    const isFatal = method === 'commit' && commitsLeft-- === 0;
    if (isFatal && random.chance(0.5)) await store.commit(argument);
    if (commitsLeft < 0) throw new CountersignError('store', 'Crashed');
    return store[method](argument);
  }
  return Object.fromEntries(['get', 'list', 'commit'].map((method) => [method, (argument) => call(method, argument)]));
}

async function simulate(seed, totals) {
  const random = randomOf(seed);
  const program = generate(random);
  const nodes = new Map(nodesOf(program).map((node) => [node.id, node]));
  const store = new InMemoryStore();
  const [approvals, runs] = [new Approvals(store), new Runs(store)];
  const [faults, seen, answers] = [[], new Map(), new Map()];
  let isDown = true;
  let hasFailed = false;
  let hasDeployed = false;
  let version = 1;

  const world = {
    pause: () => announced(Promise.resolve(random.pause())),
    async work({ id, kind }) {
      await random.pause();
      if (kind === 'fail') throw new Error('Always');
      if (kind === 'outage' && isDown) throw new Error('Outage');
      return id;
    },
    observe(id, value) {
      // Cleanup is done again after a failure, and its races may then end otherwise.
      if (hasFailed && nodes.get(id).isCleanup) return;
      if (seen.has(id) && !isDeepStrictEqual(seen.get(id), value))
        faults.push(`${id} changed from ${JSON.stringify(seen.get(id))} to ${JSON.stringify(value)}`);
      seen.set(id, structuredClone(value));
    },
  };
  async function decideSome(share) {
    for (const { id, path, summary } of await approvals.list({ status: 'pending' })) {
      const notes = `note ${random.below(1e6)}`;
      if (!random.chance(share) || summary.endsWith(REWORDED)) continue;
      const decided = await approvals.decide(id, { decision: 'approved', reviewer: 'owner', notes }).catch(() => {});
      if (decided && answers.has(nameOf(path))) faults.push(`${path} was decided twice`);
      if (decided) answers.set(nameOf(path), notes);
    }
    // Values come early, twice, before one that fits and after it.
    for (const { id: runId } of await runs.list())
      for (const { id, kind } of nodes.values())
        if (kind === 'signal' && random.chance(share / 2))
          for (const value of random.pick([[id], [id, id], [1, id], [id, 'second']])) await runs.send(runId, id, value);
  }
  /** Each version has one more step in front. A bad deploy either rewords the questions or cannot migrate, and is rolled back. */
  function workflowOn(own, badDeploy) {
    const deployed = { ...world, wording: badDeploy === 'reworded' ? REWORDED : '' };
    const common = { store: own, logger: () => {} };
    deployed.child = new Workflow({ ...common, name: 'c', run: (ctx, id) => interpret(nodes.get(id), ctx, deployed) });
    const steps = version;
    return new Workflow({
      ...common,
      name: 'w',
      ...(badDeploy === 'unknown' ? { version: 'unknown' } : { version, migrate: () => ({}) }),
      run: async (ctx) => {
        const added = Array.from({ length: steps - 1 }, (_, index) => ctx.step(`added ${index}`, () => index));
        const [output] = await Promise.all([interpret(program, ctx, deployed), ...added]);
        return output;
      },
    });
  }
  /** Whether a worker would find the run if something that it waits for has come. */
  async function isWokenIfDue(run) {
    const isSent = (wait) =>
      store.get(keys.signal(wait.runId ?? 'r', wait.name)).then((inbox) => inbox?.value.includes(`"${wait.name}"`));
    const hasCome = await Promise.all(
      run.waiting.map(async (wait) =>
        wait.reason === 'signal'
          ? isSent(wait)
          : wait.reason === 'approval' && (await approvals.get(wait.approvalId)).decision,
      ),
    );
    return !hasCome.some(Boolean) || (await store.list({ prefix: 'ready/w/r', limit: 1 })).length > 0;
  }

  let run = await workflowOn(store).create(undefined, { id: 'r' });
  for (let round = 0; run.status !== 'completed' && faults.length === 0; round++) {
    if (round > 400) faults.push(`it is still ${run.status}`);
    const fate = random.pick(['crash', 'interrupt', 'plain', 'plain']);
    const signal = fate === 'interrupt' ? AbortSignal.timeout(random.below(8)) : undefined;
    const deploy =
      round > 0 && round < 12 && random.chance(0.25) ? random.pick(['version', 'reworded', 'unknown']) : undefined;
    if (deploy === 'version') version++;
    if (deploy) totals.deployed++;
    hasDeployed ||= deploy === 'reworded' || deploy === 'version';
    const workflow = workflowOn(mortal(store, random, fate === 'crash' ? random.below(8) : Infinity), deploy);
    const resuming = workflow.resume('r', { signal }).then(
      () => true,
      (error) => {
        if (error.code === 'workflow-changed' && deploy && deploy !== 'version') return ++totals.refused > 0;
        return error.message !== 'Crashed' && !faults.push(error.message);
      },
    );
    const hung = sleep(HANG_MS, undefined, { ref: false }).then(() => 'hung');
    const [isWhole] = await Promise.all([
      Promise.race([resuming, hung]),
      sleep(random.below(4)).then(() => decideSome(0.15)),
    ]);
    if (isWhole === 'hung') faults.push('it hangs');
    // In place of waiting for the dead process's lease to run out.
    if (fate === 'crash')
      await store.commit(
        (await store.list({ prefix: 'lease/', limit: 1000 })).map(({ key }) => ({ type: 'put', key, value: 'null' })),
      );
    const before = run;
    run = await runs.get('r');
    totals[isWhole ? run.status : 'crashed']++;

    if (run.status === 'failed') {
      if (run.error.message !== 'Outage') faults.push(run.error.message);
      if (hasFailed && before.status === 'failed' && fate === 'plain' && (deploy ?? 'version') === 'version')
        faults.push('one resume did not repair the failure');
      [hasFailed, isDown] = [true, false];
    }
    if (run.status === 'suspended' && run.waiting.length === 0) faults.push('it waits for nothing');
    await decideSome(0.4);
    if (!(await isWokenIfDue(run))) faults.push('nothing wakes it');
    if (run.waiting.some(({ resumeAt }) => resumeAt)) await sleep(random.below(6));
  }
  if (run.status === 'completed' && !isPossible(program, run.output, answers)) faults.push('its output is impossible');
  const all = await runs.list();
  const journals = await Promise.all(all.map(({ id }) => runs.events(id)));
  for (const journal of journals) faults.push(...judgeJournal(journal, nodes, hasFailed || hasDeployed));
  const events = journals.flat();
  totals.children += all.length - 1;
  totals.signals += events.filter(({ type }) => type === 'signal-received').length;
  if (run.status === 'completed') {
    if (all.some(({ status }) => !hasEnded(status))) faults.push('a child has outlived it');
    for (const prefix of ['ready/', 'timers/', 'approvals/pending/'])
      for (const { key } of await store.list({ prefix, limit: 1 })) faults.push(`${key} is left`);
  }
  // Real timing plays a part, so a seed may not fail twice.
  if (faults.length > 0)
    console.log(
      `Seed ${seed}: ${outline(program)}\n${events.map(({ type, path = '' }) => `${type} ${path}`).join(', ')}`,
    );
  return faults;
}

/** After a retry or a deploy, a question may rightly be withdrawn, and a replay may do without a part of the journal. */
function judgeJournal(events, nodes, hasChanged) {
  const faults = [];
  const finished = new Set();
  for (const [index, { type, path, hasGaps }] of events.entries()) {
    const isCleanup = nodes.get(nameOf(path ?? ''))?.isCleanup;
    if (type === 'step-completed') finished.add(path);
    if (type === 'steps-cleared')
      for (const each of finished) if (isCleanup && `${each}/`.startsWith(`${path}/`)) finished.delete(each);
    if (type === 'step-started' && finished.has(path)) faults.push(`${path} ran again`);
    if (hasGaps && !hasChanged) faults.push('a replay lost its way');
    if (type === 'approval-withdrawn') {
      const cause = events.slice(index).find((event) => event.type !== 'approval-withdrawn');
      const isSealed = cause.type === 'checkpoint-completed' && path.startsWith(`${cause.path}/`);
      if (!isSealed && !hasChanged && !/^run-(?:completed|failed)$/.test(cause.type))
        faults.push(`${path} was withdrawn`);
    }
  }
  return faults;
}

test(
  'under any timing, suspensions, crashes and deploys, a run gives what an uninterrupted one could',
  async () => {
    const totals = {
      completed: 0,
      suspended: 0,
      failed: 0,
      crashed: 0,
      running: 0,
      pending: 0,
      deployed: 0,
      refused: 0,
      children: 0,
      signals: 0,
    };
    const seeds = Array.from({ length: Number(CASES) }, (_, index) => Number(SEED) + index);
    const faults = await pLimit(8).map(seeds, async (seed) =>
      (await simulate(seed, totals)).slice(0, 2).map((fault) => `Seed ${seed}: ${fault}`),
    );
    if (process.env.CASES) console.log(totals);
    expect(faults.flat()).toEqual([]);
    for (const kind of ['suspended', 'failed', 'crashed', 'deployed', 'refused', 'children', 'signals'])
      expect(totals[kind]).toBeGreaterThan(seeds.length / 10);
  },
  120_000 + CASES * 1000,
);
