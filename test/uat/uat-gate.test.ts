import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { classifyUat, evaluateUat, executeUat, loadUat, parseUat, reportUat, UatGate } from 'countersign/delivery';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { cli, read, tempDir } from '../support/system.js';
import { scenario, scenarios } from '../support/uat.js';
import { setUp } from '../support/workflows.js';

const FILES = {
  'say.js': 'console.log(process.argv[2]); process.exit(Number(process.argv[3] ?? 0));',
  'server.js': `require('node:fs').writeFileSync('port', process.env.PORT);
    require('node:http').createServer((request, response) => response.writeHead(Number(request.url.slice(1)) || 200).end('{"ok":true,"n":1}')).listen(process.env.PORT, '127.0.0.1');`,
};
const SERVICE = 'Service: `node server.js`\nReady: http://127.0.0.1:$PORT/\n\n';
const check = (content, options = {}, dir = tempDir(FILES)) =>
  new UatGate({ document: { name: 'uat.md', content }, ...options }).check(dir);
const statuses = (verdict) => verdict.scenarios.map(({ status }) => status);

test.each([
  ['node say.js 5', 'Expected output: `5`', 'passed'],
  ['node say.js 15', 'Expected output: `5`', 'failed'],
  ['node say.js invalid', 'Expected output: `valid`', 'failed'],
  ['node say.js "Job 7 done"', 'Expected output: `Job {job-id} done`', 'passed'],
  ['node say.js ok 1', 'Expected output: `ok`', 'failed'],
  ['node say.js no 2', 'Expected exit code: 2\nExpected output: `no`', 'passed'],
  ['node say.js no 1', 'Expected exit code: 2', 'failed'],
  ['node say.js fine', 'Expected: It fails', 'failed'],
  ['./missing.js', 'Expected: It fails', 'failed'],
  ['node say.js "Error: bad" 1', 'Expected: prints the error "Error: bad"', 'passed'],
  ['node say.js a', 'Expected: It looks friendly', 'unchecked'],
  ['node say.js a', 'Expected status: 200', 'unchecked'],
  ['mkdir a && cd a\nNAME=b\ntouch $NAME\nls', 'Expected output: `b`', 'passed'],
  ['exit 0\nnode say.js never', 'Expected output: `never`', 'unchecked'],
  ['node say.js Hello', 'The output should contain `Bye`.', 'failed'],
  ['node say.js Hello', '- Expected exit code: 0\n- Prints "Bye"', 'failed'],
  ['node say.js Hello', 'You should see:\n\n```\nBye\n```', 'failed'],
  ['node say.js Hello', '**Result:** prints `Bye`', 'failed'],
  ['node say.js Hello', 'A greeting, more or less.', 'unchecked'],
  ['node say.js "Hello you"', 'Expected output is exactly `Hello`', 'failed'],
  ['node say.js Hello', 'Expected: does not fail and prints `Hello` instead of `undefined`', 'passed'],
  ['node say.js Hello', '**If it fails:** run `node say.js a 1`', 'passed'],
  ['node nothing.js', 'Expected: The command fails', 'failed'],
  ['node say.js a 2\necho $?', 'Expected: Exit code is 2', 'passed'],
  ['node say.js a 2\nnode say.js b', 'Expected:\n- Step 1 exits with 2\n- Step 2 prints `b`', 'passed'],
  [`node say.js '{"status":"ok","id":7}'`, 'Expected: contains `status: "ok"` and `"id": "<number>"`', 'passed'],
  ['node say.js "$SHOP_API_KEY"', '', 'blocked'],
  ['node say.js "SHOP_API_KEY is not set" 1', '', 'blocked'],
])('%j with %j is %s', async (script, expected, status) => {
  const verdict = await check(scenario(1, script, expected));
  expect(statuses(verdict)).toEqual([status]);
  expect(verdict.status).toBe({ passed: 'passed', failed: 'failed' }[status] ?? 'inconclusive');
});

test('a scenario stops at its first failure or its time limit, and the next starts afresh', async () => {
  const dir = tempDir(FILES);
  const verdict = await check(
    scenarios(
      ['export A=1\ncd nowhere\ntouch late'],
      ['echo before\nsleep 60'],
      ['printenv A || pwd', `Expected output: \`${dir}\``],
    ),
    { timeoutMs: 6000, allow: ['printenv'] },
    dir,
  );
  expect(statuses(verdict)).toEqual(['failed', 'failed', 'passed']);
  expect(verdict.scenarios[1].reason).toBe('`sleep 60` did not end in time.');
  expect(existsSync(join(dir, 'late'))).toBe(false);
});

test('a declared service is started, awaited and stopped, and statuses are read from its answers', async () => {
  const dir = tempDir(FILES);
  const content = scenarios(
    ['GET /201', 'Expected status: 201\nExpected output: `{ "ok": true }`'],
    ['curl -f http://127.0.0.1:$PORT/404', 'Expected status: 404'],
    ['curl -s http://127.0.0.1:$PORT/500 | cat'],
    ['curl http://127.0.0.1:$PORT/200', 'Expected status: 401'],
    ['curl -o /dev/null -w "%{http_code}" http://127.0.0.1:$PORT/404', 'Expected output: `404`'],
    ['GET /500', 'Expected: Returns a 4xx error'],
    ['GET /404', 'Expected: Returns 400 or 404'],
  );
  const verdict = await check(SERVICE + content, {}, dir);
  expect(statuses(verdict)).toEqual(['passed', 'passed', 'failed', 'failed', 'passed', 'failed', 'unchecked']);
  expect(verdict.scenarios[3].reason).toBe('Expected status 401, and got 200.');
  await expect(fetch(`http://127.0.0.1:${read(dir, 'port')}/`)).rejects.toThrow();
});

test('a service that crashes fails with its output; a taken port or a missing server proves nothing', async () => {
  const crashed = await check(SERVICE + scenario(1, 'GET /'), {}, tempDir({ 'server.js': 'throw new Error("boom")' }));
  expect(crashed).toMatchObject({
    status: 'failed',
    service: { status: 'exited', output: expect.stringContaining('boom') },
  });

  const other = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const url = `http://127.0.0.1:${other.address().port}/`;
  expect(await check(scenario(1, 'GET /'), { service: { command: 'node server.js', url } })).toMatchObject({
    status: 'inconclusive',
    service: { status: 'busy' },
  });
  await once(other.close(), 'close');
  expect((await check(scenario(1, `curl ${url}`, 'Expected: It fails'))).scenarios[0]).toMatchObject({
    status: 'blocked',
    reason: expect.stringContaining('Nothing is listening'),
  });
});

test('a held command and an unfilled placeholder never run, and an allowance or a value lets them', async () => {
  const dir = tempDir({ ...FILES, canary: '' });
  const content = scenarios(['node say.js a'], ['rm canary'], ['touch ran <file-name>']);
  const held = await check(content, {}, dir);
  expect([held.status, ...statuses(held)]).toEqual(['inconclusive', 'passed', 'blocked', 'skipped']);
  expect([existsSync(join(dir, 'canary')), existsSync(join(dir, 'ran'))]).toEqual([true, false]);
  expect(statuses(await check(content, { allow: ['rm'], values: { FILE_NAME: 'b' } }, dir))).toEqual([
    'passed',
    'passed',
    'passed',
  ]);
});

test('a value stays text, in any kind of quotes', async () => {
  const dir = tempDir({ 'show.js': 'console.log(JSON.stringify(process.argv.slice(2)))' });
  const value = fc
    .array(fc.constantFrom('a', ' ', '"', "'", '$(echo b)', '`', '\\', ';', '*', '$&'), { minLength: 1 })
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.asyncProperty(value, async (name) => {
      const { scenarios } = await check(
        scenario(1, `node show.js <name> "<name>" '<name>'`),
        { values: { name } },
        dir,
      );
      expect(JSON.parse(scenarios[0].commands[0].output)).toEqual([name, name, name]);
    }),
    { numRuns: 15 },
  );
});

test('secrets are redacted from the evidence', async () => {
  const verdict = await check(scenario(1, 'node say.js <token> 1'), { values: { token: 'hunter2hunter2' } });
  expect(JSON.stringify(verdict)).toContain('[redacted]');
  expect(JSON.stringify(verdict)).not.toContain('hunter2');
});

test('the five functions work one after another, without a gate', async () => {
  const dir = tempDir({ ...FILES, 'docs/uat/epic-4-uat.md': scenarios(['node say.js a'], ['node say.js b 1']) });
  const { content, name } = await loadUat('4', { dir });
  const plan = classifyUat(await parseUat(content, { name }), { dir });
  const verdict = evaluateUat(await executeUat(plan, { dir }));
  expect(verdict.findings).toMatchObject([{ rule: 'scenario-failed', location: { file: 'docs/uat/epic-4-uat.md' } }]);
  expect(reportUat(verdict, { fixAttempts: 2, exhausted: true })).toBe(
    'UAT_GATE_RESULT: FAIL\nUAT_FIX_ATTEMPTS: 2\nUAT_SCENARIOS_PASSED: 1/2\nUAT_MAX_RETRIES: true',
  );
});

test('full mode asks a person for leave and for what no program can judge, and runs each command once', async () => {
  const dir = tempDir({ ...FILES, canary: '' });
  const content = `${scenarios(['rm canary'], ['echo a >> log', 'Expected: It looks right'])}\n## Scenario 3: Look\n\n1. Open the page\n`;
  const gate = new UatGate({ document: { name: 'uat.md', content }, mode: 'full' });
  const { workflow, pending, answer } = setUp((scope) => gate.check(dir, { scope }));
  await workflow.start();
  expect(await pending()).toMatchObject([{ summary: 'May the commands of scenario 1 run?' }]);
  await answer();
  expect((await pending()).map(({ summary }) => summary).sort()).toEqual([
    'Does scenario 2 pass? Test',
    'Does scenario 3 pass? Look',
  ]);
  await answer();
  const { output } = await answer('rejected', { notes: 'It is blank.' });
  expect(statuses(output).sort()).toEqual(['failed', 'passed', 'passed']);
  expect([existsSync(join(dir, 'canary')), read(dir, 'log')]).toEqual([false, 'a\n']);

  const manual = `${scenario(1, 'node say.js a')}\n## Scenario 2: Look\n\n1. Open the page\n`;
  expect((await check(manual, { mode: 'full' })).status).toBe('inconclusive');
  expect(statuses(await check(manual, { mode: 'full', skipManual: true }))).toEqual(['passed', 'skipped']);
});

test.each([
  [scenario(1, 'node say.js a'), [], 0, 'PASS', '1/1'],
  [scenarios(['node say.js a'], ['node say.js a 1']), [], 1, 'FAIL', '1/2'],
  [scenario(1, '[application-url]/api/health'), [], 3, 'INCONCLUSIVE', '0/0'],
  ['# Nothing', [], 3, 'INCONCLUSIVE', '0/0'],
  [scenario(1, 'node say.js a 1'), ['--gate-mode=skip'], 0, 'SKIPPED', '0/0'],
])('without a fixer or git, the CLI checks %j and records it', async (content, flags, code, signal, passed) => {
  const metrics = 'docs/sprint-artifacts/metrics/epic-1-metrics.yaml';
  const dir = tempDir({
    ...FILES,
    'docs/uat/epic-1-uat.md': content,
    [metrics]: '# Kept\nstories:\n  total: 2\nvalidation:\n  gate_status: PENDING\n',
  });
  const result = await cli(dir, ['uat', '1', ...flags]);
  expect(result).toMatchObject({
    code,
    stdout: expect.stringContaining(
      `UAT_GATE_RESULT: ${signal}\nUAT_FIX_ATTEMPTS: 0\nUAT_SCENARIOS_PASSED: ${passed}\n`,
    ),
  });
  expect(parse(read(dir, metrics))).toMatchObject({
    stories: { total: 2 },
    validation: { gate_status: signal, gate_executed: passed !== '0/0' },
  });
  expect(read(dir, metrics)).toContain('# Kept');
});

test('the CLI prints a verdict alone as JSON, runs nothing in a dry run, and waits for a person in full mode', async () => {
  const dir = tempDir({ 'uat.md': `${scenario(1, 'touch ran')}\n## Scenario 2: Look\n\n1. Open the page\n` });
  expect((await cli(dir, ['uat', 'uat.md', '--dry-run'])).stdout).toMatch(
    /would be run[\s\S]*\$ touch ran[\s\S]*would be skipped/,
  );
  expect(existsSync(join(dir, 'ran'))).toBe(false);
  expect((await cli(dir, ['uat', 'uat.md', '--json'])).json()).toMatchObject({ kind: 'uat', status: 'passed' });
  expect(await cli(dir, ['uat', '9'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('docs/uat/epic-9-uat.md does not exist'),
  });

  const waiting = await cli(dir, ['uat', 'uat.md', '--gate-mode', 'full', '--json']);
  expect([waiting.code, waiting.json().status, ...statuses(waiting.json())]).toEqual([
    3,
    'inconclusive',
    'passed',
    'skipped',
  ]);
  const [{ id }] = (await cli(dir, ['approvals', '--json'])).json();
  expect(await cli(dir, ['approve', id, '--reviewer', 'owner'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('UAT_SCENARIOS_PASSED: 2/2'),
  });
});
