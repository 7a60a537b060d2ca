import { Approvals, InMemoryStore, LlmError } from 'countersign';
import { expect, test } from 'vitest';
import { filesFor, planAgent } from '../fixtures/plan-agent.js';
import { git } from '../support/git.js';
import { agentFlags, checklistOf, deliveryOf, projectWith, QUICK } from '../support/plans.js';
import { cli, read, write } from '../support/system.js';

const QUESTIONS = [
  { question: 'Upper case?', assumption: 'Lower case.', items: ['add-a'] },
  { question: 'In which language?', assumption: 'English.', items: [] },
];
const asks = ({ purpose }) => (purpose === 'questions' ? { questions: QUESTIONS } : undefined);
const promptOf = (calls, wanted, of) => calls.findLast(({ purpose, name }) => purpose === wanted && name === of).prompt;

test('no work starts until the first questions are settled, and every call then gets the answers', async () => {
  const { start, delivery, calls } = deliveryOf(projectWith(['a', 'b']), asks);
  const approvals = new Approvals(delivery.store);
  const { id, waiting } = await start();
  expect(waiting.map(({ message }) => message)).toEqual([
    'Upper case? Unless you say otherwise: Lower case.',
    'In which language? Unless you say otherwise: English.',
  ]);
  await approvals.decide(waiting[0].approvalId, { decision: 'revise', reviewer: 'owner', notes: 'Shout it.' });
  expect([(await delivery.resume(id)).waiting.length, calls.length]).toEqual([1, 1]);
  await approvals.decide(waiting[1].approvalId, { decision: 'approved', reviewer: 'owner' });

  const { output } = await delivery.resume(id);
  expect(output.questions).toMatchObject([
    { items: ['Add `a()`'], answer: 'Shout it.', by: 'owner' },
    { items: [], answer: 'English.', by: 'owner' },
  ]);
  for (const purpose of ['implement', 'hidden-tests', 'review'])
    expect(promptOf(calls, purpose, 'b')).toMatch(/Upper case\?\nAnswer: Shout it\.[\s\S]*Answer: English/);
  expect(output.pullRequest.body).not.toContain('Needs a decision');
});

test('--assume goes on from the questions that wait, keeps an answer that was given, and has the rest confirmed in the pull request', async () => {
  const dir = projectWith(['a', 'b']);
  const flags = agentFlags(
    `({ purpose }) => purpose === 'questions' ? ${JSON.stringify({ questions: QUESTIONS })} : undefined`,
  );
  const command = [
    'deliver',
    'PLAN.md',
    '--no-prove',
    '--skip-hidden-tests',
    '--skip-summary',
    '--skip-traceability',
    ...flags,
  ];
  const first = await cli(dir, command);
  expect(first).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/assumptions: countersign deliver .* --assume/s),
  });
  const [, id] = /approve (\w+)/.exec(first.stdout);
  await cli(dir, ['approve', id, '--reviewer', 'owner', '--decision', 'revise', '--notes', 'Shout it.', '--no-resume']);

  const { output, usage } = (await cli(dir, [...command, '--assume', '--json'])).json();
  expect([output.status, usage.calls]).toEqual(['passed', 4]);
  const [opening, proof] = output.pullRequest.body.split('<details>');
  expect(opening).toMatch(/Needs a decision\n\n- In which language\? Assumed, and not confirmed: English\.\n\n$/);
  expect(proof).toMatch(/took 5 LLM calls[\s\S]*Upper case\? Answered by owner: Shout it\./);
});

test('to edit the item that a question is about answers it', async () => {
  const dir = projectWith(['a', 'b']);
  const { start, delivery } = deliveryOf(dir, asks);
  const { id, waiting } = await start();
  write(dir, { 'PLAN.md': checklistOf('a', 'b').replace('`a()`', '`a()`, in lower case') });
  expect((await delivery.resume(id)).waiting).toEqual([waiting[1]]);
});

test('a later run tells an author what was decided, what it asked, and what it had written', async () => {
  const dir = projectWith(['a', 'b']);
  const store = new InMemoryStore();
  const first = deliveryOf(
    dir,
    ({ purpose, name, work, write }) => {
      if (purpose !== 'implement') return;
      if (name === 'a') return work({ decisions: [{ what: 'Amounts are whole cents.', why: 'No rounding.' }] });
      write({ 'half.txt': 'begun' });
      return { status: 'blocked', summary: 'Should b (a) refuse, or (b) split?' };
    },
    { store },
  );
  const waiting = await first.start(QUICK);
  expect(waiting.output.pullRequest).toMatchObject({
    isDraft: true,
    body: expect.stringMatching(/Needs a decision[^<]*\(b\) split/),
  });

  const found = [];
  const second = deliveryOf(
    dir,
    ({ purpose, dir }) => void (purpose === 'implement' && found.push(read(dir, 'half.txt'))),
    { store },
  );
  const { output } = await second.start({ ...QUICK, notes: 'Option b.' });
  expect([output.status, found, (await second.delivery.get(waiting.id)).status]).toEqual([
    'passed',
    ['begun'],
    'cancelled',
  ]);
  expect(promptOf(second.calls, 'implement', 'b')).toMatch(/\(b\) split\?\nAnswer: Option b\.[\s\S]*whole cents/);
  expect(output.pullRequest.body).toContain("split? Answered by the run's notes: Option b.");
  expect(git(dir, 'for-each-ref', 'refs/countersign/shelved')).toBe('');
});

test('a failed item starts again from its edits on the new tip, and its hidden tests are told nothing of them', async () => {
  const dir = projectWith(['a', 'b'], { 'WORDS.txt': 'old\n' });
  let isRetry = false;
  const { start, calls } = deliveryOf(
    dir,
    ({ purpose, name, write, dir }) => {
      if (purpose === 'implement' && !isRetry) write({ 'WORDS.txt': `${name}\n` });
      if (name !== 'a' || !['implement', 'fix'].includes(purpose)) return;
      if (!isRetry) write(filesFor('a', { body: "'nearly'" }));
      else if (purpose === 'implement') write({ 'src/a.js': read(dir, 'src/a.js').replace('nearly', 'a') });
      else write({ 'WORDS.txt': 'a\nb\n' });
      return {};
    },
    { maxAttempts: 2 },
  );
  expect((await start(QUICK)).output.items.map(({ status }) => status)).toEqual(['failed', 'landed']);
  isRetry = true;
  const { output } = await start();
  expect(output.items[0]).toMatchObject({ status: 'landed', falseClaims: 2, usage: { calls: 7 } });
  expect(output.items[0].caught.map(({ rule }) => rule)).toEqual(['test-failed', 'conflict-marker']);
  expect(promptOf(calls, 'implement', 'a')).toMatch(
    /landed since, in: WORDS\.txt[\s\S]*why the last try did not land[\s\S]*a works/,
  );
  expect(promptOf(calls, 'hidden-tests', 'a')).not.toMatch(/nearly|a works/);
});

test('of two agents one writes and the other checks, each takes over at a limit, and with none left the run waits for the first reset', async () => {
  const log = [];
  const limits = { 'first implement b': 60_000, 'second implement c': 30_000 };
  const agent = (who) =>
    planAgent(({ purpose, name = '', write }) => {
      const call = `${who} ${purpose} ${name}`;
      log.push(call);
      if (!limits[call]) return;
      write({ [`${who}.txt`]: 'begun' });
      throw new LlmError(`The ${who} is spent.`, { kind: 'quota', retryAfterMs: limits[call] });
    });
  const dir = projectWith(['a', 'b', 'c']);
  const { start, delivery } = deliveryOf(dir, undefined, { llm: [agent('first'), agent('second')] });
  const { id, waiting } = await start({ skip: ['questions', 'traceability'] });
  expect(log.join()).toBe(
    'first implement a,second hidden-tests a,second review a,first implement b,second implement b,second hidden-tests b,second review b,second implement c',
  );
  expect(waiting).toMatchObject([
    { reason: 'quota', message: 'No agent is left. The first is spent. The second is spent.' },
  ]);
  expect(Date.parse(waiting[0].resumeAt) - Date.now()).toBeLessThanOrEqual(30_000);
  expect(git(dir, 'show', 'work:first.txt')).toBe('begun');

  limits['second implement c'] = 0;
  const { output } = await delivery.resume(id);
  expect(log.slice(8, 11)).toEqual(['second implement c', 'first hidden-tests c', 'first review c']);
  expect(output.items.map(({ unverified }) => unverified.some((line) => line.includes('one agent both')))).toEqual([
    false,
    true,
    false,
  ]);
});

test('approve resumes a run with the configuration that it started with', async () => {
  const dir = projectWith(['a', 'b']);
  const script = `({ purpose }) => (purpose === 'questions' ? { questions: ${JSON.stringify([QUESTIONS[1]])} } : undefined)`;
  const flags = ['--no-prove', '--skip-hidden-tests', '--skip-traceability', '--skip-summary', ...agentFlags(script)];
  expect((await cli(dir, ['deliver', 'PLAN.md', ...flags])).code).toBe(3);
  const [{ id }] = (await cli(dir, ['approvals', '--json'])).json();
  // Only the configuration has the agent.
  expect(await cli(dir, ['approve', id, '--reviewer', 'owner'])).toMatchObject({ code: 0 });
});
