import { request } from 'node:http';
import { InMemoryStore, prefixStore } from 'countersign';
import { createDashboard, serveDashboard } from 'countersign/dashboard';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, cli, startNode, tempDir, until } from '../support/system.js';
import { feature, proposal, setUpBoard } from '../support/tasks.js';
import { setUp } from '../support/workflows.js';

const HOSTILE =
  '<script>alert(1)</script> <img src="https://example.com/a.png"> ![b](https://example.com/b.png) [c](javascript:alert(1)) "><i>';

async function mount(subject, options = {}, policy = {}) {
  const { store, workflow, pending } = setUp((ctx) => ctx.approval('go', { summary: HOSTILE, subject, ...policy }));
  const run = await workflow.start(undefined, { id: `a/b ${HOSTILE}` });
  const [{ id }] = await pending();
  const resume = (runId) => workflow.resume(runId);
  const handler = createDashboard({ store, basePath: '/admin', reviewer: () => 'owner', resume, ...options });
  const get = (path) => handler(new Request(`http://app.test/admin${path}`));
  const post = (form, headers = {}) =>
    handler(
      new Request(`http://app.test/admin/approvals/${id}`, {
        method: 'POST',
        headers,
        body: new URLSearchParams(form),
      }),
    );
  return { store, workflow, run, id, get, post, pending };
}

test('text from agents stays text on every page, and nothing remote is loaded', async () => {
  const { store, get, id, run } = await mount({
    name: 'a.md',
    content: `# Title\n\n**Bold** ${HOSTILE}\n\n<!-- hidden -->`,
  });
  const { board, hand } = setUpBoard({ store });
  await board.create(feature({ feature_description: HOSTILE, [HOSTILE]: [{ [HOSTILE]: HOSTILE }] }));
  await hand('architect', proposal({ approach: HOSTILE }));
  for (const path of [
    '/',
    `/approvals/${id}`,
    '/runs',
    `/runs/${encodeURIComponent(run.id)}`,
    `/tasks?from=${encodeURIComponent(HOSTILE)}`,
    '/tasks/1',
    '/insights',
  ]) {
    const response = await get(path);
    expect([response.status, response.headers.get('content-security-policy')]).toEqual([
      200,
      expect.stringContaining("default-src 'none'"),
    ]);
    expect(await response.text()).not.toMatch(/<script>|<img src="http|href="javascript|<i>/);
  }
  expect(await (await get(`/approvals/${id}`)).text()).toMatch(
    /<h3 id="L1">Title<\/h3>[\s\S]*<strong>Bold<\/strong>[\s\S]*hidden/,
  );
});

test('a decision is made under the name that the host gives, and resumes the run', async () => {
  const { post, workflow, run, get } = await mount('Go?', { reviewer: () => 'signed-in' });
  const response = await post({
    decision: 'approved_with_conditions',
    reviewer: 'somebody else',
    conditions: 'A, or B\r\nC',
  });
  expect(response.status).toBe(303);
  await until(async () => (await workflow.get(run.id)).status === 'completed');
  expect((await workflow.get(run.id)).output).toMatchObject({ reviewer: 'signed-in', conditions: ['A, or B', 'C'] });
  expect((await get(response.headers.get('location').replace('/admin', ''))).status).toBe(200);
  expect((await post({ decision: 'rejected' })).status).toBe(409);
});

test('a refused decision keeps what was typed, and a foreign or oversized form decides nothing', async () => {
  const { post, pending, get } = await mount({ amount: 3 });
  const refused = await post({ decision: 'approved', reviewer: 'owner', notes: 'My long note', conditions: 'One' });
  expect([refused.status, await refused.text()]).toEqual([
    400,
    expect.stringMatching(/You have written conditions[\s\S]*My long note/),
  ]);
  const form = { decision: 'approved', reviewer: 'owner' };
  const answers = [
    post(form, { origin: 'http://other.test' }),
    post(form, { 'sec-fetch-site': 'same-site' }),
    post({ ...form, notes: 'x'.repeat(300_000) }),
  ];
  const pages = ['/tasks/x', '/runs/none', '/approvals/none', '/%ff', '/../style.css', '/style.css'].map(get);
  expect((await Promise.all([...answers, ...pages])).map(({ status }) => status)).toEqual([
    403, 403, 413, 404, 404, 404, 404, 404, 200,
  ]);
  expect(await pending()).toHaveLength(1);
});

test.each([
  [401, () => undefined],
  [401, () => ' '],
  [403, undefined],
])('a visitor with no name gets %i, and only the assets', async (status, reviewer) => {
  const { get, post, id, pending } = await mount('Go?', { reviewer });
  const asked = [get('/'), get(`/approvals/${id}`), get('/runs'), post({ decision: 'approved', reviewer: 'owner' })];
  expect((await Promise.all(asked)).map((each) => each.status)).toEqual(Array(4).fill(status));
  expect([(await get('/style.css')).status, (await pending()).length]).toEqual([200, 1]);
});

test('a decision by someone who is not asked gets 403', async () => {
  const { post, pending } = await mount('Go?', {}, { approvers: ['counsel'] });
  const response = await post({ decision: 'approved' });
  expect([response.status, await response.text()]).toEqual([403, expect.stringContaining('owner may not decide')]);
  expect(await pending()).toHaveLength(1);
});

test("a tenant can neither see nor decide another's requests", async () => {
  const shared = new InMemoryStore();
  const ids = {};
  for (const name of ['acme', 'bolt']) {
    const ask = (ctx) => ctx.approval('go', { summary: `Pay ${name}?` });
    const run = await setUp(ask, { store: prefixStore(shared, name) }).workflow.start(undefined, { id: name });
    ids[name] = run.waiting[0].approvalId;
  }
  const tenant = (request) => request.headers.get('x-tenant');
  const handler = createDashboard({ store: (request) => prefixStore(shared, tenant(request)), reviewer: tenant });
  const as = (name, path, init = {}) =>
    handler(new Request(`http://app.test${path}`, { headers: { 'x-tenant': name }, ...init }));
  expect((await (await as('acme', '/')).text()).match(/Pay \w+/g)).toEqual(['Pay acme']);
  const approve = () => ({ method: 'POST', body: 'decision=approved' });
  const asked = [
    as('acme', `/approvals/${ids.bolt}`),
    as('acme', '/runs/bolt'),
    as('acme', `/approvals/${ids.bolt}`, approve()),
    as('bolt', `/approvals/${ids.bolt}`, approve()),
  ];
  expect((await Promise.all(asked)).map(({ status }) => status)).toEqual([404, 404, 404, 303]);
});

test('task trees are filtered by type, status and date', async () => {
  const { store, get } = await mount('Go?');
  const { board } = setUpBoard({ store });
  await board.create(feature());
  const today = new Date().toISOString().slice(0, 10);
  const queries = [
    'type=design_proposal&status=pending',
    `from=${today}&to=${today}`,
    'type=fix_bug',
    'status=failed',
    'to=2020-01-01',
  ];
  const pages = await Promise.all(queries.map(async (query) => (await get(`/tasks?${query}`)).text()));
  expect(pages.map((page) => page.includes('Add dark mode'))).toEqual([true, true, false, false, false]);
});

test('standalone, it needs its token, and refuses foreign hosts and origins', async () => {
  const { url, close } = await serveDashboard({ store: setUpBoard().store });
  onTestFinished(close);
  const status = (address, headers = {}) =>
    new Promise((resolve) => request(address, { headers }, (response) => resolve(response.resume().statusCode)).end());
  const { origin, port, hostname } = new URL(url);
  expect(hostname).toBe('127.0.0.1');
  const asked = [
    status(url),
    status(origin),
    status(`${origin}/${'a'.repeat(32)}/`),
    status(url, { host: `other.test:${port}` }),
    status(url, { origin: 'http://other.test' }),
  ];
  expect(await Promise.all(asked)).toEqual([200, 401, 401, 403, 403]);
});

test("the CLI serves the project's store until it is stopped", async () => {
  const dir = tempDir();
  await cli(dir, ['tasks', 'create', '--task', 'fix_bug', '--context', '{"error_message":"It throws"}']);
  const { child, output, done } = startNode([CLI, 'dashboard'], { cwd: dir });
  const url = await until(() => /http\S+/.exec(output.stdout)?.[0]);
  expect(await (await fetch(`${url}tasks`)).text()).toContain('It throws');
  child.kill('SIGINT');
  expect((await done).code).toBe(0);
});
