import { bullets, paragraphs } from '../../agent/prompt.js';
import { excerpt, listed, oneLine, plural } from '../../core/text.js';
import { forForge, inline, section } from '../../report/escape.js';
import { asText } from '../commit/convention.js';
import type { BranchRecord } from '../record/branch-record.js';
import { describeWaiverAnswer, type Outline } from '../record/review.js';
import { type ItemResult, labelOf, type PlanQuestion, type PlanResult } from '../result.js';
import { UPDATE } from '../update.js';
import { type BranchReport, isWork, type LandedItem } from './account.js';
import { describeProof, lines } from './proof.js';
import type { Summary } from './summary.js';

/** GitHub takes 65,536 characters, and a person may add some of their own. */
const MAX_LENGTH = 60_000;
/** The most entries of one kind in the pull request's opening. The proof section has the rest. */
const SHOWN = 8;

const isUnfinished = ({ status }: ItemResult) => status !== 'skipped';
const firstLine = ({ message, title }: ItemResult) => message?.split('\n')[0] ?? title;
const capped = (texts: string[], what: string) =>
  texts.length > SHOWN
    ? [...texts.slice(0, SHOWN), `There are ${texts.length - SHOWN} more ${what} in the proof below.`]
    : texts;

/**
 * The pull request for a whole branch: what changes, what needs a decision, what is worth reading, and the collapsed
 * proof. `left` lists the items that the run did not land, unless the record's entry for the plan already does.
 */
export function describePullRequest(
  account: BranchReport,
  run: Pick<PlanResult, 'name' | 'questions' | 'warnings'> & { left: ItemResult[] },
  record: BranchRecord,
) {
  const { landed, tests, tip = '' } = account;
  const stored = record.get('summary');
  const summary = stored?.tip === tip && stored.changes.length > 0 ? stored : undefined;
  const plans = record.values('plan');
  const others = [...plans.flatMap((plan) => plan.left), ...run.left];
  const left = others.filter(isUnfinished);
  const work = landed.filter(isWork);
  const questions = run.questions ?? [];

  const counts: Outline['counts'] = [work.length, work.length + left.filter(isWork).length];
  const changes = changesIn(landed, summary);
  const waivers = describeWaivers(landed, record);

  const standing = [
    `${counts[0]} of ${plural(counts[1], 'item')} landed.`,
    tests &&
      `${plural(tests.passed, 'test passes', 'tests pass')} on ${tip.slice(0, 10)}${tests.failed > 0 ? `, and ${tests.failed} that failed before still do` : ''}.`,
  ];
  const decisions = [
    ...account.alerts,
    ...capped(
      left.map((item) => `Not in this branch: ${labelOf(item)}. ${excerpt(item.reason ?? '', 600)}`),
      'such items',
    ),
    ...waivers,
    ...capped(questions.flatMap(describeAssumption), 'assumptions'),
    ...describeUnproved(
      account,
      plans.flatMap(({ unproved }) => unproved),
    ),
    ...(summary?.decisions ?? []),
  ];
  const opening = paragraphs(
    section(
      '## What changes',
      bullets(changes.map(({ text, isBreaking }) => `${isBreaking ? '**Breaking:** ' : ''}${inline(text)}`)),
    ),
    standing.filter(Boolean).join(' '),
    section('## Needs a decision', lines(decisions)),
    describeReading(landed, summary),
  );
  const facts = {
    goals: plans.flatMap(({ goal }) => goal ?? []),
    left: others,
    questions,
    unproved: plans.flatMap(({ unproved }) => unproved),
    warnings: run.warnings,
  };
  const proof = describeProof(account, facts, MAX_LENGTH - forForge(opening).length);
  const closes = plans.flatMap(({ issue, left }) =>
    issue ? `${left.some(isUnfinished) ? 'Part of' : 'Closes'} #${issue}.` : [],
  );
  const title = summary?.title ?? (work.length === 1 && work[0] ? firstLine(work[0]) : (plans[0]?.name ?? run.name));
  return {
    title: excerpt(asText(title), 100),
    body: `${paragraphs(forForge(opening), closes.join(' '), proof)}\n`,
    isDraft: left.length > 0,
    outline: {
      changes,
      counts,
      decisions: decisions.filter((text) => !waivers.includes(text)),
      read: summary?.read ?? [],
    },
  };
}

/** The list of changes. One that its author calls breaking is listed even if the summary omits it. */
function changesIn(landed: readonly LandedItem[], summary: Summary | undefined): Outline['changes'] {
  const { changes = [] } = summary ?? {};
  const breaking = changes.filter(({ isBreaking }) => isBreaking);
  const covered = new Set(breaking.flatMap(({ items }) => items));
  const unlisted = landed.flatMap((item, index) => (covered.has(index + 1) ? [] : (item.breaking ?? [])));
  const fromCommit = (item: ItemResult) => {
    const [subject = item.title, body = ''] = item.message?.split('\n\n') ?? [];
    const said = subject.endsWith('…')
      ? body
      : [subject.replace(/^\w+(?:\(.*?\))?!?: /, ''), /^breaking change/i.test(body) ? '' : body]
          .filter(Boolean)
          .join('. ');
    return excerpt(
      said.replace(/^\p{Ll}(?=\p{Ll}* )/u, (letter) => letter.toUpperCase()),
      400,
    );
  };
  const others = summary
    ? changes.flatMap(({ text, isBreaking }) => (isBreaking ? [] : text))
    : landed.filter((item) => isWork(item) || item.message?.startsWith('fix')).map(fromCommit);
  return [
    ...[...breaking.map(({ text }) => text), ...unlisted].map((text) => ({ text, isBreaking: true })),
    ...others.slice(0, 50).map((text) => ({ text, isBreaking: false })),
  ];
}

function describeWaivers(landed: readonly ItemResult[], record: BranchRecord): string[] {
  const waivers = landed.flatMap((item) => (item.id === UPDATE ? [] : item.waivers));
  const described = waivers.map(({ id, message, by, reason }) => {
    const answer = record.get('waiver', id);
    const said = answer ? ` ${excerpt(describeWaiverAnswer(answer), 400)}` : '';
    return `Waived by ${by}: ${excerpt(message, 200)} ${excerpt(reason, 300)}${said} To confirm it, say in a review: \`/waive ${id} REASON\``;
  });
  return capped(described, 'waivers');
}

function describeAssumption({ question, answer, by }: PlanQuestion): string[] {
  // Show the text only up to the first question mark. The proof section has the rest.
  const [asked] = oneLine(question).split(/(?<=\?) /);
  return answer && !by ? [`${asked} Assumed, and not confirmed: ${answer}`] : [];
}

function describeUnproved({ landed, lostTests }: BranchReport, ofPlans: readonly string[]): string[] {
  const lost = landed
    .flatMap(({ proofs }) => proofs)
    .filter(({ tests }) => tests.length > 0 && tests.every((id) => lostTests.includes(id)));
  const quoted = (criteria: readonly string[]) =>
    listed(
      criteria.map((criterion) => `"${excerpt(criterion, 120)}"`),
      3,
    );
  return [
    ...(ofPlans.length > 0
      ? [`No test proves ${plural(ofPlans.length, 'requirement')} of the plan: ${quoted(ofPlans)}`]
      : []),
    ...(lost.length > 0
      ? [`The tests that proved these are not in the last commit: ${quoted(lost.map(({ criterion }) => criterion))}`]
      : []),
  ];
}

function describeReading(landed: readonly ItemResult[], summary: Summary | undefined): string {
  if (!summary)
    return section(
      '## Worth reading',
      lines(
        capped(
          landed.flatMap((item) => [...(item.reviewerConcerns ?? []), ...item.concerns]),
          'concerns',
        ),
      ),
    );
  const places = summary.read.map(
    ({ file, from, to, why }) => `\`${file}:${from}${to > from ? `-${to}` : ''}\` ${why}`,
  );
  const [toRead, changed] = summary.lines;
  return section(
    '## Worth reading',
    places.length > 0 && paragraphs(`${toRead} of ${plural(changed, 'changed line')}:`, lines(places)),
  );
}
