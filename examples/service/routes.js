import { CountersignError, prefixStore } from 'countersign';
import { createDashboard } from 'countersign/dashboard';
import { eventStream, homePage, loginPage, progressPage } from './pages.js';
import { versionsOn } from './reviews.js';

const STATUSES = { 'not-found': 404, 'invalid-input': 400, 'limit-exceeded': 413 };
const redirect = (location, headers) => new Response(null, { status: 303, headers: { location, ...headers } });

/** A handler from a `Request` to a `Response`. Each tenant sees only its own prefix of the store. */
export function createRoutes({ store, login, release }) {
  const newestFor = (tenant) => versionsOn(prefixStore(store, tenant), release).at(-1);
  const dashboard = createDashboard({
    basePath: '/admin',
    store: (request) => prefixStore(store, login.userOf(request).tenant),
    reviewer: (request) => login.userOf(request)?.name,
    roles: (request) => login.userOf(request).roles,
  });

  async function scanned(request, tenant, id, token) {
    if (!login.isSame(token, login.hookToken(tenant, id))) return new Response(null, { status: 403 });
    const isNew = await newestFor(tenant).runs.send(id, 'scan', await request.json());
    return new Response(null, { status: isNew ? 202 : 200 });
  }

  async function reviews(request, { tenant }, id, part) {
    const workflow = newestFor(tenant);
    if (request.method === 'POST') {
      const title = new URLSearchParams(await request.text()).get('title');
      return redirect(`/reviews/${(await workflow.create({ title }, { metadata: { tenant } })).id}`);
    }
    if (!id) return homePage(await workflow.runs.list({ limit: 50 }));
    const run = await workflow.get(id);
    if (!run) return new Response(null, { status: 404 });
    if (part !== 'events') return progressPage(run, `/hooks/${tenant}/${id}/${login.hookToken(tenant, id)}`);
    const after = Number(request.headers.get('last-event-id'));
    // 204 tells the browser not to connect again.
    const isOver =
      ['completed', 'failed', 'cancelled'].includes(run.status) &&
      (await workflow.runs.events(id, { after, limit: 1 })).length === 0;
    return isOver
      ? new Response(null, { status: 204 })
      : eventStream(workflow.runs.watch(id, { after, signal: request.signal }));
  }

  async function route(request) {
    const [, section, ...rest] = new URL(request.url).pathname.split('/');
    if (section === 'admin') return dashboard(request);
    if (section === 'hooks' && request.method === 'POST' && rest.length === 3) return scanned(request, ...rest);
    if (section === 'login' && request.method === 'POST') {
      const form = new URLSearchParams(await request.text());
      const cookie = login.cookieFor(form.get('name'), form.get('password') ?? '');
      return cookie ? redirect('/', { 'set-cookie': cookie }) : loginPage();
    }
    const user = login.userOf(request);
    return user ? reviews(request, user, ...rest) : loginPage();
  }

  return (request) =>
    route(request).catch((error) => {
      const status = error instanceof SyntaxError ? 400 : error instanceof CountersignError && STATUSES[error.code];
      if (!status) console.error(error);
      return new Response(status ? error.message : 'That did not work.', { status: status || 500 });
    });
}
