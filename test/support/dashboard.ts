import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createDashboard } from 'countersign/dashboard';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { openStore } from '../fixtures/open-store.js';
import { chromium } from '../toolbox/node_modules/playwright-core/index.mjs';
import { usePostgres } from './servers.js';
import { tempDir } from './system.js';

export const LAPTOP = { width: 1366, height: 650 };
const ROLES = { counsel: ['legal'] };

/** One browser for a test file. Each page has its own cookies, and notes what went wrong in it. */
export function useBrowser() {
  const launched = {};
  beforeAll(async () => {
    const executablePath = process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim();
    launched.browser = await chromium.launch({ executablePath });
  });
  afterAll(() => launched.browser.close());
  return async (url, viewport = LAPTOP) => {
    const context = await launched.browser.newContext({ viewport });
    onTestFinished(() => context.close());
    const page = await context.newPage();
    page.setDefaultTimeout(30_000);
    const faults = [];
    page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    await page.goto(url);
    return Object.assign(page, { faults, text: () => page.locator('main').innerText() });
  };
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });

/** Checks a page on a phone and on a laptop. SCREENSHOTS names a folder to save its pictures in. */
export async function expectToFit(page, name) {
  for (const viewport of [{ width: 360, height: 740 }, LAPTOP]) {
    await page.setViewportSize(viewport);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(viewport.width);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${viewport.width}.png`), fullPage: true });
  }
}

export async function tabTo(page, locator) {
  await locator.waitFor();
  const hasFocus = () => locator.evaluate((element) => element === document.activeElement);
  for (let presses = 0; presses < 60 && !(await hasFocus()); presses++) await page.keyboard.press('Tab');
  expect(await hasFocus()).toBe(true);
}

/** A host's own server, whose login sets a cookie, with the dashboard behind it at /admin. */
export async function startHost(options) {
  const nameIn = (cookie) => /user=(\w+)/.exec(cookie ?? '')?.[1];
  const reviewer = (request) => nameIn(request.headers.get('cookie'));
  const mount = () =>
    createDashboard({ basePath: '/admin', reviewer, roles: (request) => ROLES[reviewer(request)], ...options });
  let dashboard = mount();
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, `http://${headers.host}`);
    const { user, next } = Object.fromEntries(url.searchParams);
    if (url.pathname === '/login')
      return outgoing.writeHead(303, { 'set-cookie': `user=${user}`, location: next }).end();
    if (!nameIn(headers.cookie)) return outgoing.writeHead(401).end('Sign in');
    const body = method === 'POST' ? Readable.toWeb(incoming) : undefined;
    const response = await dashboard(new Request(url, { method, headers, body, duplex: 'half' }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  let port = 0;
  async function start() {
    dashboard = mount();
    await once(server.listen(port, '127.0.0.1'), 'listening');
    port = server.address().port;
  }
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  await start();
  onTestFinished(stop);
  const login = (user, path) =>
    `http://127.0.0.1:${port}/login?${new URLSearchParams({ user, next: `/admin${path}` })}`;
  return { start, stop, login };
}

/** For `describe.each`: each kind of store, with a function that opens an empty one. */
export function useStores() {
  const postgres = usePostgres();
  let tables = 0;
  async function open(place) {
    const store = await openStore(place);
    onTestFinished(() => store.close());
    return store;
  }
  return [
    ['SQLite', () => open(`${tempDir()}/store.db`)],
    ['PostgreSQL', () => open(`${postgres.url}#pages_${++tables}`)],
  ];
}
