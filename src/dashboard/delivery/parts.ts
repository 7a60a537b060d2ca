import { plural } from '../../core/text.js';
import type { UsageTotals } from '../../core/usage.js';
import { isWork } from '../../delivery/pull-request/account.js';
import { describeQuestion } from '../../delivery/pull-request/proof.js';
import type { Review } from '../../delivery/record/review.js';
import type { RunActivity } from '../../workflow/events.js';
import type { Run } from '../../workflow/run.js';
import { type Content, html } from '../html.js';
import { card, notice, pager } from '../parts.js';
import { fitted } from '../run/advice.js';
import { runLink, type Site } from '../site.js';
import { showChange } from './change.js';
import { type Item, type Output, workIn, workSoFar } from './items.js';
import { progressOf } from './progress.js';
import { readReview } from './review.js';
import { waiverRows } from './waivers.js';
import { provedAmong, usageOfAll, workCard } from './work.js';

/** What a delivery adds to its run's page: the summary from its pull request, its items, and the diff. */
export async function deliveryParts(site: Site, run: Run, outcome: string, activities: readonly RunActivity[]) {
  const output = run.output as Output | undefined;
  const work = output ? workIn(output) : workSoFar(await progressOf(site, run), outcome === 'running');
  const latest = await readReview(site, run);
  const review = latest?.runId === run.id && latest.landed.length > 0 ? latest : undefined;
  const items = withLanded(work.items, review);
  const other = latest && latest.runId !== run.id ? await site.runs.get(latest.runId) : undefined;
  const edition = review ? `${review.tip}-${review.outline?.read.length}` : undefined;
  const isShown = site.query.get('live') === edition;
  return {
    edition,
    problems: [
      work.problems.map((text) => !review?.outline?.decisions.includes(text) && notice('wait', fitted(site, text))),
      other &&
        other.createdAt > run.createdAt &&
        notice(
          'plain',
          html`<a href="${runLink(site, other.id)}">A later run</a> has worked on this branch, and its page has the diff.`,
        ),
    ],
    figures: items.length > 0 ? figuresOf(site, run, items, review) : [],
    account: review && (await summaryOf(site, run, review)),
    work: workCard(site, items, activities, review?.lostTests ?? []),
    hasItemInProgress: items.some(({ phase }) => phase),
    change: review && html`<div${isShown && html` data-keep`}>${!isShown && (await showChange(site, review))}</div>`,
  };
}

/** Merges in the branch's landed items: those of other plans, and the details of those that an earlier run landed. */
function withLanded(items: readonly Item[], review: Review | undefined): Item[] {
  const landed = review?.landed ?? [];
  const isListed = (each: Item) => items.some(({ commit, id }) => (commit ? commit === each.commit : id === each.id));
  return [
    ...landed.filter((each) => !isListed(each)),
    ...items.map((item) => (item.checks.length === 0 && landed.find(({ commit }) => commit === item.commit)) || item),
  ];
}

function figuresOf({ money }: Site, run: Run, items: readonly Item[], review: Review | undefined): [string, Content][] {
  const planned = items.filter(isWork);
  const taken = planned.filter(({ status }) => status !== 'skipped');
  const landed = items.filter(({ status }) => status === 'landed');
  // A summary saved midway is out of date once the run continues, so use only that of a finished run.
  const final = run.output ? review : undefined;
  const [done, all] = final?.outline?.counts ?? [landed.filter(isWork).length, taken.length];
  const scope =
    run.workflow === 'chain' && !run.output
      ? ', in the epics begun'
      : taken.length < planned.length && `, with ${planned.length - taken.length} left out`;
  const proofs = landed.flatMap((item) => item.proofs);
  const unverified = landed.reduce((sum, item) => sum + item.unverified.length, 0);
  const planCalls = run.output ? run.usage.calls - usageOfAll(items).calls : 0;
  const whole = [usageOfAll(items), final?.usage].reduce(
    (a: UsageTotals, b) => (b && b.calls > a.calls ? b : a),
    run.usage,
  );
  const shown: ([string, Content] | false | undefined)[] = [
    [`Landed${scope || ''}`, `${done} of ${all}`],
    ['Faults caught', items.reduce((sum, { caught }) => sum + caught.length, 0)],
    proofs.length > 0 && [
      'Criteria with a test',
      `${provedAmong(proofs, review?.lostTests ?? []).length} of ${proofs.length}`,
    ],
    unverified > 0 && ['Not verified, in what landed', unverified],
    ['New tests', landed.reduce((sum, { testsAdded }) => sum + testsAdded, 0)],
    review?.tests && [
      `Tests that pass on ${review.tip?.slice(0, 10)}`,
      `${review.tests.passed} of ${review.tests.passed + review.tests.failed}`,
    ],
    planCalls > 0 && ['Calls for the plan as a whole', planCalls],
    whole !== run.usage && [`With earlier runs, ${plural(whole.calls, 'call')}`, money(whole.cost) ?? whole.calls],
  ];
  return shown.filter((each) => Array.isArray(each));
}

async function summaryOf(site: Site, run: Run, review: Review): Promise<Content> {
  const { changes = [], decisions = [] } = review.outline ?? {};
  const { questions = [] } = (run.output ?? {}) as Output;
  const rows = (title: string, all: readonly Content[]) =>
    all.length > 0 && card(title, html`<ul class="rows">${all}</ul>`);
  const open = [
    ...decisions.map((text) => html`<li>${fitted(site, text)}</li>`),
    ...(await waiverRows(site, run, review)),
  ];
  return [
    pager([
      ['The work', '#work'],
      ['The diff', '#change'],
      ['The timeline', '#timeline'],
    ]),
    rows(
      'What changes',
      changes.map(
        ({ text, isBreaking }) => html`<li>${isBreaking && html`<span class="badge bad">breaking</span> `}${text}</li>`,
      ),
    ),
    html`<div id="decisions">${rows('Needs a decision', open)}</div>`,
    rows(
      'What was answered',
      questions.flatMap((each) => (each.by ? html`<li>${describeQuestion(each)}</li>` : [])),
    ),
  ];
}
