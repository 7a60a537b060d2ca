import { Approvals } from '../approval/approvals.js';
import { type Choice, textOf } from '../core/decision.js';
import { CountersignError, hasCode, messageOf } from '../core/errors.js';
import { WorkflowMemory } from '../memory/workflow-memory.js';
import type { Store } from '../store/store.js';
import { TaskBoard } from '../tasks/task-board.js';
import { placeOf } from '../workflow/prefix-store.js';
import { Runs, rootOf } from '../workflow/runs.js';
import { readAsset } from './assets.js';
import { answerWaiver } from './delivery/waivers.js';
import { insightsPage } from './insights.js';
import { layout } from './layout.js';
import { checkHidden, checkOptions, type DashboardOptions, pick } from './options.js';
import { empty } from './parts.js';
import { browserOf, isForeign, readForm, respond } from './protocol.js';
import { decide } from './request/decide.js';
import { saveDraft, typedIn } from './request/drafts.js';
import { findRequest, requestPage } from './request/page.js';
import { queuePage } from './request/queue.js';
import { runsPage } from './run/list.js';
import { findRun, runPage } from './run/page.js';
import { type Page, requestLink, runLink, type Site, shows, taskLink } from './site.js';
import { taskPage, tasksPage } from './tasks.js';

const PAGES = new Map<string, (site: Site, id: string) => Promise<Page>>([
  ['', queuePage],
  ['approvals/ID', requestPage],
  ['runs', runsPage],
  ['runs/ID', runPage],
  ['tasks', tasksPage],
  ['tasks/ID', taskPage],
  ['insights', insightsPage],
]);
/** Every section, to hide from the navigation of a visitor who is refused access. */
const SECTIONS = ['approvals', 'runs', 'tasks', 'insights'];

/** Includes the store's prefix, since two tenants may have runs with the same id. */
const runKey = (store: Store, runId: string) => JSON.stringify([placeOf(store).prefix, runId]);
const redirect = (location: string) => respond(303, 'text/plain', '', { location });

/**
 * A Fetch API request handler. It has no login of its own, and serves only the visitors whom `reviewer` names. Anyone
 * else gets 401, and without that option everyone gets 403. It refuses forms from other sites, and its pages load
 * nothing from another address.
 */
export function createDashboard(options: DashboardOptions): (request: Request) => Promise<Response> {
  checkOptions(options);
  const { basePath = '', currency = 'USD' } = options;
  const base = basePath.replace(/\/$/, '');
  const stalled = new Map<string, string>();
  const [coarse, fine] = [2, 4].map(
    (maximumFractionDigits) => new Intl.NumberFormat('en', { style: 'currency', currency, maximumFractionDigits }),
  );
  const page = (hidden: readonly string[], status: number, content: Page) =>
    respond(status, 'text/html', layout(base, content, hidden));
  const problem = (hidden: readonly string[], status: number, title: string, hint: string) =>
    page(hidden, status, { title, section: 'approvals', body: empty(title, hint) });

  async function siteFor(request: Request, reviewer: string | undefined, drafter: string): Promise<Site> {
    const store = await pick(options.store, request);
    return {
      base,
      store,
      reviewer,
      drafter,
      query: new URL(request.url).searchParams,
      roles: (await options.roles?.(request)) ?? [],
      hidden: checkHidden(await pick(options.hide ?? [], request)),
      money: (amount) => (amount ? (amount < 0.1 ? fine : coarse)?.format(amount) : undefined),
      approvals: new Approvals(store),
      runs: new Runs(store),
      board: (await pick(options.board, request)) ?? new TaskBoard({ store }),
      memory: (await pick(options.memory, request)) ?? new WorkflowMemory({ store }),
      whyStalled: (runId) => stalled.get(runKey(store, runId)),
    };
  }

  async function resumeRun({ store, runs }: Site, askedBy: string, request: Request): Promise<void> {
    let runId = askedBy;
    try {
      runId = (await rootOf(runs, askedBy))?.id ?? askedBy;
      stalled.delete(runKey(store, runId));
      await options.resume?.(runId, request);
    } catch (error) {
      // `busy` means that another process is executing the run, and that process applies the decision.
      if (!hasCode(error, 'busy')) stalled.set(runKey(store, runId), messageOf(error));
    }
  }

  async function postDecision(site: Site, id: string, request: Request, isDraft: boolean): Promise<Response> {
    const { subject, isEditable } = await findRequest(site, id);
    const form = await readForm(request, isEditable ? textOf(subject) : undefined);
    if (isDraft) {
      await saveDraft(site, id, typedIn(form));
      return respond(200, 'text/plain', '');
    }
    if (form.has('discard')) {
      await saveDraft(site, id, { ...typedIn(form), content: undefined });
      return redirect(requestLink(site, id));
    }
    const result = await decide(site, id, form.get('decision') as Choice, typedIn(form), form.get('seen'));
    if ('typed' in result) return page(site.hidden, result.status, await requestPage(site, id, result));
    const { runId, taskId, decision } = result;
    if (!decision) return redirect(requestLink(site, id));
    if (runId) void resumeRun(site, runId, request);
    else await site.board.advance();
    if (!shows(site, runId ? 'runs' : 'tasks')) return redirect(requestLink(site, id));
    return redirect(runId ? runLink(site, runId) : taskLink(site, taskId));
  }

  async function postWaiver(site: Site, id: string, request: Request): Promise<Response> {
    const refused = await answerWaiver(site, await findRun(site, id), await readForm(request));
    return refused
      ? page(site.hidden, refused.status, await runPage(site, id, refused.message))
      : redirect(`${runLink(site, id)}#decisions`);
  }

  async function route(site: Site, path: string, request: Request): Promise<Response> {
    const [section = '', id, ...more] = path.split('/').map(decodeURIComponent);
    const [isPost, rest] = [request.method === 'POST', more.join('/')];
    const missing = () => problem(site.hidden, 404, 'Not found', 'There is no such page.');
    if (site.hidden.includes(section)) return missing();
    if (isPost && isForeign(request)) return problem(site.hidden, 403, 'Refused', 'The form came from another site.');
    if (isPost && section === 'approvals' && id && ['', 'draft'].includes(rest))
      return postDecision(site, id, request, rest === 'draft');
    if (isPost && section === 'runs' && id && !rest) return postWaiver(site, id, request);
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return respond(405, 'text/plain', 'Not allowed', { allow: 'GET, HEAD' });
    const render = more.length === 0 && id?.trim() !== '' && PAGES.get(id === undefined ? section : `${section}/ID`);
    return render ? page(site.hidden, 200, await render(site, id ?? '')) : missing();
  }

  function explain(hidden: readonly string[], error: unknown): Response {
    if (error instanceof URIError) return problem(hidden, 404, 'Not found', 'There is no such page.');
    if (hasCode(error, 'not-found') || hasCode(error, 'invalid-input'))
      return problem(hidden, 404, 'Not found', messageOf(error));
    if (!(error instanceof CountersignError)) throw error;
    return problem(hidden, error.code === 'limit-exceeded' ? 413 : 500, 'That did not work', error.message);
  }

  async function admit(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    const path = `${pathname}/`.startsWith(`${base}/`) ? pathname.slice(base.length + 1).replace(/\/$/, '') : '?';
    const asset = request.method === 'POST' ? undefined : await readAsset(path);
    if (asset) return respond(200, asset.type, asset.text);
    const given = await options.reviewer?.(request);
    const reviewer = (typeof given === 'string' && given.trim()) || undefined;
    if (!reviewer && !options.isGuarded)
      return options.reviewer
        ? problem(SECTIONS, 401, 'Sign in first', 'These pages are for people who are signed in.')
        : problem(
            SECTIONS,
            403,
            'Nobody is let in',
            'Give createDashboard a `reviewer` function, which names whoever is signed in.',
          );
    const { id, cookie } = reviewer ? { id: reviewer } : browserOf(request);
    const site = await siteFor(request, reviewer, id);
    const response = await route(site, path, request).catch((error) => explain(site.hidden, error));
    if (cookie) response.headers.set('set-cookie', cookie);
    return response;
  }

  return (request) => admit(request).catch((error) => explain(SECTIONS, error));
}
