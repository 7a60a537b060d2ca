import { type ZodType, z } from 'zod';
import { invalid } from '../core/errors.js';
import { cloneJson } from '../core/json.js';
import { suggestion } from '../core/text.js';
import * as schemas from './schemas.js';
import type { NewTask, Task } from './task.js';
import type { BUILT_IN_TYPES, TaskType } from './task-type.js';
import type { TaskThresholds } from './thresholds.js';

const { contexts } = schemas;

function isSignificant({ context, result }: Task, { effortHours }: TaskThresholds): boolean {
  const { breaking_changes, requires_migration, estimated_effort } = schemas.proposal.parse(result);
  const isMarked = context.significance === 'significant' || context.workflow_type === 'bug_fix_architectural';
  return isMarked || breaking_changes.length > 0 || requires_migration || estimated_effort > effortHours;
}

function afterTriage({ context, result }: Task): NewTask[] {
  const found = schemas.classification.parse(result);
  const { error_type, suggested_fix, performance } = found;
  if (
    !(
      found.affects_multiple_modules ||
      found.requires_schema_changes ||
      found.changes_core_logic ||
      found.impacts_api_contracts
    )
  ) {
    return [{ type: 'fix_bug', context: { ...context, error_type, suggested_fix, performance } }];
  }
  const design = {
    feature_description: `Fix: ${context.error_message}`,
    requirements: [suggested_fix],
    workflow_type: 'bug_fix_architectural',
  };
  return [{ type: 'design_proposal', context: { ...context, ...design, triage: found, significance: 'significant' } }];
}

function verify({ context, result = {} }: Task): NewTask[] {
  const { files_changed, base, commit } = result;
  // After QA has sent work back, the change is still compared with its original base.
  return [
    {
      type: 'verify_fix',
      context: {
        files_changed,
        original_error: context.qa_round ? context.original_error : context.error_message,
        base: context.base ?? base,
        commit,
      },
    },
  ];
}

const development = { assignee: 'developer', result: schemas.implementation, next: verify };

const BUILT_IN: Readonly<Record<string, TaskType>> = {
  design_proposal: {
    assignee: 'architect',
    context: contexts.design_proposal,
    result: schemas.proposal,
    needsApproval: isSignificant,
    next: ({ context, result }) => [
      { type: 'implementation_plan', context: { design_proposal: result, requirements: context.requirements } },
    ],
  },
  implementation_plan: { ...development, context: contexts.implementation_plan, needsPlan: true },
  technical_review: { assignee: 'architect', context: contexts.technical_review, result: schemas.review },
  implement_feature: { ...development, context: contexts.implement_feature },
  classify_error: {
    assignee: 'triage',
    context: contexts.classify_error,
    result: schemas.classification,
    next: afterTriage,
  },
  fix_bug: { ...development, context: contexts.fix_bug },
  verify_fix: { assignee: 'qa', context: contexts.verify_fix, result: schemas.verification },
  refactor: { ...development, context: contexts.refactor, needsPlan: true },
} satisfies Record<(typeof BUILT_IN_TYPES)[number], TaskType>;

/** The types and the thresholds of one board. */
export class Rules {
  readonly types: ReadonlyMap<string, TaskType>;

  constructor(
    own: Readonly<Record<string, TaskType>>,
    readonly thresholds: TaskThresholds,
  ) {
    this.types = new Map(Object.entries({ ...BUILT_IN, ...own }));
  }

  type(name: string): TaskType {
    const type = this.types.get(name);
    if (!type) throw invalid(`There is no task type "${name}".${suggestion(String(name), this.types.keys())}`);
    return type;
  }

  isLargeRefactor(files: number, lines: number): boolean {
    return files > this.thresholds.refactorFiles || lines > this.thresholds.refactorLines;
  }
}

export function isDevelopment({ type }: Pick<Task, 'type'>): boolean {
  return BUILT_IN[type]?.next === verify;
}

export function conform(schema: ZodType | undefined, value: unknown, what: string): Record<string, unknown> {
  const { data, error } = (schema ?? z.record(z.string(), z.unknown())).safeParse(value);
  if (error) throw invalid(`${what} is not valid:\n${z.prettifyError(error)}`);
  return cloneJson(data, what) as Record<string, unknown>;
}
