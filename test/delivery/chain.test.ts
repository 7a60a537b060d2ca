import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { InMemoryStore, LlmError } from 'countersign';
import { EpicChain, reportChain } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { agent } from '../../examples/chain/agent.js';
import { PROJECT } from '../../examples/chain/project.js';
import { git, repository } from '../support/git.js';
import { cli, linesOf, node, ROOT, read, tempDir, write } from '../support/system.js';

const RECORDS = 'docs/sprint-artifacts';
const REPORT = `${RECORDS}/chain-execution-report.md`;
const QUICK = ['design', 'test-spec', 'review', 'test-quality', 'traceability'];
const LOG = [
  'Start',
  'docs(chain): plan epics 1, 2',
  'feat(epic-1): complete 1-1-class',
  'docs(epic-1): record the delivery',
  'fix(epic-1): UAT fix #1',
  'docs(epic-1): record the acceptance tests',
  'docs(epic-1): hand off',
  'feat(epic-2): complete 2-1-book',
  'docs(epic-2): record the delivery',
  'docs(epic-2): record the acceptance tests',
  'docs(chain): report on epics 1, 2',
];
const subjects = (dir) => git(dir, 'log', '--reverse', '--format=%s').split('\n');
const rowsUnder = (report, title) =>
  report
    .split(`## ${title}\n`)[1]
    .split('\n## ')[0]
    .trim()
    .split('\n')
    .slice(2)
    .map((row) => row.slice(2, -2).split(' | '));

/** `act` may answer in the place of the example's agent. */
function setUp(act = (_request) => undefined) {
  const dir = repository(PROJECT);
  const requests = [];
  const llm = { complete: async (request) => (requests.push(request) && act(request)) || agent.complete(request) };
  return {
    dir,
    requests,
    chain: new EpicChain({ dir, store: new InMemoryStore(), llm, tooling: { retries: 0 }, maxAttempts: 1 }),
  };
}
const idle = { text: JSON.stringify({ status: 'complete', summary: '', decisions: [], concerns: [] }) };

test('the example chains two epics, and heals the scenario that fails', async () => {
  const dir = tempDir();
  const { stdout } = await node(['examples/chain/main.js', dir]);
  expect(stdout).toMatch(
    /tests failed: 1 of 2[\s\S]*tests passed: 2 of 2[\s\S]*tests passed: 1 of 2 scenarios passed, 1 skipped/,
  );
  expect([subjects(dir), git(dir, 'status', '--porcelain')]).toEqual([LOG, '']);
});

test('every number in the report can be recomputed from git and the journal, and the handoff reaches the next epic', async () => {
  const { dir, chain, requests } = setUp();
  const { id, usage, output } = await chain.start({ epics: ['2', '1'] });
  const events = await chain.runs.events(id);
  const report = read(dir, REPORT);
  const within = (path, type) => events.filter((event) => event.type === type && event.path.startsWith(path));
  const verdicts = (path, kind) =>
    within(path, 'gate-checked')
      .map(({ verdict }) => verdict)
      .filter((verdict) => verdict.kind === kind);
  const commits = (pattern) => git(dir, 'log', '--reverse', '--format=%H', `--grep=${pattern}`).split('\n');
  const sum = (numbers) => numbers.reduce((total, number) => total + (number ?? 0), 0);
  const last = [1, 2].map((epic) => verdicts(`epic-${epic}/`, 'uat').at(-1).scenarios);
  const passed = (scenarios) =>
    `${scenarios.filter(({ status }) => status === 'passed').length} of ${scenarios.length}`;
  const failures = (path) => verdicts(path, 'tooling').filter(({ status }) => status === 'failed').length;
  const stories = git(dir, 'ls-tree', '--name-only', 'HEAD', 'docs/stories/').split('\n');
  const timeOf = (path) => Date.parse(within(path, 'step-completed')[0].at);
  const delivering = [1, 2].map((epic) => [
    timeOf(`epic-${epic}/delivery/open`),
    timeOf(`epic-${epic}/delivery/record/commit`),
  ]);

  const { 'Seconds of delivery': seconds, ...summary } = Object.fromEntries(rowsUnder(report, 'Summary'));
  expect(summary).toEqual({
    'Epics passed': `${[1, 2].filter((epic) => verdicts(`epic-${epic}/`, 'uat').at(-1).status === 'passed').length} of 2`,
    'Stories completed': `${commits('^feat').length} of ${stories.length}`,
    'Stories failed': `${stories.length - commits('^feat').length}`,
    'Stories skipped': `${stories.filter((file) => !read(dir, file).includes('Status: done')).length}`,
    'Scenarios passed': passed(last.flat()),
    'Story fix attempts': `${requests.filter(({ purpose }) => purpose === 'fix').length}`,
    'UAT fix attempts': `${commits('^fix').length}`,
    'False claims caught': `${failures('epic-')}`,
    'Regressions caught': `${failures('epic-')}`,
  });
  // The journal stamps a step when it ends, and the metrics were written inside it.
  const spans = [1, 2].map((epic) => parse(read(dir, `${RECORDS}/metrics/epic-${epic}-metrics.yaml`)).execution);
  for (const [index, { start_time, end_time }] of spans.entries()) {
    expect(Date.parse(start_time)).toBeLessThanOrEqual(delivering[index][0]);
    expect(Date.parse(end_time)).toBeLessThanOrEqual(delivering[index][1]);
    expect(Date.parse(end_time)).toBeGreaterThanOrEqual(
      Date.parse(within(`epic-${index + 1}/delivery/uat`, 'step-completed').at(-1).at),
    );
    expect(report).toContain(`Delivery :${start_time.slice(0, 19)}, `);
  }
  expect(Number(seconds)).toBe(
    sum(spans.map(({ start_time, end_time }) => Math.round((Date.parse(end_time) - Date.parse(start_time)) / 1000))),
  );

  expect(rowsUnder(report, 'Gates')).toEqual(
    ['Classes', 'Bookings'].map((name, index) => {
      const traced = output.epics[index].delivery.items.flatMap(({ proofs }) => proofs);
      const delivered = `${commits(`^feat(epic-${index + 1})`).length} of ${stories.filter((file) => file.includes(`/${index + 1}-`)).length}`;
      return [
        `${index + 1}`,
        name,
        'passed',
        delivered,
        `${traced.filter(({ tests }) => tests.length > 0).length} of ${traced.length}`,
        'PASS',
        passed(last[index]),
      ];
    }),
  );
  expect(rowsUnder(report, 'Stories')).toEqual(
    commits('^feat').map((commit, index) => {
      const diff = git(dir, 'diff', `${commit}^`, commit, ':!docs');
      const key = git(dir, 'log', '-1', '--format=%s', commit).split(' ').at(-1);
      return [
        key,
        'completed',
        commit.slice(0, 10),
        `${diff.match(/^diff /gm).length}`,
        `${diff.match(/^\+test\(/gm).length}`,
        `${failures(`epic-${index + 1}/delivery`)}`,
      ];
    }),
  );
  expect(rowsUnder(report, 'Fix history')).toEqual([
    ['1', 'acceptance', '1', 'committed', commits('^fix')[0].slice(0, 10), '–'],
  ]);
  const spent = (path) => {
    const used = within(path, 'step-completed').flatMap((event) => event.usage ?? []);
    return [
      used.length,
      sum(used.map((each) => each.inputTokens)),
      sum(used.map((each) => each.outputTokens)),
      sum(used.map((each) => each.cost)).toFixed(4),
    ].map(String);
  };
  expect(rowsUnder(report, 'Tokens and cost')).toEqual([
    ['1', ...spent('epic-1/')],
    ['2', ...spent('epic-2/')],
    ['Total', ...spent('')],
  ]);
  expect([usage.calls, `${requests.length}`]).toEqual([requests.length, spent('')[0]]);
  expect(report).toMatch(/e0 --> e1[\s\S]*Epic 2, scenario 2: The wording: skipped/);

  const handoff = read(dir, `${RECORDS}/handoffs/epic-1-to-2-handoff.md`);
  expect(handoff).toMatch(/Places are kept in src\/classes.js[\s\S]*- test\/unknown.test.js/);
  expect(requests.findLast(({ purpose }) => purpose === 'implement').messages[0].content).toContain(handoff.trim());
});

test.each([
  [true, 'not-reached'],
  [false, 'passed'],
])(
  'with uatBlocking %s, failed acceptance tests leave the next epic %s, and fail the chain',
  async (uatBlocking, second) => {
    const { dir, chain } = setUp(({ purpose }) => purpose === 'uat-fix' && idle);
    const { output } = await chain.start({ epics: ['1', '2'], skip: QUICK, uatBlocking, maxFixAttempts: 1 });
    expect(output.epics[0].acceptance.fixes).toHaveLength(1);
    expect(output).toMatchObject({ status: 'failed', epics: [{ status: 'failed' }, { status: second }] });
    expect(read(dir, REPORT)).toMatch(
      /Skipped checks[\s\S]*design[\s\S]*Next steps[\s\S]*Expected status 404, and got 200/,
    );

    const again = await chain.start({ epics: ['1'], skipDone: true, maxFixAttempts: 0, report: false });
    expect(again.output.epics).toEqual([expect.not.objectContaining({ delivery: expect.anything() })]);
    expect(again.output).toMatchObject({ status: 'failed', epics: [{ acceptance: { fixes: [] } }] });
  },
);

test('an epic that fails keeps back those that need it', async () => {
  const { chain } = setUp(({ purpose }) => purpose === 'implement' && idle);
  expect((await chain.start({ epics: ['1', '2'], skip: QUICK })).output.epics).toMatchObject([
    { status: 'failed', reason: 'Story 1.1: failed.' },
    { status: 'not-reached', reason: 'It needs epic 1, which was not delivered.' },
  ]);
});

test('a run that an error stops has its report, and resumes', async () => {
  let isDown = true;
  const { dir, chain } = setUp(({ purpose }) => {
    if (purpose === 'uat-fix' && isDown) throw new LlmError('The key is wrong.', { kind: 'request' });
  });
  const { id, status } = await chain.start({ epics: ['1', '2'], skip: QUICK });
  expect([status, read(dir, REPORT)]).toEqual([
    'failed',
    expect.stringMatching(/stopped by an error[\s\S]*unfinished[\s\S]*not-reached[\s\S]*The key is wrong/),
  ]);
  isDown = false;
  expect((await chain.resume(id)).output.status).toBe('passed');
  expect(subjects(dir)).toEqual(LOG);
});

test('a chain survives kill -9 in the fixer and just after each commit', async () => {
  const state = tempDir();
  const dir = repository({
    ...PROJECT,
    'countersign.config.js': `import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
      import { agent } from '${ROOT}/examples/chain/agent.js';
      writeFileSync('${state}/pid', String(process.pid));
      export default { tooling: { retries: 0 }, llm: { async complete(request) {
        const reply = await agent.complete(request);
        appendFileSync('${state}/log', request.purpose + '\\n');
        if (request.purpose === 'uat-fix' && !existsSync('${state}/once')) writeFileSync('${state}/once', ''), process.kill(process.pid, 'SIGKILL');
        return reply;
      } } };`,
  });
  write(dir, {
    '.git/hooks/reference-transaction': `#!/bin/sh\nif [ "$1" = committed ] && grep refs/heads | grep -qv '^\\([0-9a-f]*\\) \\1'; then kill -9 $(cat ${state}/pid); fi\nexit 0\n`,
  });
  chmodSync(join(dir, '.git/hooks/reference-transaction'), 0o755);
  let result = await cli(dir, ['chain', '1-2', ...QUICK.map((phase) => `--skip-${phase}`)]);
  let kills = 0;
  for (; result.signal === 'SIGKILL' && kills < 40; kills++) result = await cli(dir, ['chain', '1-2', '--resume']);
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Chain: passed') });
  expect([kills, subjects(dir), git(dir, 'status', '--porcelain')]).toEqual([2 * LOG.length - 1, LOG, '']);
  expect(linesOf(state, 'log')).toEqual([
    'test-impl',
    'implement',
    'uat',
    'uat-fix',
    'uat-fix',
    'test-impl',
    'implement',
    'uat',
  ]);
}, 300_000);

test('the CLI plans without an agent, reads the variables of the script, and refuses a cycle', async () => {
  const dir = repository(PROJECT);
  const plan = await cli(dir, ['chain', '2', '1', '--dry-run', '--start-from', '2'], {
    env: { UAT_GATE_MODE: 'full', UAT_MAX_RETRIES: '5', UAT_BLOCKING: 'true' },
  });
  expect(plan.stdout).toMatch(
    /1 +Classes.*skip\n2 +Bookings +1 +1 +deliver\nAcceptance tests: full, 5 fix attempts, blocking/,
  );
  expect((await cli(dir, ['chain', '2', '--dry-run'], { env: { UAT_GATE_ENABLED: 'false' } })).stdout).toMatch(
    /epic 1 is not done\nAcceptance tests: off/,
  );
  expect(existsSync(join(dir, RECORDS))).toBe(false);
  await cli(dir, ['chain', '2', '1', '--analyze-only']);
  expect(parse(read(dir, `${RECORDS}/chain-plan.yaml`)).execution_order).toEqual(['1', '2']);

  write(dir, { 'docs/stories/1-2-late.md': '# Story 1.2: Late\n\nDepends on: Story 2.1\n\nAs a member, I want it.\n' });
  expect(await cli(dir, ['chain', '1-2', '--dry-run'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('cycle: 1 → 2 → 1'),
  });
});

test("the shell scripts' metrics are read, and a PASS for which nothing ran is not taken as one", async () => {
  const head =
    'execution:\n  start_time: "2026-01-02T10:00:00Z"\n  end_time: "2026-01-02T11:00:00Z"\n  duration_seconds: 3600\nstories:\n  total: 3\n  completed: 3\n  failed: 0\n  skipped: 0\nvalidation:\n  gate_executed: false\n  gate_status: "PENDING"\nissues: []\n';
  const validation = (passed) =>
    `validation:\n  gate_executed: true\n  gate_status: "PASS"\n  fix_attempts: 1\n  scenarios_passed: ${passed}\n  scenarios_failed: 0\n`;
  const dir = tempDir({
    [`${RECORDS}/metrics/epic-1-metrics.yaml`]: `epic_name: 'A "b" | c]'\n${head}${validation(4)}fix_loop:\n  total_fix_attempts: 1\nstory_details:\n  - { story: 1-2-a, fix_attempt: 1, outcome: success }\n`,
    [`${RECORDS}/metrics/epic-2-metrics.yaml`]: head + validation(0),
    [`${RECORDS}/metrics/epic-3-metrics.yaml`]: 'stories:\n  total: many\n',
  });
  const report = await reportChain(['1', '2', '3'], { dir });
  expect(rowsUnder(report, 'Gates').map((row) => [row.at(-5), row.at(-2)])).toEqual([
    ['passed', 'PASS'],
    ['inconclusive', 'PASS, unproved'],
    ['no records', 'not run'],
  ]);
  expect(Object.fromEntries(rowsUnder(report, 'Summary'))).toMatchObject({
    'Stories completed': '6 of 6',
    'Seconds of delivery': '7200',
    'False claims caught': '–',
  });
  expect(report).toMatch(
    /e0\["Epic 1 A b c \(passed\)"\][\s\S]*1-2-a \| 1 \| success[\s\S]*Not recorded[\s\S]*epic-3-metrics.yaml: stories.total/,
  );
});

test.each([
  [[], 4],
  [['--max-fix-attempts=7'], 7],
])('with UAT_MAX_RETRIES=4 and the flags %j, a chain attempts %i fixes', async (flags, count) => {
  const { stdout } = await cli(setUp().dir, ['chain', '1', '--dry-run', ...flags], { env: { UAT_MAX_RETRIES: '4' } });
  expect(stdout).toContain(`${count} fix attempts`);
});
