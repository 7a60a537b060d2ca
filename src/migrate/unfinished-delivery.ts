import { readRequest } from '../approval/request.js';
import type { Decision } from '../core/decision.js';
import { hash } from '../core/hash.js';
import { joinPath } from '../core/scope.js';
import { type Backlog, passedOver } from '../delivery/backlog.js';
import { hasArchitecture } from '../delivery/opening.js';
import type { ItemResult } from '../delivery/result.js';
import { branchRef, commitsOn } from '../git/branch.js';
import { headOf, type Repository } from '../git/repository.js';
import { commit, remove } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { Blobs } from '../workflow/blobs.js';
import type { RunEventData } from '../workflow/events.js';
import type { History } from '../workflow/history.js';
import { keys } from '../workflow/keys.js';
import type { Run } from '../workflow/run.js';
import { EVENTS_PER_RECORD, readHistory, readRun, saveState } from '../workflow/run-records.js';
import { type StoryResult, upgradeItem, upgradeOutput, upgradeStory } from './results-2.js';
import { formerEngineKey } from './store-2.js';
import { saveCheckoutEdits, saveWorktreeEdits } from './unfinished-edits.js';

interface Upgrade {
  run: Run;
  history: History;
  /** What is appended to the journal. */
  events: RunEventData[];
  /** What people said of the stories that they sent back. */
  notes: string[];
  /** The commit that the work in a scope made, which a crash may have kept from the journal. */
  commitOf(scope: string): string | undefined;
  decisionAt(path: string): Promise<Decision | undefined>;
}

/**
 * Upgrades an unfinished delivery of format 1 or 2, so that it resumes after its last landed item. The journal is only
 * appended to: steps in progress are cleared, and each ended item gets a checkpoint in the current format. Resolves to
 * the run's input, or to nothing while it only waits for people, whose requests then stay as they are.
 */
export async function upgradeDelivery(store: Store, repository: Repository, run: Run): Promise<unknown> {
  const mark = await store.get(formerEngineKey(run.id));
  if (!mark) return run.input;
  const blobs = new Blobs(store, run.id);
  const history = await readHistory(store, run.id, blobs);
  const requests = await Promise.all(
    [...history.asking.keys()].map(async (id) => (await readRequest(store, id))?.value.request),
  );
  const isUnanswered = requests.every((request) => !request?.decision);
  const onlyWaits = run.waiting.length > 0 && run.waiting.every((wait) => wait.reason === 'approval' && !wait.resumeAt);
  if (onlyWaits && isUnanswered) return undefined;

  if (run.workflow === 'deliver') await saveWorktreeEdits(repository, run, history);
  if (run.status === 'cancelled') return run.input;
  if (run.workflow !== 'deliver') await saveCheckoutEdits(store, repository, run, history);

  const { branch } = run.input as { branch?: string };
  const commits = await commitsOn(repository.root, [branch ? branchRef(branch) : await headOf(repository.root)], []);
  const { state, version } = (await readRun(store, run.id, blobs)) as NonNullable<Awaited<ReturnType<typeof readRun>>>;
  const upgrade: Upgrade = {
    run,
    history,
    // The first `steps-cleared` event also tells the replay that the code may diverge from the journal.
    events: ['opening', 'report', ...state.escaped].map(cleared),
    notes: [],
    commitOf: (scope) => commits.find(({ trailers }) => trailers.Step?.startsWith(`${run.id}/${scope}/`))?.commit,
    decisionAt: async (path) =>
      [...history.decisions.values()].find((each) => each.path === path)?.decision ??
      requests.find((request) => request?.path === path)?.decision,
  };
  if (run.workflow === 'deliver') upgradePlan(upgrade, await headOf(repository.root));
  if (run.workflow === 'epic') await upgradeEpic(upgrade, '');
  if (run.workflow === 'chain') await upgradeChain(upgrade);

  const input = { ...(run.input as object), ...(upgrade.notes.length > 0 && { notes: upgrade.notes.join('\n\n') }) };
  const at = new Date().toISOString();
  const writes: StoreWrite[] = [remove(mark.key), saveState({ ...state, input, escaped: [] }, blobs, version)];
  // Append nothing to an empty journal: a run that has not begun writes its own first event.
  for (let index = 0; history.lastSeq > 0 && index < upgrade.events.length; index += EVENTS_PER_RECORD) {
    const entries = upgrade.events.slice(index, index + EVENTS_PER_RECORD).map((event) => ({ ...event, at }));
    writes.push({
      type: 'put',
      key: keys.log(run.id, history.lastSeq + 1 + index),
      value: blobs.packEvents(entries),
      expect: 0,
    });
  }
  return (await commit(store, [...writes, ...blobs.writes()])) ? input : undefined;
}

const cleared = (path: string): RunEventData => ({ type: 'steps-cleared', path });
const under = (scope: string, path: string) => (scope ? `${scope}/${path}` : path);

function resultAt<T>({ history }: Upgrade, path: string): T | undefined {
  const outcome = history.outcomes.get(path);
  return outcome && 'result' in outcome ? (outcome.result as T) : undefined;
}

/** The last of the numbered rounds in a scope that came to its end. */
function lastRound<T>(upgrade: Upgrade, scope: string): { number: number; ended?: T } {
  let number = 0;
  while (resultAt(upgrade, `${scope}/${number + 1}`)) number++;
  return { number, ended: resultAt<T>(upgrade, `${scope}/${number}`) };
}

function endItem({ events }: Upgrade, scope: string, result: ItemResult): void {
  const path = `${joinPath(under(scope, 'items'), result.id)}/1`;
  events.push({ type: 'checkpoint-completed', path, result: { result, rounds: 1 } });
}

function upgradePlan(upgrade: Upgrade, head: string | undefined): void {
  const { events, run, commitOf } = upgrade;
  const opening = resultAt<Backlog>(upgrade, 'open');
  if (!opening) return;
  const { task, startFrom } = run.input as { task?: string; startFrom?: string };
  const stages: Record<string, string> =
    opening.plan.format === 'bmad' ? { backlog: 'outline', review: 'implemented' } : {};
  const plan = { ...opening.plan, items: opening.plan.items.map((item) => ({ ...item, stage: stages[item.status] })) };
  const added = {
    plan,
    mark: task ? `task ${hash(task.trim()).slice(0, 10)}` : plan.name,
    passedOver: passedOver(opening.plan, opening, { startFrom }),
    hasArchitecture: hasArchitecture(opening.plan),
  };
  events.push(
    cleared('items'),
    { type: 'step-completed', path: 'branch', result: { branch: opening.branch, base: head, warnings: [] } },
    { type: 'step-completed', path: 'plan', result: { backlog: { ...opening, ...added } } },
    { type: 'step-completed', path: 'open', result: { ...opening, ...added } },
    // The run is in progress, so skip the questions that come before the first item.
    { type: 'step-completed', path: 'questions/material', result: null },
  );
  for (const { id, title } of plan.items) {
    const scope = joinPath('items', id);
    const { ended } = lastRound<{ result: ItemResult; setback?: unknown }>(upgrade, scope);
    const commit = commitOf(scope);
    if (ended && !ended.setback) endItem(upgrade, '', upgradeItem(ended.result));
    else if (commit) endItem(upgrade, '', { ...upgradeItem({ id, title, status: 'landed' }), commit });
  }
}

async function upgradeEpic(upgrade: Upgrade, scope: string): Promise<void> {
  const { events, notes, run } = upgrade;
  const stories =
    resultAt<{ epic: { stories: Record<'id' | 'key' | 'title', string>[] } }>(upgrade, under(scope, 'plan'))?.epic
      .stories ?? [];
  for (const { id, key, title } of stories) {
    const own = joinPath(scope, key);
    const { number, ended } = lastRound<{ result: StoryResult }>(upgrade, own);
    const commit = upgrade.commitOf(own);
    const decision = await upgrade.decisionAt(`${own}/blocked ${number}`);
    events.push(cleared(own));
    const known = ended && { ...upgradeStory(ended.result), title };
    if (commit)
      endItem(upgrade, scope, {
        ...upgradeItem({ id, title, status: 'landed' }),
        ...known,
        status: 'landed',
        key,
        commit,
      });
    else if (decision?.decision === 'revise')
      notes.push(...(decision.notes ? [`On story ${id}: ${decision.notes}`] : []));
    // With `commit: false`, a finished story's work was among the checkout's shelved edits, so the story runs again.
    else if (known && !(known.status === 'landed' && (run.input as { commit?: boolean }).commit === false))
      endItem(upgrade, scope, decision ? { ...known, status: 'failed' } : known);
  }
}

async function upgradeChain(upgrade: Upgrade): Promise<void> {
  for (const { id } of resultAt<{ epics: { id: string }[] }>(upgrade, 'plan')?.epics ?? []) {
    const path = [`epic-${id}`, `epic-${id}/delivery`].find((each) => resultAt(upgrade, each));
    if (path)
      upgrade.events.push({ type: 'checkpoint-completed', path, result: upgradeOutput(resultAt(upgrade, path)) });
    else await upgradeEpic(upgrade, `epic-${id}/delivery`);
  }
}
