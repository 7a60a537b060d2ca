import { expect, test } from 'vitest';
import { filesFor } from '../fixtures/plan-agent.js';
import { git, repository, sh } from '../support/git.js';
import {
  agentFlags,
  checklistOf,
  deliveryOf,
  PROJECT,
  projectWith,
  subjectsOn,
  worktreesOf,
} from '../support/plans.js';
import { cli, read, write } from '../support/system.js';

const sourceOf = (items, more = {}) => ({ source: { load: () => ({ name: 'Sprint', items, ...more }), tick() {} } });
const ticket = (id, name, more = {}) => ({
  id,
  title: `Add \`${name}()\``,
  criteria: [`\`${name}()\` works`],
  ...more,
});

test('an item that fails is shelved, holds up only what needs it, and the pull request says so', async () => {
  const dir = repository(PROJECT);
  const items = [
    ticket('PROJ-1', 'bad'),
    ticket('PROJ/2', 'after', { needs: ['PROJ-1'] }),
    ticket('PROJ-3', 'free', { title: 'Add `free()` <img src=x> for @someone, fixes #1' }),
    ticket('PROJ-4', 'later', { status: 'deferred' }),
    ticket('PROJ-5', 'last', { needs: ['PROJ-4'] }),
  ];
  const breakIt = ({ purpose, name, write }) => {
    if (name !== 'bad' || !['implement', 'fix'].includes(purpose)) return;
    write(filesFor('bad', { body: `'${Math.random()}'` }));
    return {};
  };
  const { start, calls } = deliveryOf(dir, breakIt, sourceOf(items));
  const { output } = await start();

  expect(output).toMatchObject({
    status: 'failed',
    items: [
      {
        status: 'failed',
        falseClaims: 3,
        reason: expect.stringContaining('bad works'),
        usage: { calls: 3, cost: 0.75 },
      },
      { status: 'blocked', reason: 'It needs item PROJ-1, which has not landed.' },
      { status: 'landed', proofs: [{ tests: ['test/free.test.js › free works'] }], usage: { calls: 4 } },
      { status: 'skipped' },
      { status: 'blocked' },
    ],
  });
  expect(new Set(calls.flatMap(({ names }) => names))).toEqual(new Set(['bad', 'free']));
  expect(git(dir, 'show', `${output.items[0].shelved}:src/bad.js`)).toContain('function bad');
  const body = read(output.pullRequest.file);
  expect(body).toMatch(
    /1 of 4 items landed[\s\S]*Not in this branch: PROJ-1[\s\S]*8 LLM calls, 880 tokens, cost 2\.0000[\s\S]*deferred[\s\S]*free works[\s\S]*Not verified[\s\S]*No mutant/,
  );
  expect(body).toContain('| `free()` works |');
  expect(body).not.toMatch(/[^\\]<img|@someone|#1/);
  expect(worktreesOf(dir)).toEqual([]);
});

test('the same command delivers what is left, and the pull request covers both runs', async () => {
  const dir = projectWith(['a', 'b']);
  const stuck = agentFlags(
    "({ name, prompt }) => name === 'b' && !prompt.includes('Use B') && { status: 'blocked', summary: 'Which b?' } || undefined",
  );
  const command = ['deliver', 'PLAN.md', '--no-prove', ...stuck];
  const first = await cli(dir, command);
  expect(first).toMatchObject({ code: 3, stdout: expect.stringMatching(/✓ Add `a\(\)`. Landed[\s\S]*Which b\?/) });
  expect(first.stdout).toMatch(/countersign approve \w+ .*--notes/);

  write(dir, { 'PLAN.md': checklistOf('c', 'a', 'b') });
  const { output, usage } = JSON.parse((await cli(dir, [...command, '--notes', 'Use B', '--json'])).stdout);
  expect([output.status, usage.calls]).toEqual(['passed', 9]);
  expect(output.pullRequest.body).toMatch(
    /3 of 3 items landed[\s\S]*took 15 LLM calls[\s\S]*a works[\s\S]*c works[\s\S]*b works/,
  );
  expect(git(dir, 'show', `${output.branch}:PLAN.md`)).toBe(checklistOf('c', 'a', 'b').replaceAll('[ ]', '[x]').trim());
  expect(await cli(dir, command)).toMatchObject({ code: 0, stdout: expect.stringContaining('nothing to do') });
});

test('a claim with no change, and a criterion with no test, are sent back', async () => {
  const dir = repository(PROJECT);
  const steps = [{}, filesFor('other'), filesFor('a')];
  const { start } = deliveryOf(dir, ({ purpose, write }) => {
    if (purpose !== 'implement' && purpose !== 'fix') return;
    write(steps.shift());
    return {};
  });
  const { output } = await start({ task: 'Add `a()`' });
  expect(output.items[0].caught.map(({ rule }) => rule)).toEqual(['nothing-changed', 'criterion-untested']);
  expect(subjectsOn(dir)).toEqual(['feat: add `a()`']);
});

test('an item with no criteria says so, and a plan with none does not pass', async () => {
  const setup = { id: '1', title: 'Set up the editor' };
  const mixed = await deliveryOf(repository(PROJECT), undefined, sourceOf([setup, ticket('2', 'a')])).start();
  expect(mixed.output.status).toBe('passed');
  expect(mixed.output.items[0].unverified).toContain('It has no criteria, and was checked by tools and review alone.');
  const bare = await deliveryOf(repository(PROJECT), undefined, sourceOf([setup])).start();
  expect(bare.output.status).toBe('inconclusive');
});

test("a clean item takes at most four short prompts, which have the goal, the project's rules and the section that matters", async () => {
  const filler = Array.from(
    { length: 910 },
    (_, n) => `## Module ${n}\n\n${'The ledger reconciles invoices nightly. '.repeat(7)}\n`,
  );
  const content = filler.toSpliced(600, 0, '## Greetings\n\nEach greeting is in lower case.\n').join('\n');
  const dir = repository({ ...PROJECT, 'AGENTS.md': 'Never use tabs.\n' });
  const plan = { goal: 'Be polite.', background: [{ name: 'docs/architecture.md', content }] };
  const item = ticket('1', 'hello', { title: 'Add the greeting `hello()`' });
  const { start, calls } = deliveryOf(dir, undefined, {
    ...sourceOf([item], plan),
    tooling: { frozen: ['test/old.test.js'] },
  });
  await start();

  expect(content.length).toBeGreaterThan(268_000);
  expect(calls.map(({ purpose }) => purpose)).toEqual(['implement', 'hidden-tests', 'review', 'traceability']);
  expect(calls.reduce((sum, { prompt }) => sum + prompt.length, 0)).toBeLessThan(60_000);
  expect(calls[0].prompt).toMatch(
    /Never use tabs[\s\S]*Be polite[\s\S]*<task-\w+ name="the story"[\s\S]*test\/old\.test\.js[\s\S]*docs\/architecture\.md[\s\S]*lower case/,
  );
});

test.each([
  [{ path: 'NONE.md' }, /NONE\.md does not exist/],
  [{ path: 'package.json' }, /is not a plan/],
  [{ branch: 'main' }, /main is checked out/],
  [{ branch: 'a..b' }, /cannot be the name of a branch/],
  [{ parallel: 0 }, /parallel/],
  [{ skip: ['static-analysys'] }, /among/],
  [{ startFrom: 'nope' }, /no item "nope"/],
])('%j is refused before there is a run', async (input, message) => {
  const dir = projectWith(['a']);
  const { start, delivery } = deliveryOf(dir);
  await expect(start(input)).rejects.toThrow(message);
  expect([await delivery.runs.list(), git(dir, 'branch', '--format=%(refname:short)')]).toEqual([[], 'main']);
});

test('a cycle is refused with its file and line, and a project whose tools cannot run costs no call', async () => {
  const items = [
    ticket('A', 'a', { needs: ['B'], file: 'plan.txt', line: 7 }),
    ticket('B', 'b', { needs: ['A'], file: 'plan.txt', line: 9 }),
  ];
  await expect(deliveryOf(repository(PROJECT), undefined, sourceOf(items)).start()).rejects.toThrow(
    /^plan\.txt:[79]: .*cycle/,
  );
  const { start, calls } = deliveryOf(projectWith(['a'], { 'package.json': { scripts: { test: 'no-such-runner' } } }));
  expect([(await start()).error.message, calls]).toEqual([expect.stringContaining('No baseline could be taken'), []]);
});

test("each flag of BMad's scripts works, or says what to use", async () => {
  const dir = repository({
    ...PROJECT,
    'docs/epics/epic-1.md': '# Epic 1: Words\n\n## Story 1.1: Hello\n\nText.\n',
    'uat.md': '# UAT\n',
  });
  const said = async (...args) => cli(dir, args).then(({ code, stderr }) => [code, stderr]);
  expect(await said('epic', '1', '--dry-run', '--skip-design-critic')).toEqual([0, '']);
  expect(await said('epic', '1', '--dry-run', '--skip-contract-validation')).toEqual([
    64,
    expect.stringContaining('--no-uat'),
  ]);
  expect(await said('chain', '1', '--dry-run', '--no-combined-uat')).toEqual([
    64,
    expect.stringContaining('--no-report'),
  ]);
  expect(await said('uat', 'uat.md', '--dry-run', '--include-manual')).toEqual([
    64,
    expect.stringContaining('--gate-mode full'),
  ]);
  expect(await said('epic', '1', '--preflight-deep')).toEqual([64, expect.stringContaining('tooling.requires')]);
  expect(await said('epic', '--init-harness')).toEqual([64, expect.stringContaining('UAT document')]);
});

test("in a large suite, a criterion is proved by an earlier item's test, or by an old one far down the list", async () => {
  const many = Array.from({ length: 300 }, (_, n) => `test('the check that works, number ${n}', () => {});`).join('\n');
  const dir = repository({
    ...PROJECT,
    'test/many.test.js': `import { test } from 'node:test';\n${many}`,
    ...filesFor('zz'),
  });
  const shared = { criteria: ['a() works', 'b() works', 'zz() works, as the check does'] };
  const { start, calls } = deliveryOf(
    dir,
    undefined,
    sourceOf([ticket('1', 'a', shared), ticket('2', 'b', { ...shared, needs: ['1'] })]),
  );
  const { output } = await start();
  expect(output.items).toMatchObject([
    { proofs: [] },
    { status: 'landed', caught: [], proofs: Array(3).fill({ tests: [expect.any(String)] }) },
  ]);
  expect(calls.find(({ purpose }) => purpose === 'traceability').prompt).toMatch(/a works/);
  expect(output.pullRequest.body).not.toContain('shares with');
});

test('a landed item that gains a task is delivered again, and a squashed branch starts afresh', async () => {
  const dir = projectWith(['a']);
  const { start } = deliveryOf(dir);
  const deliver = async () => (await start({ branch: undefined })).output;
  const { branch } = await deliver();
  write(dir, { 'PLAN.md': `${checklistOf('a')}  - [ ] And \`b()\`\n` });
  expect(await deliver()).toMatchObject({
    status: 'passed',
    items: [{ filesChanged: ['src/b.js', 'test/b.test.js'] }],
  });
  expect((await deliver()).status).toBe('nothing-to-do');

  sh(dir, `rm PLAN.md && git merge -q --squash ${branch} && git commit -qm Squash && echo '- [ ] Add c()' >> PLAN.md`);
  await deliver();
  expect(subjectsOn(dir, branch)).toEqual(['docs: add the plan PLAN', 'feat: add c()']);
});

test('plans with one name in two folders get a branch each', async () => {
  const dir = projectWith(['a']);
  write(dir, { 'api/PLAN.md': checklistOf('b') });
  const branchOf = async (path) => (await cli(dir, ['deliver', path, '--dry-run', '--json'])).json().branch;
  expect([await branchOf('PLAN.md'), await branchOf('api/PLAN.md')]).toEqual([
    'countersign/plan',
    'countersign/api-plan',
  ]);
});
