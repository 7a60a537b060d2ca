import type { Approvals } from '../approval/approvals.js';
import type { WorkflowMemory } from '../memory/workflow-memory.js';
import type { Store } from '../store/store.js';
import type { TaskBoard } from '../tasks/task-board.js';
import type { Runs } from '../workflow/runs.js';
import { type Content, html } from './html.js';

/** What the host application can hide: a section, or every shell command. */
export type DashboardPart = 'runs' | 'tasks' | 'insights' | 'commands';

/** The per-request context from which a page is rendered. */
export interface Site {
  /** What every link starts with. It has no slash at its end. */
  base: string;
  query: URLSearchParams;
  /** Who is signed in, if the host says. */
  reviewer: string | undefined;
  roles: readonly string[];
  /** The owner of unsent form drafts: the reviewer's name, or else this browser's id. */
  drafter: string;
  hidden: readonly string[];
  /** A cost with its currency. Absent if nobody reported one. */
  money(amount: number | undefined): string | undefined;
  store: Store;
  approvals: Approvals;
  runs: Runs;
  board: TaskBoard;
  memory: WorkflowMemory;
  /** Why a run could not be resumed after its decision, if it could not. */
  whyStalled(runId: string): string | undefined;
}

export interface Page {
  title: string;
  section: 'approvals' | 'runs' | 'tasks' | 'insights';
  body: Content;
}

export const runLink = ({ base }: Site, id: string) => `${base}/runs/${encodeURIComponent(id)}`;
export const requestLink = ({ base }: Site, id: string) => `${base}/approvals/${encodeURIComponent(id)}`;

export const taskLink = ({ base }: Site, id: number | string | undefined) => `${base}/tasks/${id}`;
export const shows = ({ hidden }: Site, part: DashboardPart) => !hidden.includes(part);

/** A link, or its text alone where the host hides the section that it leads to. */
export function linkTo(site: Site, section: DashboardPart, href: string, text: Content): Content {
  return shows(site, section) ? html`<a href="${href}">${text}</a>` : html`<span>${text}</span>`;
}

/** The page's own query with these changes. An absent value removes its name. */
export function withQuery({ query }: Site, changes: Record<string, string | number | undefined>): string {
  const entries = Object.entries({ ...Object.fromEntries(query), live: undefined, ...changes });
  return `?${new URLSearchParams(entries.flatMap(([name, value]) => (value ? [[name, String(value)] as [string, string]] : [])))}`;
}
