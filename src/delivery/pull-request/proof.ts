import { bullets, paragraphs } from '../../agent/prompt.js';
import { duration, excerpt, listed, plural } from '../../core/text.js';
import { describeUsage } from '../../core/usage.js';
import { forForge, inline, section, table } from '../../report/escape.js';
import { type ItemResult, labelOf, type PlanQuestion, UNCONFINED } from '../result.js';
import type { BranchReport } from './account.js';

/** The most tests to name for one criterion. */
const MAX_TESTS = 5;

interface Facts {
  goals: string[];
  left: ItemResult[];
  questions: PlanQuestion[];
  unproved: string[];
  warnings: string[];
}

export const lines = (texts: readonly string[]) => bullets(texts.map(inline));
const folded = (title: string, body: string) => `<details>\n<summary>${title}</summary>\n\n${body}\n\n</details>`;

/**
 * A collapsed section on what was proved, what was caught, and what nobody has checked. Parts that would make it longer
 * than `limit` are left out.
 */
export function describeProof(account: BranchReport, facts: Facts, limit: number): string {
  const { landed, lostTests, usage, alerts } = account;
  const { goals, left, questions, unproved } = facts;
  const warnings = [
    ...facts.warnings.filter((each) => !alerts.includes(each)),
    ...(landed.some(({ unconfined }) => unconfined) ? [UNCONFINED] : []),
  ];
  const all = [...landed, ...left.filter(({ status }) => status !== 'skipped')];
  const parts = [
    ...goals.map((goal) => inline(excerpt(goal.replaceAll('**', '').replace(/^#+ /gm, ''), 600))),
    `The branch took ${describeUsage(usage)}.`,
    all.length > 1 && table(['Item', 'Outcome', 'Criteria with a test', 'Caught', 'Cost', 'Time'], all.map(rowOf)),
    section('### Questions', lines(questions.map(describeQuestion))),
    section('### Not proved', lines(unproved)),
    section(
      '### Left out',
      lines(left.flatMap((item) => (item.status === 'skipped' ? `${labelOf(item)}. ${item.reason}` : []))),
    ),
    section('### Warnings', lines(warnings)),
    ...landed.map((item) => describeItem(item, lostTests)),
    landed.some(({ proofs }) => proofs.length > 0) &&
      'Each test named here ran and passed. A hidden test was written from the criteria by a call that saw neither the code nor its tests. Any other was matched to its criterion by a model, in a call of its own.',
  ].flatMap((part) => (part ? forForge(part) : []));
  let room = limit;
  const shown = parts.filter(({ length }) => {
    const fits = length < room;
    if (fits) room -= length + 2;
    return fits;
  });
  const rest =
    shown.length < parts.length &&
    `${plural(parts.length - shown.length, 'part')} of the proof did not fit. \`countersign deliver --json\` prints all of it.`;
  const proofs = landed.flatMap((item) => item.proofs);
  const proved = proofs.filter(({ tests }) => tests.some((id) => !lostTests.includes(id))).length;
  return folded(
    `Proof: ${proved} of ${plural(proofs.length, 'criterion', 'criteria')} with a test`,
    paragraphs(...shown, rest),
  );
}

export function describeQuestion({ question, answer, by }: PlanQuestion): string {
  return `${question} ${answer === undefined ? 'This is open.' : `${by ? `Answered by ${by}` : 'Assumed'}: ${answer}`}`;
}

function rowOf({ id, title, status, proofs, caught, usage, seconds }: ItemResult): (string | number)[] {
  const proved =
    proofs.length > 0 ? `${proofs.filter(({ tests }) => tests.length > 0).length} of ${proofs.length}` : '';
  return [
    excerpt(labelOf({ id, title })),
    status,
    proved,
    caught.length,
    describeUsage(usage),
    duration(seconds * 1000),
  ];
}

function describeItem(item: ItemResult, lostTests: readonly string[]): string {
  const {
    commit = '',
    proofs,
    checks,
    caught,
    waivers,
    unverified,
    concerns,
    decisions,
    filesChanged,
    testsAdded,
  } = item;
  const rows = proofs.map(({ criterion, tests, hidden }) => {
    const names = tests.map((id) => (lostTests.includes(id) ? `${id} (not in the last commit)` : id));
    return [criterion, `${hidden ? 'Hidden: ' : ''}${listed(names, MAX_TESTS) || 'No test'}`];
  });
  const facts = [plural(filesChanged.length, 'file'), plural(testsAdded, 'new test'), describeUsage(item.usage)];
  return paragraphs(
    `### ${inline(labelOf(item))}`,
    `Commit ${commit.slice(0, 10)}${checks.length > 0 ? `: ${facts.join(', ')}` : ''}.`,
    rows.length > 0 && table(['Criterion', 'Tests that prove it'], rows),
    section('**Checks**', lines(checks)),
    section('**Caught before it landed**', lines(caught.map(({ gate, message }) => `${gate}: ${message}`))),
    section(
      '**Waived**',
      lines(waivers.map(({ id, message, by, reason }) => `${message} Waived by ${by}: ${reason} (${id})`)),
    ),
    section('**Not verified as it landed**', lines(unverified)),
    section("**The reviewer's concerns**", lines(item.reviewerConcerns ?? [])),
    section("**The author's concerns**", lines(concerns)),
    section("**The author's decisions**", lines(decisions.map(({ what, why }) => `${what} Why: ${why}`))),
  );
}
