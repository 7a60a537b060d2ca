import { paragraphs } from '../agent/prompt.js';
import { describeDecision } from '../core/decision.js';
import { fingerprint } from '../core/hash.js';
import { joinPath } from '../core/scope.js';
import type { CheckedItem } from '../plan/read-plan.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { Assignment, PlanRun } from './assignment.js';
import { deliverItem, type Progress } from './deliver-item.js';
import { ITEMS } from './progress.js';
import { digestsOf, dueCriteria, nameFor } from './record/digest.js';
import { takeAnswers } from './record/questions.js';
import { report } from './report.js';
import { type ItemResult, labelOf, type PlanResult, untouched } from './result.js';
import { type Outcome, schedule } from './schedule.js';
import { isTogetherDue, TOGETHER, togetherBooks, togetherItem } from './together.js';
import { UPDATE, updateBooks, updateItem } from './update.js';

/** Delivers a plan's items in dependency order. A blocked item goes to a person at once, while the rest continue. */
export async function deliverItems(ctx: WorkflowContext, run: PlanRun): Promise<PlanResult> {
  const { resources, opening, phases } = run;
  const { record, input } = resources;
  const { plan, mark, warnings } = opening;
  await ctx.pin(
    'phases',
    phases.map(({ name }) => name),
  );
  for (const message of warnings) ctx.emit({ type: 'progress', message });

  const passedOver = new Map(opening.passedOver);
  const taken = plan.items.filter(({ id }) => !passedOver.has(id));
  const digests = digestsOf(plan, mark);
  const progress = new Map<string, Progress>();
  const ended = new Map<string, ItemResult>();

  async function deliver(item: CheckedItem, worktreeNumber: number, more?: Partial<Assignment>): Promise<Outcome> {
    const { id, obstacle } = item;
    const scope = ctx.child(ITEMS).child(id);
    const earlier = progress.get(id) ?? { result: untouched(item, 'blocked', obstacle), rounds: 0 };
    const digest = digests.get(id) ?? nameFor(mark, id);
    const assignment = { ...run, item, worktreeNumber, ended, due: dueCriteria(item, taken), digest, digests, ...more };
    const latest = obstacle ? earlier : await deliverItem(scope, assignment, earlier);
    const { status, commit, reason = '' } = latest.result;
    progress.set(id, latest);
    ended.set(id, latest.result);
    scope.emit({ type: 'progress', message: `Item ${id}: ${status}. ${commit?.slice(0, 10) ?? reason}`.trim() });
    // Only an edit to the plan can remove an obstacle.
    if (status !== 'blocked' || obstacle) return status === 'landed';

    const name = `blocked ${latest.rounds}`;
    const asked = { runId: ctx.runId, path: joinPath(scope.path, name) };
    const question = {
      question: reason,
      items: [labelOf(item)],
      plan: mark,
      digests: [digest],
      notes: input.notes,
      asked,
    };
    await scope.step(`question ${latest.rounds}`, () =>
      record.set('question', fingerprint([asked, digest]), { ...question, at: Date.now() }),
    );
    return { retry: askAbout(scope, name, item, latest) };
  }

  async function askAbout(scope: WorkflowContext, name: string, item: CheckedItem, { result, rounds }: Progress) {
    const { id, title, file, text = title } = item;
    const answer = await scope.ask(name, {
      kind: 'escalation',
      summary: `Item ${id} is blocked. ${result.reason}`,
      subject: { name: file ?? title, content: paragraphs(text, `It is blocked. ${result.reason}`) },
      choices: ['revise', 'rejected'],
    });
    if (answer.decision === 'revise') await scope.step(`answer ${rounds}`, () => takeAnswers(record, ctx.runId));
    else progress.set(id, { rounds, result: { ...result, reason: `${result.reason} ${describeDecision(answer)}` } });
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
  const reportAs = (name: string) => {
    const [together, update] = [TOGETHER, UPDATE].map((id) => progress.get(id)?.result);
    return report(ctx.child(name), run, { items: plan.items.map(resultOf), together, update, digests });
  };

  const met = opening.passedOver.flatMap(([id, { isMet }]) => (isMet ? id : []));
  // Report whenever the run only waits for people, so that they find a pull request for what has landed.
  let pauses = 0;
  const options = { slots: input.parallel ?? 1, met, onIdle: () => reportAs(`report ${++pauses}`) };
  await schedule(taken, options, deliver);

  const update = run.updates && (await ctx.step('update', () => updateItem(run)));
  if (update)
    await schedule([update], options, (item, worktreeNumber) =>
      deliver(item, worktreeNumber, { kind: 'update', merges: update.merges, books: updateBooks(run) }),
    );

  const last = togetherItem(plan);
  const isWhole = plan.items.every(({ id }) => met.includes(id) || progress.get(id)?.result.status === 'landed');
  const isWanted = run.hasHiddenTests && !input.skip?.includes('hidden-tests') && last.criteria.length > 0;
  if (isWhole && isWanted && (await ctx.step('together', () => isTogetherDue(run))))
    await schedule([last], options, (item, worktreeNumber) =>
      deliver(item, worktreeNumber, { kind: 'together', books: togetherBooks(run.books) }),
    );
  return reportAs('finish');
}
