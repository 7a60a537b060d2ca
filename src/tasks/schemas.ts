import { z } from 'zod';

// Contexts and results are loose objects, since an outside agent may say more than the board needs to know.
const text = z.string().trim().min(1);
const texts = z.array(text).default([]);
const anyObject = z.record(z.string(), z.unknown());

export const proposal = z.looseObject({
  title: text,
  summary: text,
  approach: text,
  files_affected: texts,
  estimated_effort: z.number().min(0).describe('In hours'),
  requires_migration: z.boolean(),
  breaking_changes: z.array(text),
  risks: texts,
  alternatives: texts.describe('What you turned down, and why'),
});

export const plan = z.looseObject({
  summary: text,
  steps: z.array(text).min(1),
  files: z.array(
    z.object({
      path: text,
      estimated_lines: z.number().min(0).describe('How long the whole file will be'),
      changed_lines: z.number().min(0).optional(),
    }),
  ),
  test_plan: texts,
  coverage_target: z.number().min(0).max(100).describe('In percent'),
  documentation: texts.describe('The documentation that will be updated'),
});

export const review = z.looseObject({
  decision: z.enum(['approved', 'approved_with_conditions', 'rejected']),
  notes: z.string().optional(),
  conditions: texts,
  revisions: texts,
});

export const classification = z.looseObject({
  error_type: text,
  severity: z.enum(['low', 'medium', 'high', 'critical']),
  suggested_fix: text,
  affects_multiple_modules: z.boolean(),
  requires_schema_changes: z.boolean(),
  changes_core_logic: z.boolean(),
  impacts_api_contracts: z.boolean(),
  performance: z.boolean().default(false).describe('Whether the fix is a performance optimisation'),
});

export const implementation = z.looseObject({
  summary: text,
  files_changed: texts,
  /** The commit that QA compares the change with. Default: the last one before the root task was created. */
  base: text.optional(),
  commit: text.optional(),
});

export const verification = z.looseObject({
  /** `failed` sends the work back as a `fix_bug`, and `inconclusive` blocks the task. */
  status: z.enum(['passed', 'failed', 'inconclusive']),
  summary: text,
  findings: texts,
});

/** Marks a performance optimisation, which starts with a plan and its technical review. */
const performance = z.boolean().optional();

export const contexts = {
  design_proposal: z.looseObject({
    feature_description: text,
    requirements: texts,
    significance: z.enum(['significant', 'minor']).optional(),
    workflow_type: z
      .enum(['feature_with_approval', 'bug_fix_architectural', 'refactor'])
      .default('feature_with_approval'),
  }),
  implementation_plan: z.looseObject({
    design_proposal: anyObject,
    /** After a rejected plan: the id of its task, and in `revisions` the changes that were asked for. */
    previous_attempt: z.int().optional(),
    revisions: z.array(text).optional(),
  }),
  technical_review: z.looseObject({ implementation_plan: anyObject, original_task_id: z.int() }),
  implement_feature: z.looseObject({ feature_description: text.optional(), performance }),
  classify_error: z.looseObject({
    error_message: text,
    stack_trace: z.string().optional(),
    stage: z.string().optional(),
  }),
  fix_bug: z.looseObject({
    error_message: text,
    error_type: text.optional(),
    suggested_fix: text.optional(),
    performance,
  }),
  verify_fix: z.looseObject({
    files_changed: texts,
    original_error: text.optional(),
    base: text.optional(),
    commit: text.optional(),
  }),
  refactor: z.looseObject({
    description: text,
    files: texts,
    estimated_lines: z.number().min(0).optional(),
    performance,
  }),
};
