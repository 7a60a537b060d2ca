import { Approvals, InMemoryStore, LlmError } from 'countersign';
import { expect, test } from 'vitest';
import { asRewording } from '../../src/delivery/record/digest.js';
import { filesFor } from '../fixtures/plan-agent.js';
import { commitAll, git, repository, sh } from '../support/git.js';
import { checklistOf, deliveryOf, PROJECT, projectWith, QUICK, subjectsOn } from '../support/plans.js';
import { write } from '../support/system.js';

const authored = (calls) => calls.flatMap(({ purpose, name }) => (purpose === 'implement' ? name : []));
const numbered = (...names) => names.map((name, index) => `- [ ] ${index + 1}. Add \`${name}()\`\n`).join('');
const spent = () => Promise.reject(new LlmError('The limit is reached.', { kind: 'quota' }));

test('a resume follows the plan, and repeats no call for an item that is as it was', async () => {
  const dir = projectWith(['a', 'b', 'c']);
  let isSpent = true;
  const { start, delivery, calls } = deliveryOf(dir, ({ purpose, name }) =>
    isSpent && purpose === 'review' && name === 'b' ? spent() : undefined,
  );
  const { id } = await start(QUICK);
  write(dir, { 'PLAN.md': checklistOf('a', 'b', 'd') });
  isSpent = false;
  const { output } = await delivery.resume(id);
  expect(authored(calls)).toEqual(['a', 'b', 'd']);
  expect(output).toMatchObject({
    status: 'passed',
    items: Array(3).fill({ status: 'landed', checks: expect.arrayContaining(['review passed']) }),
    warnings: [expect.stringContaining('New: "Add `d()`". Gone: "Add `c()`".')],
  });
  expect(git(dir, 'show', 'work:PLAN.md')).toBe(checklistOf('a', 'b', 'd').replaceAll('[ ]', '[x]').trim());
});

test('items that only move keep their work and their answers, and a removed one takes its question with it', async () => {
  const dir = repository(PROJECT);
  write(dir, { 'PLAN.md': numbered('a', 'b', 'c') });
  const { start, delivery, calls } = deliveryOf(dir, ({ purpose, name, prompt }) =>
    purpose === 'implement' && 'bc'.includes(name) && !prompt.includes('The second')
      ? { status: 'blocked', summary: `Which ${name}?` }
      : undefined,
  );
  const { id, waiting } = await start(QUICK);
  const approvals = new Approvals(delivery.store);
  await approvals.decide(waiting[0].approvalId, { decision: 'revise', reviewer: 'owner', notes: 'The second' });
  write(dir, { 'PLAN.md': numbered('b', 'a') });
  const { output } = await delivery.resume(id);
  expect([output.status, authored(calls)]).toEqual(['passed', ['a', 'b', 'c', 'b']]);
  expect(await approvals.list({ status: 'pending' })).toEqual([]);
});

test('a reworded item is delivered again, and its box stays open until it is', async () => {
  const dir = repository(PROJECT);
  const plan = (cap, noun = 'refunds') =>
    write(dir, { 'PLAN.md': `- [ ] Add \`a()\` for the shop's many ${noun}\n  - It is capped at ${cap}\n` });
  const replies = [undefined, { status: 'failed', summary: 'No.' }, {}];
  const { start, calls } = deliveryOf(dir, ({ purpose }) => (purpose === 'implement' ? replies.shift() : undefined));
  plan(100);
  await start(QUICK);
  plan(5);
  await start(QUICK);
  expect(git(dir, 'show', 'work:PLAN.md')).toMatch(/^- \[ \].*\n.*at 5$/);
  expect(calls.at(-1).prompt).toMatch(/capped at 5[\s\S]*as it was worded before[\s\S]*capped at 100/);

  plan(5, 'returns');
  const { output } = await start({ ...QUICK, notes: 'Again' });
  expect(output).toMatchObject({
    status: 'passed',
    warnings: [expect.stringContaining('has changed since it was delivered')],
  });
  expect(git(dir, 'show', 'work:PLAN.md')).toMatch(/^- \[x\].*returns/);
  expect(output.pullRequest.body).toMatch(/1 of 1 item landed[\s\S]*found nothing to change/);
});

test('a landed item that leaves the plan is named, and so is an edit during the run', async () => {
  const dir = projectWith(['a']);
  const { start } = deliveryOf(
    dir,
    ({ purpose }) => void (purpose === 'review' && write(dir, { 'PLAN.md': checklistOf('b') })),
  );
  expect((await start(QUICK)).output.warnings).toEqual([
    expect.stringMatching(/has changed.*run the same command again/),
  ]);
  expect((await start(QUICK)).output.warnings).toEqual([
    expect.stringMatching(/no longer has the item of \w+ \(feat: add `a\(\)`\)/),
  ]);
});

test.each([
  ['a merge', 'git merge -q --no-ff -m Merge work', false],
  [
    'a squash that keeps the messages',
    'git merge -q --squash work && git commit -q --no-edit && git branch -qD work',
    false,
  ],
  [
    'a squash that keeps none',
    'git merge -q --squash work && git commit -qm Words && echo "// more" >> src/a.js && git commit -qam More',
    true,
  ],
  [
    'such a squash, with the branch deleted',
    'git merge -q --squash work && git commit -qm Words && git branch -qD work',
    true,
  ],
])('after %s, an item that cannot be ticked is not delivered again', async (_how, merge, keepsStore) => {
  const dir = projectWith(['a'], { '.gitignore': 'PLAN.md\n' });
  const store = new InMemoryStore();
  await deliveryOf(dir, undefined, { store }).start(QUICK);
  sh(dir, merge);
  write(dir, { 'PLAN.md': checklistOf('a', 'b') });
  const { start, calls } = deliveryOf(dir, undefined, keepsStore ? { store } : {});
  const { output } = await start(QUICK);
  expect([authored(calls), subjectsOn(dir), output.items[0].reason]).toEqual([
    ['b'],
    ['feat: add `b()`'],
    expect.stringContaining('It was merged in'),
  ]);
  expect(output.pullRequest.body).toMatch(/1 of 1 item landed[\s\S]*took 2 LLM calls/);
});

test('merged work that was reverted is delivered again', async () => {
  const dir = repository(PROJECT);
  const { start, calls } = deliveryOf(dir);
  const deliver = async () => (await start({ ...QUICK, task: 'Add `a()`' })).output.status;
  await deliver();
  git(dir, 'merge', '-q', 'work');
  expect(await deliver()).toBe('nothing-to-do');
  git(dir, 'revert', '--no-edit', 'HEAD');
  expect([await deliver(), authored(calls)]).toEqual(['passed', ['a', 'a']]);
});

test('a rebased branch keeps its evidence and is checked again', async () => {
  const dir = projectWith(['a']);
  commitAll(dir);
  const { start } = deliveryOf(dir, ({ purpose, write }) => {
    if (purpose !== 'implement') return;
    write(filesFor('a', { imports: "import { old } from './old.js';\n", body: "old() && 'a'" }));
    return {};
  });
  await start();
  function rebaseOnto(files) {
    write(dir, files);
    commitAll(dir);
    sh(dir, 'git rebase -q main work && git switch -q main');
  }
  rebaseOnto(filesFor('more'));
  const { body } = (await start()).output.pullRequest;
  expect(body).toMatch(new RegExp(`3 tests pass on ${git(dir, 'rev-parse', 'work').slice(0, 10)}[^]*a works`));
  rebaseOnto({ 'src/old.js': null, 'test/old.test.js': null });
  expect((await start()).error.message).toMatch(/have been rewritten.*do not pass/);
});

test('an update costs no call while the merge passes, and otherwise has the agent fix it without losing a test of either side', async () => {
  const dir = projectWith(['a']);
  commitAll(dir);
  const using = (name) =>
    filesFor('a', { imports: `import { ${name} } from './${name}.js';\n`, body: `${name}() && 'a'` });
  const edits = [using('old'), { 'test/a.test.js': '' }, using('renamed')];
  const { start, calls } = deliveryOf(dir, ({ purpose, write }) => {
    if (!['implement', 'fix'].includes(purpose)) return;
    write(edits.shift());
    return {};
  });
  await start();
  async function updateTo(files) {
    write(dir, files);
    commitAll(dir);
    calls.length = 0;
    return (await start({ path: undefined, update: true })).output;
  }
  const clean = await updateTo({ 'PLAN.md': checklistOf('a', 'later') });
  expect([clean.status, calls, git(dir, 'rev-parse', 'work^2')]).toEqual(['passed', [], git(dir, 'rev-parse', 'main')]);
  expect(git(dir, 'show', 'work:PLAN.md')).toContain('- [x] Add `a()`\n- [ ] Add `later()`');

  const fixed = await updateTo({ 'src/old.js': null, 'test/old.test.js': null, ...filesFor('renamed') });
  expect(fixed.update).toMatchObject({ status: 'landed', filesChanged: ['src/a.js'] });
  expect(fixed.update.caught.map(({ rule }) => rule)).toContain('test-removed');
  expect(calls.at(-1).purpose).toBe('review');
  expect(fixed.pullRequest.body).toMatch(/1 of 1 item landed. 2 tests pass[\s\S]*a works/);
  expect(fixed.warnings).toEqual([]);
  expect((await start({ path: undefined, update: true })).output.status).toBe('nothing-to-do');
});

test.each([
  ['`Quad(2)` gives 8', '`Quad(2)` gives 8, and is exported', true],
  ['Send a welcome email to each new member', 'Send a welcom email to each new member', true],
  ['`Askb(2)` gives 24', '`Twelve(2)` gives 24', false],
  ['Add a search page', 'Add a login form', false],
])('"%s" and "%s" are one item: %s', (first, second, expected) => {
  expect(asRewording(first, second) > 0).toBe(expected);
});

test("an open item that leaves the plan leaves the branch's copy too", async () => {
  const dir = projectWith(['a', 'b']);
  const { start } = deliveryOf(dir, ({ purpose, name }) =>
    purpose === 'implement' && name === 'b' ? { status: 'failed', summary: 'No.' } : undefined,
  );
  await start(QUICK);
  write(dir, { 'PLAN.md': checklistOf('a') });
  expect((await start({ ...QUICK, notes: 'Again' })).output.status).toBe('nothing-to-do');
  expect(git(dir, 'show', 'work:PLAN.md')).toBe(checklistOf('a').replace('[ ]', '[x]').trim());
});
