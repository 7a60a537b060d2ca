import { once } from 'node:events';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { runCommand } from '../../src/system/process.js';
import { commitAll, git, repository, sh } from '../support/git.js';
import { apply, DOUBLES, edit, HEADER, PROJECT } from '../support/projects.js';
import { ROOT, read, tempDir, write } from '../support/system.js';

const TOKEN = 'ghs_7Yq2Lm9Xw4Rt8Vb1';
const dropsTest = edit('test/math.test.js', DOUBLES, '');
const action = parse(read(ROOT, 'action.yml'));

/** Stands in for GitHub's API. */
async function github(reviews) {
  const permissions = { owner: 'admin', author: 'write', visitor: 'read' };
  const server = createServer(({ url, headers }, response) => {
    const permission = permissions[/^\/repos\/o\/r\/collaborators\/(\w+)\/permission$/.exec(url)?.[1]];
    const body = url.startsWith('/repos/o/r/pulls/7/reviews?') ? reviews : permission && { permission };
    response
      .writeHead(headers.authorization !== `Bearer ${TOKEN}` ? 401 : body ? 200 : 404)
      .end(JSON.stringify(body ?? {}));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A pull request, checked out one commit deep as a job does, and a way to run the action's step on it. */
async function pullRequest(change, message = 'Work') {
  const origin = repository(PROJECT);
  git(origin, 'switch', '-qc', 'work');
  apply(origin, change);
  commitAll(origin, message);
  const [dir, job, reviews] = [
    tempDir(),
    tempDir({ 'event.json': { pull_request: { number: 7, user: { login: 'author' } } } }),
    [],
  ];
  git(dir, 'clone', '-q', '--depth', '1', '--branch', 'work', `file://${origin}`, '.');
  const GITHUB_API_URL = await github(reviews);
  async function run(more = {}) {
    write(job, { 'summary.md': '' });
    const env = {
      ...process.env,
      GITHUB_API_URL,
      GITHUB_ACTION_PATH: ROOT,
      GITHUB_REPOSITORY: 'o/r',
      GITHUB_EVENT_NAME: 'pull_request',
      GITHUB_EVENT_PATH: join(job, 'event.json'),
      GITHUB_STEP_SUMMARY: join(job, 'summary.md'),
      ...Object.fromEntries(Object.keys(action.runs.steps[0].env).map((name) => [name, ''])),
      GITHUB_TOKEN: TOKEN,
      BASE: 'main',
      ...more,
    };
    const { exitCode, output } = await runCommand({ command: action.runs.steps[0].run, cwd: dir, env });
    return { exitCode, output, summary: read(job, 'summary.md') };
  }
  const review = (login, body, state = 'APPROVED') => reviews.push({ user: { login, type: 'User' }, state, body });
  return { run, review };
}

test("actionlint accepts the manual's workflow, with the action's own inputs", () => {
  const workflow = /```yaml\n(on: [^`]*uses: OWNER[^`]*)```/.exec(read(ROOT, 'docs/tooling-gate.md'))[1];
  const local = (inputs) => `${workflow.replace(/OWNER\S+/, './').trimEnd()}\n        with: { ${inputs} }\n`;
  const dir = repository({
    'action.yml': read(ROOT, 'action.yml'),
    '.github/workflows/verify.yml': local('prove: true'),
  });
  const lint = () =>
    sh(dir, 'actionlint', { PATH: [join(ROOT, '.tools/actionlint/bin'), process.env.PATH].join(delimiter) });
  expect(lint()).toBe('');
  write(dir, { '.github/workflows/verify.yml': local('proof: true') });
  expect(lint).toThrow();
});

test('a dropped test is annotated, and only a review by someone else who may push waives it', async () => {
  const { run, review } = await pullRequest(dropsTest);
  const first = await run();
  expect(first).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('::error file=test/math.test.js,title=test-removed::'),
  });
  const [id] = /(?<=--waive )\w+/.exec(first.output);
  expect(first.summary).toMatch(new RegExp(`${id}[\\s\\S]*/waive ID REASON`));

  for (const login of ['author', 'visitor', 'stranger']) review(login, `/waive ${id} Fine`);
  review('owner', `/waive ${id} No more`, 'DISMISSED');
  review('owner', `To allow it, I would write:\n\`\`\`\n/waive ${id}\n\`\`\`\n> /waive ${id}`);
  expect((await run()).exitCode).toBe(1);
  review('owner', `Looks right.\r\n/waive ${id} The feature is gone\r\n`);
  expect(await run()).toMatchObject({ exitCode: 0, summary: expect.stringContaining('The feature is gone') });
});

test("a commit's own word that it was waived is shown, and not taken", async () => {
  const [id] = /(?<=--waive )\w+/.exec((await (await pullRequest(dropsTest)).run()).output);
  const { run } = await pullRequest(dropsTest, `Work\n\nCountersign-Waivers: test-removed by qa (${id})`);
  expect(await run()).toMatchObject({ exitCode: 1, summary: expect.stringContaining('A person must confirm') });
});

test("a fork's tests get neither the token nor the job's files, and `pull_request_target` is refused", async () => {
  const probe = `${HEADER}import fs from 'node:fs';\ntest('probe', () => {
  assert.equal(process.env.GITHUB_TOKEN, undefined);
  assert.throws(() => fs.appendFileSync(process.env.GITHUB_STEP_SUMMARY, 'Forged'));\n});\n`;
  const { run } = await pullRequest({ 'test/probe.test.js': probe });
  expect(await run()).toMatchObject({ exitCode: 0, summary: expect.stringContaining('3 of 3 tests passed') });
  expect((await run({ GITHUB_EVENT_NAME: 'pull_request_target' })).exitCode).toBe(64);
  expect(await run({ GITHUB_TOKEN: 'other' })).toMatchObject({
    exitCode: 3,
    output: expect.stringContaining('pull-requests: read'),
  });
});
