import { Blocked } from '../../core/author.js';
import type { Finding, Gate } from '../../core/gate.js';
import { revise } from '../../core/revise.js';
import type { Scope } from '../../core/scope.js';
import { ReviewPanel } from '../../review/review-panel.js';
import { describeFields } from '../describe.js';
import * as schemas from '../schemas.js';
import type { Task } from '../task.js';
import type { TaskThresholds } from '../thresholds.js';
import { briefing, errorsOf, type Job } from './job.js';

const FOCUS =
  'Whether the plan is sound, does what the task asks and meets each condition, with no over-engineering such as factories, builders or abstractions that nothing needs yet';

export async function technicalReview(job: Job) {
  const planned = await job.board.get(job.task.parentId as number);
  return job.run((scope) => review(job, planned?.context ?? {}, scope));
}

/** The thresholds are checked before the panel, so a plan that fails them costs no model call. */
async function review({ task, board, agent }: Job, context: Task['context'], scope: Scope) {
  const plan = schemas.plan.parse(task.context.implementation_plan);
  const { status, checks, reason } = await revise({
    initial: { name: 'plan.md', content: describeFields(plan) },
    gates: [withinLimits(plan, board.thresholds), new ReviewPanel({ reviewers: [{ agent, focus: FOCUS }] })],
    inputs: briefing({ ...task, context }),
    scope,
  });
  const verdict = checks.at(-1)?.verdict;
  if (status === 'inconclusive') return new Blocked(reason ?? 'The review reached no verdict.');
  if (status !== 'passed') return { decision: 'rejected', notes: verdict?.summary, revisions: errorsOf(verdict) };
  const conditions =
    verdict?.findings.flatMap(({ rule, severity, message, fix }) =>
      rule === 'review-concern' && severity !== 'info' ? (fix ?? message) : [],
    ) ?? [];
  return { decision: conditions.length > 0 ? 'approved_with_conditions' : 'approved', conditions };
}

function withinLimits(
  { files, coverage_target, test_plan, documentation }: ReturnType<typeof schemas.plan.parse>,
  { maxFileLines, minCoverage }: TaskThresholds,
): Gate {
  const faults = [
    ...files.flatMap(({ path, estimated_lines }) =>
      estimated_lines > maxFileLines
        ? `${path} would have ${estimated_lines} lines, and the limit is ${maxFileLines}. Split it.`
        : [],
    ),
    coverage_target < minCoverage && `The coverage target is ${coverage_target}%. Raise it to ${minCoverage}%.`,
    test_plan.length === 0 && 'Plan the tests.',
    documentation.length === 0 && 'Plan the update of the documentation.',
  ];
  const findings = faults.flatMap((message): Finding[] =>
    message ? [{ rule: 'plan-limits', severity: 'error', message }] : [],
  );
  return { name: 'limits', check: () => ({ status: findings.length > 0 ? 'failed' : 'passed', findings }) };
}
