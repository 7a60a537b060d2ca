import type { Landed, MergeFailure } from '../change/landing.js';
import { describeChecks, toolingVerdictIn, waiversIn } from '../change/verdicts.js';
import type { Check, Finding } from '../core/gate.js';
import { excerpt } from '../core/text.js';
import { placeOf } from '../report/report.js';
import type { PanelVerdict } from '../review/verdict.js';
import type { Baseline } from '../tooling/baseline.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import type { Assignment } from './assignment.js';
import type { ItemLog } from './phase.js';
import { REGRESSION_RULES } from './phases/checking.js';
import { hiddenVerdictIn } from './phases/hidden-tests.js';
import { faultsIn, type ItemResult, MAX_FINDINGS, MESSAGE_LENGTH } from './result.js';
import { asHidden } from './traceability.js';
import type { TraceVerdict } from './traceability-gate.js';

const MAX_DOUBTS = 100;

/** One round of an item. `final` holds the verdicts on the accepted draft, and is empty if none was accepted. */
export interface RoundRecord extends ItemLog, Pick<Landed, 'testsLeftOut' | 'tools'> {
  final: readonly Check[];
  baseline: Baseline | undefined;
  startedAt: number;
  endedAt: number;
  mergeFailure?: MergeFailure | undefined;
}

/** What one round adds to an item's record, whether or not it lands. */
export function addRound(earlier: ItemResult, round: RoundRecord): ItemResult {
  const { checks, claims, skipped, final, baseline, startedAt, mergeFailure } = round;
  const failed = checks.filter(({ verdict }) => verdict.status === 'failed');
  const failures = [...failed, ...(mergeFailure ? [{ gate: 'merge', verdict: mergeFailure }] : [])];
  const caught = failures.flatMap(({ gate, verdict }) => faultsIn(gate, verdict));
  const tools = checks.flatMap(({ verdict, gate }) =>
    verdict.kind === 'tooling' && gate !== 'red' ? (verdict as ToolingVerdict & { checkedAt?: number }) : [],
  );
  const refused = tools.filter(({ status }) => status === 'failed');
  const wasClaimed = claims.some(({ phase }) => phase === 'implement' || phase === 'fix');
  const greenAt = tools.find(({ status, checkedAt }) => status === 'passed' && checkedAt)?.checkedAt;
  const after = toolingVerdictIn(final);
  const hidden = round.testsLeftOut ? undefined : hiddenVerdictIn(final);
  const hiddenAdded = hidden?.files.length ? hidden.tests.filter(({ status }) => status === 'passed').length : 0;
  const red = checks.filter(({ gate, verdict }) => gate === 'red' && verdict.status === 'passed');
  const decisions = claims.flatMap(({ phase, decisions }) => decisions.map((decision) => ({ ...decision, phase })));
  return {
    ...earlier,
    // `round.tools` is absent when an epic's records are written, which is before the commit is checked.
    testsAdded:
      round.tools?.testsAdded ??
      (after && baseline ? Math.max(0, after.tests.length - baseline.tests.length) + hiddenAdded : 0),
    fixAttempts: earlier.fixAttempts + failed.filter(({ attempt, maxAttempts }) => attempt < maxAttempts).length,
    falseClaims:
      earlier.falseClaims + (wasClaimed ? refused.length : 0) + failed.filter(({ gate }) => gate === 'change').length,
    regressions: earlier.regressions + refused.filter((verdict) => regresses(verdict, baseline)).length,
    secondsToGreen: earlier.secondsToGreen ?? (greenAt && earlier.seconds + Math.round((greenAt - startedAt) / 1000)),
    skippedPhases: [...new Set([...earlier.skippedPhases, ...skipped])],
    waivers: distinct([...earlier.waivers, ...waiversIn([...red, ...final])], ({ id }) => id),
    decisions: distinct([...earlier.decisions, ...decisions], ({ what }) => what),
    concerns: [...new Set([...earlier.concerns, ...claims.flatMap(({ concerns }) => concerns)])],
    caught: distinct([...earlier.caught, ...caught], ({ message }) => message),
    seconds: earlier.seconds + Math.round((round.endedAt - startedAt) / 1000),
  };
}

function regresses({ findings, tests }: ToolingVerdict, baseline: Baseline | undefined): boolean {
  const passed = new Set(
    baseline?.tests.flatMap(({ status, name, file }) => (status === 'passed' ? `${file} ${name}` : [])),
  );
  return (
    findings.some(({ rule, severity }) => severity === 'error' && REGRESSION_RULES.has(rule)) ||
    tests.some(({ status, name, file }) => status === 'failed' && passed.has(`${file} ${name}`))
  );
}

/** The verdicts on the code that landed and the phases that were left out, a line each. */
export function describeOutcomes({ checks, skippedPhases }: ItemResult): string[] {
  return [...checks, ...skippedPhases.map((name) => `${name} skipped`)];
}

/** What the verdicts on an item that has landed show, and what they do not. */
export function evidenceIn(
  { item, due, resources, kind, opening }: Assignment,
  round: RoundRecord & { filesChanged: string[]; warning: string | undefined; checkedItself: boolean },
): Pick<ItemResult, 'proofs' | 'checks' | 'unverified' | 'doubts' | 'reviewerConcerns' | 'reviewerAnswers'> {
  const { final, skipped, testsLeftOut, tools } = round;
  const verdicts = final.map(({ verdict }) => verdict);
  const traced = verdicts.find((verdict): verdict is TraceVerdict => verdict.kind === 'traceability');
  const proofs =
    traced?.proofs ??
    hiddenVerdictIn(final)?.proofs.map(asHidden) ??
    due.map((criterion) => ({ criterion, tests: [] }));
  const isConcern = ({ rule }: Finding) => rule === 'review-concern';
  const reviewerConcerns = verdicts
    .flatMap(({ findings }) => findings.filter(isConcern))
    .map((finding) => [placeOf(finding), finding.message, finding.fix].filter(Boolean).join(' '));
  const isReviewed = final.some(({ gate }) => gate === 'review');
  const warnings = verdicts.flatMap(({ findings }) => {
    const all = findings.filter(
      (finding) => finding.severity === 'warning' && !isConcern(finding) && finding.rule !== 'nothing-to-review',
    );
    // Many warnings of one rule must not crowd out another's.
    const counts = new Map<string, number>();
    const shown = all.filter(({ rule }) => {
      const count = (counts.get(rule) ?? 0) + 1;
      counts.set(rule, count);
      return count <= MAX_FINDINGS;
    });
    const more =
      all.length > shown.length && `There are ${all.length - shown.length} more warnings in the run's journal.`;
    return [...shown.map(({ message }) => excerpt(message, MESSAGE_LENGTH)), more];
  });
  const unverified = [
    round.warning,
    round.checkedItself && 'Usage limits left one agent both to write it and to check it.',
    opening.reworded?.includes(item.id) &&
      round.filesChanged.length === 0 &&
      'It was reworded, and its author found nothing to change.',
    item.criteria.length === 0 &&
      !kind &&
      `It has no criteria, and was checked by tools${isReviewed ? ' and review' : ''} alone.`,
    ...(traced?.proofs ?? []).map(
      ({ criterion, untestable }) => untestable && `No test shows "${criterion}": ${untestable}`,
    ),
    testsLeftOut && `Its hidden tests passed, and are not in the commit. ${testsLeftOut}`,
    skipped.length > 0 && `These phases were left out: ${skipped.join(', ')}.`,
    !resources.tooling.prove &&
      kind !== 'update' &&
      'No mutant of the code was tried, so its tests may not notice a mistake.',
    ...warnings,
  ];
  const reviewerAnswers = verdicts
    .flatMap((verdict) => (verdict.kind === 'review' ? (verdict as PanelVerdict).reviews : []))
    .flatMap((review) => ('answers' in review && review.answers) || []);
  const asLanded = final.map((check) =>
    check.verdict.kind === 'tooling' && tools
      ? { ...check, verdict: { ...check.verdict, summary: tools.summary } }
      : check,
  );
  const doubts = verdicts
    .flatMap(({ findings }) => findings)
    .flatMap(({ severity, rule, message, location: { file, line } = {} }) =>
      (severity === 'warning' || rule === 'review-concern') && file && line
        ? { file, line, message: excerpt(message, MESSAGE_LENGTH) }
        : [],
    );
  return {
    ...(doubts.length > 0 && { doubts: doubts.slice(0, MAX_DOUBTS) }),
    proofs,
    checks: describeChecks(asLanded),
    ...(reviewerAnswers.length > 0 && { reviewerAnswers }),
    unverified: unverified.flatMap((line) => line || []),
    ...(reviewerConcerns.length > 0 && { reviewerConcerns }),
  };
}

/** Why an item did not land. Adds the last error, since "It failed the tooling gate 3 times" names nothing to fix. */
export function whyNot(given: string, checks: readonly Check[]): string {
  const reason = given.replace(/^The work was not accepted\. /, '').replace(/^\w+ is blocked:/, 'Its author says:');
  const last = checks.at(-1)?.verdict;
  const error = last?.status === 'failed' && last.findings.find(({ severity }) => severity === 'error')?.message;
  return error && !reason.includes(error)
    ? `${reason.replace(/(?<![.!?])$/, '.')} The last error: ${excerpt(error, MESSAGE_LENGTH)}`
    : reason;
}

function distinct<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
