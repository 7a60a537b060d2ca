import { describeDecision } from '../core/decision.js';
import { CountersignError } from '../core/errors.js';
import { describeFields } from '../tasks/describe.js';
import { findTasks, flatten, type TaskFilter } from '../tasks/queries.js';
import type { Task, TaskTree } from '../tasks/task.js';
import { TASK_STATUSES } from '../tasks/transitions.js';
import { type Content, html } from './html.js';
import { markdown } from './markdown.js';
import { ago, badge, card, empty, heading, live, pager, toneOf, words } from './parts.js';
import { type Page, type Site, withQuery } from './site.js';

const TREES = 30;
const MAX_DEPTH = 30;
const LOG_LINES = 100;
const DAY_MS = 86_400_000;

/** The trees that hold a task which matches the filters. */
export async function tasksPage(site: Site): Promise<Page> {
  const { base, query, board } = site;
  const day = (name: string, plus = 0) => {
    const time = Date.parse(query.get(name) ?? '');
    return Number.isNaN(time) ? undefined : new Date(time + plus);
  };
  const filter: TaskFilter = {
    type: query.get('type') || undefined,
    status: TASK_STATUSES.find((each) => each === query.get('status')),
    since: day('from'),
    before: day('to', DAY_MS),
  };
  const after = Number(query.get('after'));
  const { trees, next } = await findTrees(site, filter, Number.isSafeInteger(after) && after > 0 ? after : undefined);
  const pages = pager([
    query.has('after') && ['The newest tasks', withQuery(site, { after: undefined })],
    next !== undefined && ['Older tasks', withQuery(site, { after: next })],
  ]);
  const select = (label: string, name: string, values: readonly string[]) =>
    html`<label>${label}<select name="${name}"><option value="">Any</option>${values.map((value) => html`<option value="${value}" ${value === query.get(name) && 'selected'}>${words(value)}</option>`)}</select></label>`;
  const date = (label: string, name: string) =>
    html`<label>${label} <small>UTC</small><input type="date" name="${name}" value="${query.get(name) ?? ''}"></label>`;
  const list = trees.map((tree) => card(tree.title, html`<ul class="tree">${branch(site, tree)}</ul>`));
  const body = html`${heading('Tasks')}
    <form class="card filters" action="${base}/tasks" autocomplete="off">${select('Type', 'type', board.types)}${select('Status', 'status', TASK_STATUSES)}${date('From', 'from')}${date('To', 'to')}<button class="busy">Filter</button></form>
    ${live([trees.length > 0 ? list : empty('No tasks', 'None matches, or none has been created.'), pages])}`;
  return { title: 'Tasks', section: 'tasks', body };
}

/** A tree is listed at the position of its newest matching task, so it appears on only one page. */
async function findTrees({ board }: Site, filter: TaskFilter, after: number | undefined) {
  const { type, status, since, before } = filter;
  const matches = (task: Task) =>
    task.type === (type ?? task.type) &&
    task.status === (status ?? task.status) &&
    !(since && new Date(task.createdAt) < since) &&
    !(before && new Date(task.createdAt) >= before);
  const trees: TaskTree[] = [];
  const seen = new Set<number>();
  let last = after;
  for await (const { id } of findTasks(board.store, { ...filter, after: after ? { id: after } : undefined })) {
    if (seen.has(id)) continue;
    const tree = await board.tree(id);
    const tasks = flatten(tree).map(({ task }) => task);
    for (const task of tasks) seen.add(task.id);
    if (tasks.some((task) => task.id > id && matches(task))) continue;
    if (trees.length === TREES) return { trees, next: last };
    trees.push(tree);
    last = id;
  }
  return { trees, next: undefined };
}

function branch(site: Site, task: TaskTree, current?: number, depth = 0): Content {
  const { id, type, status, assignee, createdAt, children } = task;
  const below = depth < MAX_DEPTH ? children.map((child) => branch(site, child, current, depth + 1)) : html`<li>…</li>`;
  return html`<li><div class="row"><p class="meta"><a class="title" href="${site.base}/tasks/${id}" aria-current="${String(id === current)}">#${id} ${words(type)}</a><span>${assignee}</span>${ago(createdAt)}</p>${badge(status)}</div>
    ${children.length > 0 && html`<ul>${below}</ul>`}</li>`;
}

export async function taskPage(site: Site, given: string): Promise<Page> {
  const { board, base } = site;
  const id = Number(given);
  const task = Number.isSafeInteger(id) && id > 0 && (await board.get(id));
  if (!task) throw new CountersignError('not-found', 'There is no such task.');
  const { title, type, status, assignee, priority, reason, approvalId, approvals, conditions } = task;
  const isDecided = approvalId && (await site.approvals.get(approvalId))?.decision;
  const parts = Object.entries({ Result: task.result, Plan: task.plan, Context: task.context });
  const log = await board.logs(id);
  const isCut = log.length > LOG_LINES && !site.query.has('whole');
  const lines = log
    .slice(isCut ? -LOG_LINES : 0)
    .map(({ at, message }) => html`<li><p class="meta">${ago(at)}</p><p class="said">${message}</p></li>`);
  const body =
    live(html`${heading(title, [badge(status), html`<span>#${id} ${words(type)}</span><span>${assignee}</span><span>priority ${priority}</span>`])}
    ${isDecided && html`<p class="notice bad">The decision is recorded, and takes effect once a board that knows this task's type takes it in.</p>`}
    ${reason && !isDecided && html`<p class="notice ${toneOf(status)}">${reason} ${approvalId && html`<a href="${base}/approvals/${approvalId}">Review it</a>`}</p>`}
    <div class="split"><div>${card('Workflow', html`<ul class="tree">${branch(site, await board.tree(id), id)}</ul>`)}
    ${parts.map(([name, fields]) => fields && Object.keys(fields).length > 0 && card(name, markdown(describeFields(fields)).content))}</div>
    <div>${conditions.length > 0 && card('Conditions', html`<ul class="rows">${conditions.map((each) => html`<li>${each}</li>`)}</ul>`)}
    ${approvals.length > 0 && card('Approvals', html`<ul class="rows">${approvals.map((each) => html`<li>${describeDecision(each)}</li>`)}</ul>`)}
    ${card('Log', html`${pager([isCut && [`Show all ${log.length} lines`, '?whole=1']])}<ol class="rows">${lines}</ol>`)}</div></div>`);
  return { title, section: 'tasks', body };
}
