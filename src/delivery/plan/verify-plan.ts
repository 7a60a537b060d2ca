import { z } from 'zod';
import type { Agent } from '../../agent/agent.js';
import { bullets, numbered, paragraphs } from '../../agent/prompt.js';
import { rethrowUnlessFault } from '../../core/check-gate.js';
import { hasCode, invalid } from '../../core/errors.js';
import { type Artifact, type Finding, hasErrors } from '../../core/gate.js';
import { expectKeys } from '../../core/options.js';
import { passThrough, type Scope } from '../../core/scope.js';
import { clip, excerpt, listed } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { diffOf } from '../../git/trees.js';
import { readingIn, withWorktree } from '../../git/worktree/lend.js';
import { HiddenTestGate, type HiddenTestGateOptions } from '../../hidden-tests/hidden-test-gate.js';
import type { HiddenTestVerdict } from '../../hidden-tests/verdict.js';
import { isOpen } from '../../plan/bmad/ids.js';
import type { PlanSource } from '../../plan/plan.js';
import { type CheckedItem, type CheckedPlan, readPlan } from '../../plan/read-plan.js';
import { warning } from '../../tooling/findings.js';
import { labelOf } from '../result.js';
import { isProvedBy } from '../traceability.js';

/** How {@link verifyPlan} is set up. */
export interface VerifyPlanOptions extends Pick<HiddenTestGateOptions, 'writer' | 'judge' | 'tooling'> {
  /** The plan, in the project. */
  path: string;
  source?: PlanSource;
  signal?: AbortSignal;
}

const MAX_DIFF_LENGTH = 200_000;
const TASK = `A branch has ticked the tasks below as done. The current directory holds the project with its changes. For each
task, say whether the project bears the tick out. It does not if the work is missing, is only a stub, or is done in part.
A task that leaves no trace in files, such as running the tests, is borne out.`;

const replySchema = z.object({
  tasks: z.array(z.object({ task: z.int().describe('Its number'), reason: z.string(), isBorneOut: z.boolean() })),
});

/**
 * Checks anyone's change against a plan. The items that the change marks as done, or all open items if it ticks
 * nothing, get hidden tests. Another call finds ticked tasks that the files do not show to be done. The criteria are
 * taken as the base words them.
 */
export async function verifyPlan(change: Snapshot, options: VerifyPlanOptions): Promise<HiddenTestVerdict> {
  expectKeys('verifyPlan', options, 'path source writer judge tooling signal');
  const { path, source, writer, judge = writer, tooling, signal } = options;
  const now = await readPlan(change.dir, path, source);
  // Take the criteria from the base's copy of the plan, so that the change cannot pass by rewording them.
  const before = await withWorktree(change.dir, change.base, { sourceOnly: true }, (dir) =>
    readPlan(dir, path, source),
  ).catch((error) => (hasCode(error, 'not-found') ? undefined : Promise.reject(error)));
  const { items, ticks, isWhole } = claimsOf(before, now);
  const plan = before ?? now;
  const criteria = [...new Set([...items.flatMap((item) => item.criteria), ...(isWhole ? (plan.criteria ?? []) : [])])];
  if (criteria.length + ticks.length + items.length === 0)
    throw invalid(`The base has every item of ${path} as done, so there is nothing to hold the change to.`);

  const scope = passThrough(signal);
  const inputs = items.map(
    (item): Artifact => ({ name: labelOf(item), content: item.text ?? item.title, isAssignment: true }),
  );
  const asked = criteria.length > 0 ? criteria : [...items.map(({ title }) => title), ...ticks.map(({ text }) => text)];
  const verdict = await new HiddenTestGate({ criteria: asked, writer, judge, tooling }).check(change, {
    scope,
    inputs,
  });
  const { findings: ofTicks, unjudged } = await judgeTicks(ticks, change, judge, scope);
  const findings = [...verdict.findings, ...judgeItems(items, verdict), ...ofTicks];
  const isUnchecked = unjudged.some(
    ({ item }) => !item.criteria.some((criterion) => isProvedBy(verdict.proofs, criterion)),
  );
  return {
    ...verdict,
    findings,
    status: hasErrors(findings) ? 'failed' : isUnchecked ? 'inconclusive' : verdict.status,
  };
}

interface Tick {
  item: CheckedItem;
  text: string;
}

function claimsOf(before: CheckedPlan | undefined, now: CheckedPlan) {
  const pairs = now.items.map((item) => {
    const old =
      before?.items.find(({ title }) => title === item.title) ?? before?.items.find(({ id }) => id === item.id);
    return { item, old, wasOpen: !old || isOpen(old.status) };
  });
  const ticks = pairs.flatMap(({ item, old }) =>
    item.tasks.flatMap(({ text, done }): Tick[] =>
      done && !old?.tasks.some((task) => task.done && task.text === text) ? [{ item, text }] : [],
    ),
  );
  const done = pairs.filter(({ item, wasOpen }) => wasOpen && ['done', 'review'].includes(item.status));
  const claimed = done.length + ticks.length > 0 ? done : pairs.filter(({ wasOpen }) => wasOpen);
  return {
    items: claimed.map(({ item, old }) => old ?? item),
    ticks,
    isWhole: pairs.every((pair) => !pair.wasOpen || claimed.includes(pair)),
  };
}

function judgeItems(items: readonly CheckedItem[], { tests, proofs, status }: HiddenTestVerdict): Finding[] {
  const failing = tests.flatMap((test) => (test.status === 'failed' ? (test.criterion ?? []) : []));
  const unmet = items
    .filter(({ criteria }) => criteria.some((criterion) => failing.includes(criterion)))
    .map((item) => notBorneOut(item, `The item "${labelOf(item)}" is not done: a hidden test of its criteria fails.`));
  const unproved = proofs
    .filter(({ tests: own }) => own.length === 0)
    .map(({ criterion }) => `"${excerpt(criterion)}"`);
  return status === 'passed' && unproved.length > 0
    ? [warning('criterion-unproved', `No hidden test proves ${listed(unproved)}.`, 'Check those by hand.')]
    : unmet;
}

async function judgeTicks(ticks: readonly Tick[], change: Snapshot, judge: Agent, scope: Scope) {
  if (ticks.length === 0) return { findings: [], unjudged: [] };
  const reply = await judge
    .ask({
      task: TASK,
      inputs: [
        { name: 'tasks', content: numbered(ticks.map(({ item, text }) => `${text} (of "${item.title}")`)) },
        { name: 'diff', content: clip(await diffOf(change), MAX_DIFF_LENGTH) },
      ],
      schema: replySchema,
      purpose: 'ticks',
      scope,
      ...readingIn(change),
    })
    .catch((error) => rethrowUnlessFault(error, scope));
  const answers = ticks.map((tick, index) => ({
    ...tick,
    answer: reply?.tasks.find(({ task }) => task === index + 1),
  }));
  const unjudged = answers.filter(({ answer }) => !answer);
  const message = paragraphs('No usable answer came on these ticked tasks:', bullets(unjudged.map(({ text }) => text)));
  const findings = [
    ...answers.flatMap(({ item, text, answer }) =>
      answer?.isBorneOut === false ? notBorneOut(item, `"${text}" is ticked, and not done: ${answer.reason}`) : [],
    ),
    ...(unjudged.length > 0 ? [warning('tick-unchecked', message, 'Check those by hand.')] : []),
  ];
  return { findings, unjudged };
}

function notBorneOut({ file, line }: CheckedItem, message: string): Finding {
  return {
    rule: 'tick-not-borne-out',
    severity: 'error',
    message,
    fix: 'Do it, or untick it.',
    location: { file, line },
  };
}
