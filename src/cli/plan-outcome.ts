import { duration, plural } from '../core/text.js';
import { describeUsage } from '../core/usage.js';
import { againCommand } from '../delivery/again.js';
import { interimResult, PlanProgress } from '../delivery/progress.js';
import { type ItemResult, labelOf, type PlanResult } from '../delivery/result.js';
import { shellQuote } from '../system/process.js';
import type { RunEvent } from '../workflow/events.js';
import type { Run } from '../workflow/run.js';
import { EXIT } from './exit.js';

const MARKS = { landed: '✓', failed: '✗', blocked: '?', skipped: '-' };

/** Lists what landed, why each other item did not, and the command to continue with. */
export function planOutcome(
  { metadata, workflow, input }: Run,
  result: PlanResult & { epic?: string; issues?: string[] },
  url: string | undefined,
) {
  const { name, branch, status, items, together, update, unproved = [], warnings, issues = [], pullRequest } = result;
  const count = (wanted: ItemResult['status']) => items.filter((item) => item.status === wanted).length;
  const taken = items.length - count('skipped');
  const isUncommitted = (input as { commit?: boolean }).commit === false && !branch.startsWith('countersign/');
  const where = isUncommitted ? 'in your checkout, uncommitted' : `on ${branch}`;
  const verdicts = {
    passed: `passed. ${count('landed')} of ${plural(taken, 'item')} landed ${where}.`,
    failed: `not complete. ${count('landed')} of ${plural(taken, 'item')} landed ${where}.`,
    inconclusive: `inconclusive. Its items landed ${where}, but it has no criteria to hold them to.`,
    'nothing-to-do': 'nothing to do. No item is left to deliver.',
  };
  const lines = [
    ...items.flatMap(describeItem),
    ...[update, together].flatMap((round) => (round ? describeItem(round) : [])),
    ...unproved.map((criterion) => `Not proved: ${criterion}`),
    ...issues,
    ...warnings.map((warning) => `Warning: ${warning}`),
    `\n${result.epic ? `Epic ${result.epic}` : name}: ${items.length === 0 && update ? `${status === 'passed' ? 'up to date' : 'not updated'}.` : verdicts[status]}`,
    pullRequest && `To read the work: git log --stat HEAD..${shellQuote(branch)}`,
    ...describePublication(result, url),
    status === 'failed' &&
      metadata.command &&
      `To try the rest again, with --notes TEXT for any advice:\n  ${againCommand(workflow, metadata.command)}`,
  ];
  const exitCode = [...items, together, update].some((item) => item?.status === 'failed')
    ? EXIT.exhausted
    : EXIT[status === 'nothing-to-do' ? 'passed' : status];
  return { lines: lines.flatMap((line) => line || []), exitCode };
}

function describePublication({ branch, pullRequest }: Partial<PlanResult> = {}, url: string | undefined): string[] {
  if (url) return [`The pull request: ${url}`];
  if (!branch || !pullRequest) return [];
  return [
    `The text of its pull request: ${pullRequest.file}`,
    `To push it and open that: countersign deliver --pr --branch ${shellQuote(branch)}`,
  ];
}

/** Like `planOutcome`, but returns only the lines, for a run that stopped before the end of its plan. */
export function describeUnfinished(run: Run, events: readonly RunEvent[], url: string | undefined): string[] {
  const progress = new PlanProgress(events);
  const { openings } = progress;
  const passed = new Map(openings.flatMap(({ passedOver }) => passedOver));
  const kept = run.status === 'cancelled' ? '' : ' Its work is kept.';
  const lines = openings
    .flatMap(({ plan }) => plan.items)
    .flatMap(({ id, title, obstacle }) => {
      const { result, phase, usage } = progress.of(id) ?? {};
      if (result && usage) return describeItem({ ...result, usage });
      const why =
        passed.get(id)?.reason ?? obstacle ?? (phase ? `It stopped at ${phase}.${kept}` : 'It has not begun.');
      return `${phase ? '…' : MARKS.skipped} ${labelOf({ id, title })}. ${why}`;
    });
  return [...lines, ...describePublication(interimResult(events), url)];
}

function describeItem(item: ItemResult): string[] {
  const { status, reason, commit, shelved, proofs, caught, unverified, usage, seconds } = item;
  const head = `${MARKS[status]} ${labelOf(item)}.`;
  if (status === 'skipped') return [`${head} ${reason}`];
  const proved = proofs.filter(({ tests }) => tests.length > 0).length;
  const facts = [
    commit
      ? `Landed as ${commit.slice(0, 10)}`
      : { landed: 'Passed, with no commit', failed: 'Failed', blocked: 'Blocked' }[status],
    proofs.length > 0 && `${proved} of ${plural(proofs.length, 'criterion', 'criteria')} with a test`,
    caught.length > 0 && `${plural(caught.length, 'fault')} caught`,
    usage.calls > 0 && `${describeUsage(usage)}, ${duration(seconds * 1000)}`,
  ];
  const concerns = (item.reviewerConcerns ?? []).map((concern) => `The reviewer's concern: ${concern}`);
  const notes = [reason, shelved && `Its edits are in ${shelved}`, ...unverified, ...concerns];
  return [`${head} ${facts.filter(Boolean).join(', ')}`, ...notes.flatMap((line) => (line ? `    ${line}` : []))];
}
