import { hasCode } from '../../core/errors.js';
import { fingerprint } from '../../core/hash.js';
import { joinPath } from '../../core/scope.js';
import { excerpt, listed } from '../../core/text.js';
import type { PlanSource } from '../../plan/plan.js';
import type { CheckedPlan } from '../../plan/read-plan.js';
import { Runs } from '../../workflow/runs.js';
import { ITEMS, type PlanProgress } from '../progress.js';
import { digestsOf, nameIn } from '../record/digest.js';
import { takeAnswers } from '../record/questions.js';
import type { RunResources } from '../run-resources.js';
import type { PlanInput } from './options.js';
import { readInputPlan } from './read-backlog.js';

/** The top-level steps that stay valid when the plan changes. */
const LASTING = ['branch', 'sandbox', '(phases)', ITEMS];

/** Reads the plan again. Keeps any item that a tracker has dropped or closed because this run ticked it. */
export async function currentPlan(
  dir: string,
  input: PlanInput,
  source: PlanSource | undefined,
  progress: PlanProgress,
): Promise<CheckedPlan> {
  const plan = await readInputPlan(dir, input, source);
  const before = progress.openings.at(-1)?.plan;
  if (!before || plan.files?.length) return plan;
  const items = [...plan.items];
  for (const [index, item] of before.items.entries()) {
    const { phase, result } = progress.of(item.id) ?? {};
    if (result ? result.status !== 'landed' : phase !== 'land') continue;
    const now = items.findIndex(({ id }) => id === item.id);
    if (now < 0) items.splice(index, 0, item);
    else if (items[now]?.status !== item.status) items[now] = item;
  }
  return { ...plan, items };
}

const versionOf = (plan: CheckedPlan) =>
  fingerprint([
    [...digestsOf(plan, '')],
    plan.items.map(({ status, needs, obstacle, tasks }) => [status, needs, obstacle, tasks]),
    plan.criteria,
  ]);

/** How a plan differs from what a run read, if it does. */
export function describeChange(before: CheckedPlan, now: CheckedPlan): string | undefined {
  if (versionOf(before) === versionOf(now)) return undefined;
  const [old, current] = [before, now].map((plan) => {
    const digests = digestsOf(plan, '');
    return new Map(
      plan.items.map(({ id, title }) => [nameIn(digests.get(id) ?? ''), { title, digest: digests.get(id) }]),
    );
  }) as [Titles, Titles];
  const titles = (label: string, from: Titles, test: (name: string) => boolean) => {
    const found = [...from].flatMap(([name, { title }]) => (test(name) ? `"${excerpt(title, 60)}"` : []));
    return found.length > 0 ? ` ${label}: ${listed(found, 5)}.` : '';
  };
  return [
    'The plan has changed since this run read it.',
    titles('New', current, (name) => !old.has(name)),
    titles('Gone', old, (name) => !current.has(name)),
    titles('Reworded', current, (name) => old.has(name) && old.get(name)?.digest !== current.get(name)?.digest),
  ].join('');
}

type Titles = Map<string, { title: string; digest: string | undefined }>;

/** The scopes that a run must redo if its plan has changed: those of changed items, and all that read the plan. */
export async function outdatedIn(
  runId: string,
  input: PlanInput,
  resources: RunResources,
  source: PlanSource | undefined,
): Promise<string[]> {
  const progress = await resources.progressOf(runId);
  const before = progress.openings.at(-1)?.plan;
  // The user may be on another branch, which lacks the plan, and GitHub may be out of reach.
  const now =
    before &&
    (await currentPlan(resources.dir, input, source, progress).catch((error) =>
      hasCode(error, 'not-found') || hasCode(error, 'inconclusive') ? undefined : Promise.reject(error),
    ));
  if (!before || !now || !describeChange(before, now)) return [];
  await takeAnswers(resources.record, runId);
  const [old, current] = [digestsOf(before, ''), digestsOf(now, '')];
  const kept = new Set([...old].flatMap(([id, digest]) => (current.get(id) === digest ? joinPath(ITEMS, id) : [])));
  const scopes = (await new Runs(resources.options.store).events(runId)).flatMap((event) => {
    const [top = '', item] = 'path' in event ? event.path.split('/') : [];
    return top === ITEMS && item ? `${top}/${item}` : top;
  });
  return [...new Set(scopes)].filter((scope) => scope && !LASTING.includes(scope) && !kept.has(scope));
}
