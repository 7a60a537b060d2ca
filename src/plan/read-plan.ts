import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve } from 'node:path';
import { CountersignError, invalid } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import { orderByNeeds } from '../core/graph.js';
import { expectName, expectOption } from '../core/options.js';
import { oneLine, suggestion } from '../core/text.js';
import { bmad } from './bmad/format.js';
import { checklist } from './checklist.js';
import { kiro } from './kiro.js';
import { openSpec } from './openspec.js';
import type { Plan, PlanFormat, PlanItem, PlanSource } from './plan.js';
import { specKit } from './spec-kit.js';

/** Any markdown with checkboxes is a checklist, so that comes last. */
export const FORMATS: readonly PlanFormat[] = [bmad, specKit, kiro, openSpec, checklist];

/** Each item costs a commit and at least three model calls. */
const MAX_ITEMS = 2000;

/** An item with every default filled in. */
export type CheckedItem = PlanItem & Required<Pick<PlanItem, 'status' | 'needs' | 'criteria' | 'tasks'>>;

/** A plan whose ids are distinct, and whose items can be put in an order. */
export interface CheckedPlan extends Plan {
  /** The name of the format that read it. Absent for a source of your own. */
  format?: string;
  items: CheckedItem[];
}

/**
 * Reads the plan at `path` in the project `dir`, with your own source or else in whichever format it is. Order is read
 * from set phrases in English and, for spec-kit, some Japanese and Chinese. Other wording is missed without a warning.
 * Sections of criteria are known by their English titles.
 *
 * @throws a `CountersignError` with the file and the line, when it cannot be read or has a cycle.
 */
export async function readPlan(dir: string, path: string, source?: PlanSource): Promise<CheckedPlan> {
  expectName('dir', dir);
  expectName('path', path);
  const project = resolve(dir);
  if (source) return checkPlan(await source.load(project, path));
  const [, file = path, part = ''] = (!existsSync(resolve(project, path)) && /^(.+)(#[\w.-]+)$/.exec(path)) || [];
  const inProject = pathIn(project, file);
  for (const format of FORMATS) {
    if (!(await format.recognises(project, inProject))) continue;
    const plan = checkPlan(await format.load(project, inProject + part));
    return { ...withFaults(plan, (await format.faults?.(project, inProject + part)) ?? []), format: format.name };
  }
  throw invalid(
    `${path} is not a plan. Name a spec-kit feature, a Kiro spec, an OpenSpec change, a BMad epic, or a markdown file with checkboxes.`,
  );
}

/**
 * Applies faults to a plan. An open question blocks every `todo` item, since an agent would guess the answer. Other
 * errors become warnings, unless they are already reported.
 */
function withFaults(plan: CheckedPlan, faults: readonly Finding[]): CheckedPlan {
  const { warnings = [], items } = plan;
  const describe = ({ location, message }: Finding) => `${location?.file}:${location?.line}: ${message}`;
  const told = [...warnings, ...items.flatMap(({ obstacle }) => obstacle ?? [])];
  const isTold = ({ location, message }: Finding) =>
    told.some((text) => text.startsWith(`${location?.file}:${location?.line}: `) || text.includes(message));
  const question = faults.find(({ rule }) => rule === 'needs-clarification');
  const obstacle = question && `${describe(question)} ${question.fix}`;
  return {
    ...plan,
    items: items.map((item) => (obstacle && item.status === 'todo' ? { obstacle, ...item } : item)),
    warnings: [...warnings, ...faults.filter((fault) => fault.severity === 'error' && !isTold(fault)).map(describe)],
  };
}

/** The path relative to the project, with symlinks resolved. Throws if it is missing or outside the project. */
export function pathIn(dir: string, path: string): string {
  const place = resolve(dir, path);
  if (!existsSync(place)) throw new CountersignError('not-found', `${path} does not exist in ${dir}.`);
  const inside = relative(realpathSync(dir), realpathSync(place));
  if (/^\.\.(?:\/|$)/.test(inside))
    throw invalid(
      `${path} is outside the project ${dir}, where its ticks could not be committed. Run this from the project's own folder, or move the plan.`,
    );
  return inside || '.';
}

export function checkPlan(plan: Plan): CheckedPlan {
  expectOption(Array.isArray(plan?.items), 'source.load()', 'a plan, with a `name` and a list of `items`', plan);
  expectName('plan.name', plan.name);
  if (plan.items.length > MAX_ITEMS)
    throw new CountersignError(
      'limit-exceeded',
      `The plan ${plan.name} has ${plan.items.length} items, and the limit is ${MAX_ITEMS}.`,
    );
  for (const file of plan.files ?? []) expectOption(staysInside(file), 'plan.files', 'paths inside the project', file);
  const { criteria = [] } = plan;
  const isTexts = Array.isArray(criteria) && criteria.every((each) => typeof each === 'string' && each.trim());
  expectOption(isTexts, 'plan.criteria', 'a list of strings', criteria);
  const items = plan.items.map(withDefaults);
  const refuse = (item: PlanItem | undefined, problem: string) => invalid(`${placeOf(item) ?? plan.name}: ${problem}`);

  const byId = new Map<string, CheckedItem>();
  for (const item of items) {
    const twin = byId.get(item.id);
    if (twin) throw refuse(item, `The id ${item.id} is also that of "${twin.title}". Give each item its own.`);
    byId.set(item.id, item);
  }
  for (const item of items)
    for (const need of item.needs)
      if (!byId.has(need))
        throw refuse(
          item,
          `Item ${item.id} needs ${need}, which is not in the plan.${/\p{L}/u.test(need) ? suggestion(need, byId.keys()) : ''}`,
        );
  const [cycle] = orderByNeeds([...byId.keys()], (id) => byId.get(id)?.needs ?? []).cycles;
  if (cycle) throw refuse(byId.get(cycle[0] ?? ''), `These items need each other in a cycle: ${cycle.join(' → ')}.`);
  return { ...plan, name: oneLine(plan.name), items };
}

export function staysInside(path: string): boolean {
  return typeof path === 'string' && !isAbsolute(path) && !/(?:^|\/)(?:\.\.|\.git)(?:\/|$)/.test(path);
}

function withDefaults(item: PlanItem, index: number): CheckedItem {
  const option = `plan.items[${index}]`;
  expectName(`${option}.id`, item?.id);
  expectName(`${option}.title`, item.title);
  const { status = 'todo', needs = [], criteria = [], tasks = [] } = item;
  for (const [name, list] of Object.entries({ needs, criteria })) {
    const isList = Array.isArray(list) && list.every((each) => typeof each === 'string');
    expectOption(isList, `${option}.${name}`, 'a list of strings', list);
  }
  const isTasks = Array.isArray(tasks) && tasks.every((task) => typeof task?.text === 'string');
  expectOption(isTasks, `${option}.tasks`, 'a list of { text, done }', tasks);
  const named = { id: oneLine(item.id), title: oneLine(item.title) };
  return {
    ...item,
    ...named,
    status,
    needs: [...new Set(needs.map(oneLine))],
    criteria: [...new Set(criteria)],
    tasks,
  };
}

function placeOf(item: PlanItem | undefined): string | undefined {
  return item?.file && `${item.file}:${item.line ?? 1}`;
}
