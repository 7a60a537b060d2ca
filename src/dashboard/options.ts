import { expectKeys, expectOption } from '../core/options.js';
import type { WorkflowMemory } from '../memory/workflow-memory.js';
import { expectStore } from '../store/format.js';
import type { Store } from '../store/store.js';
import type { TaskBoard } from '../tasks/task-board.js';
import type { DashboardPart } from './site.js';

/** A value, or a function that gives it for the request of someone who is signed in. */
export type PerVisitor<T> = T | ((request: Request) => T | Promise<T>);

/** What a dashboard shows, and who decides on it. */
export interface DashboardOptions {
  /** To serve many tenants, give a function that picks the visitor's store, such as a `prefixStore`. */
  store: PerVisitor<Store>;
  /** Default: a board on `store`, with the built-in task types. */
  board?: PerVisitor<TaskBoard>;
  /** Default: the store's default project. */
  memory?: PerVisitor<WorkflowMemory>;
  /** Where it is mounted, such as `/admin/countersign`. Default: the root. */
  basePath?: string;
  /** The name of whoever is signed in. A visitor with no name can read and decide nothing, so a mounted dashboard needs it. */
  reviewer?(request: Request): string | null | undefined | Promise<string | null | undefined>;
  /** The signed-in user's roles, for approval requests that require a role. */
  roles?(request: Request): readonly string[] | null | undefined | Promise<readonly string[] | null | undefined>;
  /** The parts to hide from your users. A hidden section has no links, and its pages answer 404. */
  hide?: PerVisitor<readonly DashboardPart[]>;
  /** The currency of your clients' prices, as a code such as `EUR`. Default: `USD`. */
  currency?: string;
  /** @internal The enclosing server has authenticated the visitor, and the form asks for their name. */
  isGuarded?: boolean;
  /** Called after a decision, to resume its run, or that run's parent. It is not waited for. Leave it out if a worker runs. */
  resume?(runId: string, request: Request): unknown;
}

const PARTS: readonly DashboardPart[] = ['runs', 'tasks', 'insights', 'commands'];

export function checkOptions(options: DashboardOptions): void {
  expectKeys('createDashboard', options, 'store board memory basePath reviewer roles resume hide currency isGuarded');
  const { basePath = '', currency = 'USD', hide = [] } = options;
  if (typeof options.store !== 'function') expectStore(options.store);
  for (const part of ['board', 'memory'] as const) {
    const isShared = typeof options.store === 'function' && typeof options[part] === 'object';
    expectOption(!isShared, part, 'a function of the request, as `store` is', options[part]);
  }
  expectOption(/^(?:\/[\w.~-]+)*\/?$/.test(basePath), 'basePath', 'a path such as /admin/countersign', basePath);
  expectOption(/^[A-Z]{3}$/.test(currency), 'currency', 'a code such as USD', currency);
  if (typeof hide !== 'function') checkHidden(hide);
}

export function checkHidden(hide: readonly DashboardPart[]): readonly DashboardPart[] {
  const isKnown = Array.isArray(hide) && hide.every((part) => PARTS.includes(part));
  expectOption(isKnown, 'hide', `a list of some of ${PARTS.join(', ')}`, hide);
  return hide;
}

export async function pick<T>(part: PerVisitor<T>, request: Request): Promise<T> {
  return typeof part === 'function' ? (part as (request: Request) => T)(request) : part;
}
