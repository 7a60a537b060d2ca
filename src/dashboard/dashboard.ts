import { Approvals } from '../approval/approvals.js';
import { type Choice, textOf } from '../core/decision.js';
import { CountersignError, hasCode, messageOf } from '../core/errors.js';
import { expectKeys, expectOption } from '../core/options.js';
import { WorkflowMemory } from '../memory/workflow-memory.js';
import { expectStore } from '../store/format.js';
import type { Store } from '../store/store.js';
import { TaskBoard } from '../tasks/task-board.js';
import { placeOf } from '../workflow/prefix-store.js';
import { Runs, rootOf } from '../workflow/runs.js';
import { readAsset } from './assets.js';
import { insightsPage } from './insights.js';
import { layout } from './layout.js';
import { empty } from './parts.js';
import { isForeign, readForm, respond } from './protocol.js';
import { decide } from './request/decide.js';
import { saveDraft, typedIn } from './request/drafts.js';
import { findRequest, requestPage } from './request/page.js';
import { queuePage } from './request/queue.js';
import { runsPage } from './run/list.js';
import { runPage } from './run/page.js';
import { type Page, requestLink, runLink, type Site } from './site.js';
import { taskPage, tasksPage } from './tasks.js';

/** A value, or a function that gives it for the request of someone who is signed in. */
export type PerVisitor<T> = T | ((request: Request) => T | Promise<T>);

/** What a dashboard shows, and who decides on it. */
export interface DashboardOptions {
  /** To serve many tenants, give a function that picks the visitor's, such as a `prefixStore`. */
  store: PerVisitor<Store>;
  /** Default: one on the store, with the built-in types. */
  board?: PerVisitor<TaskBoard>;
  /** Default: the store's default project. */
  memory?: PerVisitor<WorkflowMemory>;
  /** Where it is mounted, such as `/admin/countersign`. Default: the root. */
  basePath?: string;
  /** The name of whoever is signed in. A visitor with no name can read and decide nothing, so a mounted dashboard needs it. */
  reviewer?(request: Request): string | null | undefined | Promise<string | null | undefined>;
  /** Their roles, for requests that ask for one. */
  roles?(request: Request): readonly string[] | null | undefined | Promise<readonly string[] | null | undefined>;
  /** @internal The server around it has let the visitor in, and the form asks for their name. */
  isGuarded?: boolean;
  /** Called after a decision, to carry its run on, or that run's parent. It is not waited for. Leave it out if a worker runs. */
  resume?(runId: string, request: Request): unknown;
}

const PAGES = new Map<string, (site: Site, id: string) => Promise<Page>>([
  ['', queuePage],
  ['approvals/ID', requestPage],
  ['runs', runsPage],
  ['runs/ID', runPage],
  ['tasks', tasksPage],
  ['tasks/ID', taskPage],
  ['insights', insightsPage],
]);

/** Two tenants may have runs with one id. */
const runKey = (store: Store, runId: string) => JSON.stringify([placeOf(store).prefix, runId]);

/** A standard request handler. It has no login of its own, and serves only those whom `reviewer` names. */
export function createDashboard(options: DashboardOptions): (request: Request) => Promise<Response> {
  expectKeys('createDashboard', options, 'store board memory basePath reviewer roles resume isGuarded');
  const { basePath = '' } = options;
  if (typeof options.store !== 'function') expectStore(options.store);
  for (const part of ['board', 'memory'] as const) {
    const isShared = typeof options.store === 'function' && typeof options[part] === 'object';
    expectOption(!isShared, part, 'a function of the request, as `store` is', options[part]);
  }
  expectOption(/^(?:\/[\w.~-]+)*\/?$/.test(basePath), 'basePath', 'a path such as /admin/countersign', basePath);
  const base = basePath.replace(/\/$/, '');
  const stalled = new Map<string, string>();
  const page = (status: number, content: Page) => respond(status, 'text/html', layout(base, content));
  const problem = (status: number, title: string, hint: string) =>
    page(status, { title, section: 'approvals', body: empty(title, hint) });

  async function siteFor(request: Request, reviewer: string | undefined): Promise<Site> {
    const pick = async <T>(part: PerVisitor<T>) =>
      typeof part === 'function' ? (part as (request: Request) => T)(request) : part;
    const store = await pick(options.store);
    return {
      base,
      store,
      reviewer,
      query: new URL(request.url).searchParams,
      roles: (await options.roles?.(request)) ?? [],
      drafter: reviewer ?? '-',
      approvals: new Approvals(store),
      runs: new Runs(store),
      board: (await pick(options.board)) ?? new TaskBoard({ store }),
      memory: (await pick(options.memory)) ?? new WorkflowMemory({ store }),
      whyStalled: (runId) => stalled.get(runKey(store, runId)),
    };
  }

  async function carryOn({ store, runs }: Site, askedBy: string, request: Request): Promise<void> {
    let runId = askedBy;
    try {
      runId = (await rootOf(runs, askedBy))?.id ?? askedBy;
      stalled.delete(runKey(store, runId));
      await options.resume?.(runId, request);
    } catch (error) {
      // Whoever has the run takes the decision in.
      if (!hasCode(error, 'busy')) stalled.set(runKey(store, runId), messageOf(error));
    }
  }

  async function post(site: Site, id: string, request: Request, isDraft: boolean): Promise<Response> {
    if (isForeign(request)) return problem(403, 'Refused', 'The form came from another site.');
    const { subject, isEditable } = await findRequest(site, id);
    const form = await readForm(request, isEditable ? textOf(subject) : undefined);
    if (isDraft) {
      await saveDraft(site, id, typedIn(form));
      return respond(200, 'text/plain', '');
    }
    if (form.has('discard')) {
      await saveDraft(site, id, { ...typedIn(form), content: undefined });
      return respond(303, 'text/plain', '', { location: requestLink(site, id) });
    }
    const result = await decide(site, id, form.get('decision') as Choice, typedIn(form));
    if ('typed' in result) return page(result.status, await requestPage(site, id, result));
    const { runId, taskId, decision } = result;
    if (!decision) return respond(303, 'text/plain', '', { location: requestLink(site, id) });
    if (runId) void carryOn(site, runId, request);
    else await site.board.advance();
    return respond(303, 'text/plain', '', { location: runId ? runLink(site, runId) : `${base}/tasks/${taskId}` });
  }

  async function route(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    const path = `${pathname}/`.startsWith(`${base}/`) ? pathname.slice(base.length + 1).replace(/\/$/, '') : '?';
    const [section = '', id, ...more] = path.split('/').map(decodeURIComponent);
    const asset = request.method === 'POST' ? undefined : await readAsset(path);
    if (asset) return respond(200, asset.type, asset.text);
    const given = await options.reviewer?.(request);
    const reviewer = (typeof given === 'string' && given.trim()) || undefined;
    if (!reviewer && !options.isGuarded)
      return options.reviewer
        ? problem(401, 'Sign in first', 'These pages are for people who are signed in.')
        : problem(
            403,
            'Nobody is let in',
            'Give createDashboard a `reviewer` function, which names whoever is signed in.',
          );
    const site = await siteFor(request, reviewer);
    if (request.method === 'POST' && section === 'approvals' && id && ['', 'draft'].includes(more.join('/')))
      return post(site, id, request, more.length > 0);
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return respond(405, 'text/plain', 'Not allowed', { allow: 'GET, HEAD' });
    const render = more.length === 0 && PAGES.get(id === undefined ? section : `${section}/ID`);
    if (render) return page(200, await render(site, id ?? ''));
    return problem(404, 'Not found', 'There is no such page.');
  }

  return (request) =>
    route(request).catch((error) => {
      if (hasCode(error, 'not-found') || hasCode(error, 'invalid-input') || error instanceof URIError)
        return problem(404, 'Not found', messageOf(error));
      if (error instanceof CountersignError)
        return problem(error.code === 'limit-exceeded' ? 413 : 500, 'That did not work', error.message);
      throw error;
    });
}
