import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../support/package.js';
import { ROOT, startNode, tempDir, until } from '../support/system.js';

/** Bundles the example into a folder with nothing else in it but the driver that Node 20 needs. */
async function bundle() {
  const dir = tempDir();
  const flags = ['--bundle', '--platform=node', '--format=esm', `--outfile=${join(dir, 'service.mjs')}`];
  expect(
    await run(ROOT, [join(ROOT, 'node_modules/.bin/esbuild'), 'examples/service/main.js', ...flags]),
  ).toMatchObject({ code: 0 });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(join(ROOT, 'node_modules/better-sqlite3'), join(dir, 'node_modules/better-sqlite3'));
  return dir;
}

test('the service is killed, and its second version deployed, while the runs of two tenants wait', async () => {
  const [dir, heard] = [await bundle(), []];
  const receiver = createServer(async (request, response) => response.end(String(heard.push(await json(request)))));
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void receiver.close());

  let origin = '';
  async function deploy(RELEASE) {
    const notify = {
      NOTIFY_URL: `http://127.0.0.1:${receiver.address().port}`,
      NOTIFY_SECRET: 'a dummy secret for tests',
    };
    const service = startNode(['service.mjs'], {
      cwd: dir,
      env: { RELEASE, PORT: '0', SECRET: 'dummy', PASSWORD: 'dummy', ...notify },
    });
    origin = String(await once(service.child.stdout, 'data')).trim();
    return service;
  }
  const call = (path, cookie = '', { headers, ...more } = {}) =>
    fetch(origin + path, { redirect: 'manual', headers: { cookie, ...headers }, ...more });
  const post = (path, cookie, form) => call(path, cookie, { method: 'POST', body: new URLSearchParams(form) });
  const textOf = async (...args) => (await call(...args)).text();
  const signIn = async (name) =>
    (await post('/login', '', { name, password: 'dummy' })).headers.get('set-cookie').split(';')[0];
  const create = async (user, title) => (await post('/reviews', user, { title })).headers.get('location');
  const hookOf = async (user, review) => /id="hook">([^<]+)/.exec(await textOf(review, user))[1];
  const scan = async (hook) => (await call(hook, '', { method: 'POST', body: '{"isClean":true}' })).status;
  const requestOf = (user, words) =>
    until(async () => new RegExp(`href="(/admin/approvals/\\w+)">${words}`).exec(await textOf('/admin/', user))?.[1]);
  const approve = async (user, request) => (await post(request, user, { decision: 'approved' })).status;

  const first = await deploy('1');
  const [north, legal, south] = await Promise.all(['editor@north', 'legal@north', 'editor@south'].map(signIn));
  const [ofNorth, ofSouth] = [await create(north, 'Spring'), await create(south, 'Summer')];
  const hook = await hookOf(north, ofNorth);
  expect([await scan(`${hook}x`), await scan(hook), await scan(hook)]).toEqual([403, 202, 200]);
  const request = await requestOf(north, 'Publish');
  expect([await approve('', request), await approve(south, request), await approve(legal, request)]).toEqual([
    401, 404, 403,
  ]);
  expect([(await call(ofNorth, south)).status, (await call(ofNorth)).status]).toEqual([404, 401]);
  const stream = (await call(`${ofNorth}/events`, north)).body.pipeThrough(new TextDecoderStream());
  let seen = '';
  for await (const chunk of stream) {
    seen += chunk;
    if (seen.includes('approval-requested') && seen.endsWith('\n\n')) break;
  }
  first.child.kill('SIGKILL');
  await first.done;

  const second = await deploy('2');
  const last = [...seen.matchAll(/^id: (\d+)/gm)].at(-1)[1];
  const rest = textOf(`${ofNorth}/events`, north, { headers: { 'last-event-id': last } });
  expect(await approve(north, request)).toBe(303);
  const whole = seen + (await rest);
  expect(whole).toMatch(/Writing for north[\s\S]*"run-completed"\n\n$/);
  expect(await textOf(`${ofNorth}/events`, north)).toBe(whole);

  // The old run needs no legal review, and a new one does.
  await scan(await hookOf(south, ofSouth));
  await approve(south, await requestOf(south, 'Publish'));
  expect(await textOf(`${ofSouth}/events`, south)).toMatch(/"run-completed"\n\n$/);
  const next = await create(north, 'Autumn');
  await scan(await hookOf(north, next));
  await approve(legal, await requestOf(legal, 'Is'));
  await approve(north, await requestOf(north, 'Publish'));
  expect(await textOf(`${next}/events`, north)).toMatch(/approval-decided legal[\s\S]*"run-completed"\n\n$/);

  const ends = () =>
    new Map(heard.flatMap(({ type, id, metadata }) => (type === 'run-ended' ? [[id, metadata.tenant]] : [])));
  await until(() => ends().size === 3);
  expect([...ends().values()].sort()).toEqual(['north', 'north', 'south']);
  second.child.kill('SIGTERM');
  expect(await second.done).toMatchObject({ code: 0 });
});
