import { excerpt } from '../core/text.js';
import type { Backlog } from '../delivery/backlog.js';
import type { Phase } from '../delivery/phase.js';
import { EXIT } from './exit.js';
import { columns, print } from './output.js';

const ACTIONS = { outline: 'draft, then deliver', implemented: 'review' };

const listing = (lead: string, criteria: readonly string[]) =>
  criteria.length > 0 && [lead, ...criteria.map((criterion) => `  - ${excerpt(criterion, 300)}`)].join('\n');

/** What `--dry-run` prints. `onto` says where the commits would go. */
export function showPlan(
  options: { json?: boolean; verbose?: boolean },
  { plan, branch, ...backlog }: Backlog,
  {
    onto,
    phases: all,
    skip = [],
  }: { onto: string; phases: readonly (Phase | string)[]; skip?: readonly string[] | undefined },
): number {
  const { name, format, criteria: whole = [] } = plan;
  const warnings = [...(plan.warnings ?? []), ...backlog.warnings];
  const [landed, passed] = [new Map(backlog.landed), new Map(backlog.passedOver)];
  const items = plan.items.map(({ id, key, title, status, stage, needs, criteria, tasks, file, line, obstacle }) => {
    const action = passed.has(id) ? 'skip' : obstacle ? 'blocked' : stage ? ACTIONS[stage] : 'deliver';
    const reason = passed.get(id)?.reason ?? obstacle;
    return {
      id,
      key,
      title,
      status: landed.has(id) ? 'done' : status,
      needs,
      criteria,
      tasks,
      file,
      line,
      action,
      reason,
    };
  });
  const phases = all
    .map((phase) => (typeof phase === 'string' ? phase : phase.name))
    .filter((phase) => !skip.includes(phase));
  const rows = items.map(({ id, title, status, action, needs, criteria, tasks }) => {
    const ticked = `${tasks.filter(({ done }) => done).length}/${tasks.length}`;
    return [
      id,
      landed.has(id) ? 'landed' : status,
      action,
      excerpt(needs.join(' '), 24),
      criteria.length,
      ticked,
      excerpt(title, 60),
    ];
  });
  print(options, { name, format, branch, items, criteria: whole, phases, warnings }, () =>
    [
      `${name}${format ? ` (${format})` : ''}, onto ${onto}`,
      columns(['ITEM', 'STATUS', 'ACTION', 'NEEDS', 'CRITERIA', 'TICKED', 'TITLE'], rows),
      ...(options.verbose ? items : []).map(({ id, criteria }) => listing(`Criteria of item ${id}:`, criteria)),
      listing('Criteria of the whole plan, which are proved after the last item:', whole),
      `Each item goes through: ${phases.join(', ')}`,
      ...(skip.length > 0 ? [`Skipped: ${skip.join(', ')}`] : []),
      ...items.flatMap(({ id, action, reason }) => (action === 'blocked' ? `Item ${id} is blocked. ${reason}` : [])),
      ...warnings.map((warning) => `Warning: ${warning}`),
    ]
      .filter(Boolean)
      .join('\n'),
  );
  return EXIT.passed;
}
