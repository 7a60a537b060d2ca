import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { jobFor } from '../support/github.js';
import { apply, DOUBLES, edit, HEADER, PROJECT } from '../support/projects.js';
import { ROOT, read, write } from '../support/system.js';

const dropsTest = edit('test/math.test.js', DOUBLES, '');

function pullRequest(change, message = 'Work') {
  const origin = repository(PROJECT);
  git(origin, 'switch', '-qc', 'work');
  apply(origin, change);
  commitAll(origin, message);
  return jobFor(origin);
}

test("actionlint accepts the manual's workflow, with the action's own inputs", () => {
  const workflow = /```yaml\n(on: [^`]*uses: OWNER[^`]*)```/.exec(read(ROOT, 'docs/ci.md'))[1];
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
