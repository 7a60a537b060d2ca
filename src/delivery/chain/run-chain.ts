import { join } from 'node:path';
import type { Records } from '../../change/landing.js';
import { hasCode } from '../../core/errors.js';
import { readTextIfPresent } from '../../core/files.js';
import { loadUat, uatPath } from '../../uat/load.js';
import { signalOf } from '../../uat/signals.js';
import type { WorkflowContext } from '../../workflow/context.js';
import { runAcceptance } from '../acceptance/run-acceptance.js';
import { runEpic } from '../epic/run-epic.js';
import { asRecords, commitRecords, type Delivery, readingTip } from '../on-branch.js';
import { formatHandoff, handoffPath } from './handoff.js';
import type { ChainInput, EpicChainOptions } from './options.js';
import { type ChainPlan, formatPlan, type PlannedLink, planPath } from './plan.js';
import { reportOnRun, reportPath } from './report.js';
import type { ChainLink, ChainResult } from './result.js';

interface Chain {
  delivery: Delivery;
  plan: ChainPlan;
  input: ChainInput;
  options: EpicChainOptions;
}

export async function runChain(ctx: WorkflowContext, chain: Chain): Promise<ChainResult> {
  const { delivery, plan, input, options } = chain;
  const order = plan.epics.map(({ id }) => id).join(', ');
  const warnings = [...delivery.warnings];
  async function record(scope: string, message: string, records: Records): Promise<void> {
    warnings.push(...(await commitRecords(ctx.child(scope), delivery, message, () => records)));
  }
  await record(
    'opening',
    `docs(chain): plan epics ${order}`,
    asRecords([{ name: planPath(plan.records), content: formatPlan(plan) }]),
  );

  const links: ChainLink[] = [];
  for (const [index, planned] of plan.epics.entries()) {
    const { id } = planned;
    const link = await ctx.checkpoint(
      `epic-${id}`,
      (scope) => keptBack(planned, links, input) ?? runLink(scope, chain, planned),
    );
    const successors = plan.epics.filter(({ needs }, at) => at === index + 1 || needs.includes(id));
    const handoffs = successors.map((next) => ({
      name: handoffPath(plan.records, id, next.id),
      content: formatHandoff(link, next.id),
    }));
    if (input.handoff !== false && link.delivery && handoffs.length > 0)
      await record(`handoff ${id}`, `docs(epic-${id}): hand off`, asRecords(handoffs));
    ctx.emit({ type: 'progress', message: `Epic ${id}: ${link.status}. ${link.reason ?? ''}`.trim() });
    links.push(link);
  }

  const has = (...statuses: ChainLink['status'][]) => links.some(({ status }) => statuses.includes(status));
  const status = has('failed') ? 'failed' : has('inconclusive', 'not-reached') ? 'inconclusive' : 'passed';
  if (input.report === false) return { status, epics: links, warnings };
  await record('report', `docs(chain): report on epics ${order}`, {
    paths: [reportPath(plan.records)],
    async write(dir) {
      const report = await reportOnRun(options.store, { id: ctx.runId, status }, (path) =>
        readTextIfPresent(join(dir, path)),
      );
      await asRecords(report ? [report] : []).write(dir);
    },
  });
  return { status, epics: links, report: reportPath(plan.records), warnings };
}

function keptBack(
  { id, action, needs, unmet }: PlannedLink,
  before: readonly ChainLink[],
  input: ChainInput,
): ChainLink | undefined {
  if (action === 'skip') return { epic: id, status: 'skipped', reason: `It comes before epic ${input.startFrom}.` };
  const halt = input.uatBlocking && before.find(({ acceptance, status }) => acceptance && status !== 'passed');
  if (halt)
    return { epic: id, status: 'not-reached', reason: `The acceptance tests of epic ${halt.epic} stopped the chain.` };
  const undelivered = before.filter(
    ({ status, delivery }) => status === 'not-reached' || delivery?.status === 'failed',
  );
  const [missing] = [...unmet, ...needs.filter((need) => undelivered.some(({ epic }) => epic === need))];
  return missing
    ? { epic: id, status: 'not-reached', reason: `It needs epic ${missing}, which was not delivered.` }
    : undefined;
}

async function runLink(ctx: WorkflowContext, chain: Chain, { id, action }: PlannedLink): Promise<ChainLink> {
  const { skip, skipDone, uat: isOn = true, maxFixAttempts } = chain.input;
  const { store, source, uat = {} } = chain.options;
  const { dir } = chain.delivery.resources;
  const delivery =
    action === 'deliver'
      ? await ctx.checkpoint('delivery', (scope) =>
          runEpic(scope, chain.delivery, { epic: id, skip, skipDone }, source),
        )
      : undefined;
  if (delivery?.status === 'failed') {
    const unfinished = delivery.items.filter(({ status }) => status === 'failed' || status === 'blocked');
    const reason = [...unfinished.map((story) => `Story ${story.id}: ${story.status}.`), ...delivery.issues].join(' ');
    return { epic: id, status: 'failed', delivery, reason };
  }
  if (!isOn && delivery?.status === 'inconclusive')
    return { epic: id, status: 'inconclusive', delivery, reason: 'Its stories have no acceptance criteria.' };
  if (!isOn)
    return delivery ? { epic: id, status: 'passed', delivery } : { epic: id, status: 'skipped', reason: 'It is done.' };

  const loadFrom = (where: string) =>
    loadUat(id, { dir: where }).catch((error) => (hasCode(error, 'not-found') ? undefined : Promise.reject(error)));
  const document = await ctx.step(
    'load',
    async () =>
      (await loadFrom(dir)) ?? (await readingTip(ctx, chain.delivery, loadFrom)) ?? { name: uatPath(id), content: '' },
  );
  const job = { dir, store, records: chain.plan.records, epic: id, document, uat, maxFixAttempts };
  const acceptance = await runAcceptance(ctx.child('uat'), job, chain.delivery);
  const { verdict } = acceptance;
  if (verdict.status === 'passed' || verdict.mode === 'skip')
    return { epic: id, status: 'passed', delivery, acceptance };
  const detail = document.content ? verdict.summary : `${document.name} is missing or empty`;
  return {
    epic: id,
    status: verdict.status,
    delivery,
    acceptance,
    reason: `Acceptance tests: ${signalOf(verdict)} (${detail}).`,
  };
}
