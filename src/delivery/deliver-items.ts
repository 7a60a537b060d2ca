import { bullets } from '../agent/prompt.js';
import { describeDecision } from '../core/decision.js';
import type { CheckedItem } from '../plan/read-plan.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { PlanRun } from './assignment.js';
import { dueCriteria } from './backlog.js';
import { saveResult } from './branch-records.js';
import { deliverItem, type Progress } from './deliver-item.js';
import { finish } from './finish.js';
import { ITEMS } from './progress.js';
import { type ItemResult, type PlanResult, untouched } from './result.js';
import { type Outcome, schedule } from './schedule.js';
import { findTogether, TOGETHER, togetherBooks, togetherItem } from './together.js';

/** Delivers a plan's items in the order of their needs. A blocked one goes to a person at once, and the others go on. */
export async function deliverItems(ctx: WorkflowContext, run: PlanRun): Promise<PlanResult> {
  const { resources, opening, phases } = run;
  const { plan, branch, warnings } = opening;
  await ctx.pin(
    'phases',
    phases.map(({ name }) => name),
  );
  for (const message of warnings) ctx.emit({ type: 'progress', message });

  const passedOver = new Map(opening.passedOver);
  const taken = plan.items.filter(({ id }) => !passedOver.has(id));
  const progress = new Map<string, Progress>();
  const ended = new Map<string, ItemResult>();
  const notes = new Map<string, string[]>();
  const decisions: string[] = [];

  async function deliver(item: CheckedItem, slot: number): Promise<Outcome> {
    const { id, obstacle } = item;
    const scope = ctx.child(ITEMS).child(id);
    const earlier = progress.get(id) ?? { result: untouched(item, 'blocked', obstacle), rounds: 0 };
    const assignment = {
      ...run,
      item,
      slot,
      ended,
      due: dueCriteria(item, taken),
      books: id === TOGETHER ? togetherBooks(run.books) : run.books,
      decisions: bullets(decisions),
      notes: notes.get(id) ?? [],
    };
    const latest = obstacle ? earlier : await deliverItem(scope, assignment, earlier);
    const { result } = latest;
    const { status, commit, reason = '' } = result;
    progress.set(id, latest);
    ended.set(id, result);
    scope.emit({ type: 'progress', message: `Item ${id}: ${status}. ${commit?.slice(0, 10) ?? reason}`.trim() });
    // Only an edit to the plan can remove an obstacle, and a run reads its plan once.
    if (status !== 'landed') return status === 'blocked' && !obstacle && { retry: askAbout(scope, item, latest) };
    decisions.push(...result.decisions.map(({ what, why }) => `Item ${id}: ${what} Why: ${why}`));
    decisions.push(...(notes.get(id) ?? []).map((note) => `Item ${id}: a person answered: ${note}`));
    decisions.push(...result.concerns.map((concern) => `Item ${id}: its author warns: ${concern}`));
    if (commit) await scope.step('record', () => saveResult(resources.repository, branch, { ...result, commit }));
    return true;
  }

  async function askAbout(
    scope: WorkflowContext,
    { id, title, file, text }: CheckedItem,
    { result, rounds }: Progress,
  ) {
    const answer = await scope.ask(`blocked ${rounds}`, {
      kind: 'escalation',
      summary: `Item ${id} is blocked. ${result.reason}`,
      subject: { name: file ?? title, content: text ?? title },
      choices: ['revise', 'rejected'],
    });
    if (answer.decision !== 'revise')
      progress.set(id, { rounds, result: { ...result, reason: `${result.reason} ${describeDecision(answer)}` } });
    else if (answer.notes) notes.set(id, [...(notes.get(id) ?? []), answer.notes]);
    return answer.decision === 'revise';
  }

  function resultOf(item: CheckedItem): ItemResult {
    const why = passedOver.get(item.id);
    if (why) return untouched(item, 'skipped', why.reason);
    const lacking = item.needs.filter(
      (id) => !(passedOver.get(id)?.isMet ?? progress.get(id)?.result.status === 'landed'),
    );
    return (
      progress.get(item.id)?.result ??
      untouched(item, 'blocked', `It needs item ${lacking.join(', ')}, which has not landed.`)
    );
  }
  const report = (name: string) => {
    const items = plan.items.map(resultOf);
    const together = progress.get(TOGETHER)?.result;
    return ctx.step(name, () => finish(ctx.runId, run, items, together));
  };

  const met = opening.passedOver.flatMap(([id, { isMet }]) => (isMet ? id : []));
  // Whoever comes to answer should find the pull request of what has landed.
  let pauses = 0;
  const options = { slots: resources.input.parallel ?? 1, met, onIdle: () => report(`report ${++pauses}`) };
  await schedule(taken, options, deliver);

  const last = togetherItem(plan);
  const isWhole = plan.items.every(({ id }) => met.includes(id) || progress.get(id)?.result.status === 'landed');
  const isWanted = run.hasHiddenTests && !resources.input.skip?.includes('hidden-tests') && last.criteria.length > 0;
  if (isWhole && isWanted && (await ctx.step('together', () => findTogether(run))).isDue)
    await schedule([last], options, deliver);
  return report('finish');
}
