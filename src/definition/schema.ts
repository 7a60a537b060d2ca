import { z } from 'zod';
import { LONGEST_WAIT_MS } from '../core/options.js';
import { suggestion } from '../core/text.js';
import { PRESET_NAMES } from '../quality/presets.js';

/** A strict object schema whose error for an unknown key suggests the nearest valid key. */
function keyed<Shape extends z.ZodRawShape>(shape: Shape) {
  const unknownKey = (key: string) => `Unknown key "${key}".${suggestion(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(unknownKey).join(' ') : undefined),
  });
}

const tidy = (value: unknown) => (typeof value === 'string' ? value.trim().toLowerCase() : value);
const notOneOf = (values: readonly string[], given: unknown) =>
  `Expected ${values.join(' or ')}, but got ${JSON.stringify(given)}.${values.length > 1 ? suggestion(String(given), values) : ''}`;
const oneOf = <const T extends string>(...values: T[]) =>
  z.preprocess(tidy, z.enum(values, { error: ({ input }) => notOneOf(values, input) }));

const text = z.string().trim().min(1);
const count = z.int().min(1);
const texts = z.union([z.array(text), text.transform((one) => [one])], {
  error: 'Expected a name or a list of names.',
});
const percent = z.union(
  [
    z.number().min(0),
    z
      .string()
      .regex(/^\s*\d+(\.\d+)?\s*%?\s*$/)
      .transform(Number.parseFloat),
  ],
  {
    error: 'Expected a number or a percentage, such as 40%.',
  },
);
const failAction = oneOf('return_to_agent', 'escalate_human', 'fail');
const fileName = text.regex(/^(?![\\/]|\w:)(?!(.*[\\/])?\.\.([\\/]|$))/, 'Expected a path inside the output folder.');

const numbered = { step: z.union([z.number(), text]).optional(), name: text.optional() };

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const PART = '(\\d+(?:\\.\\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?) ?';
const notDuration = 'Expected a number and a unit, such as 90s, 10m, 1h30m or 2d.';
const tooFar = 'A wait may last at most 100 years.';
const duration = z
  .string({ error: notDuration })
  .trim()
  // Lower-cases the units, except a lone `M`, which is rejected because it may mean months.
  .overwrite((given) => given.replace(/[A-LN-Z]|M(?=[a-zA-Z])/g, (letter) => letter.toLowerCase()))
  .regex(new RegExp(`^(?:${PART})+$`), notDuration)
  .transform((given) =>
    [...given.matchAll(new RegExp(PART, 'g'))].reduce(
      (ms, [, amount, unit = '']) => ms + Number(amount) * (UNIT_MS[unit] ?? UNIT_MS[unit.charAt(0)] ?? 0),
      0,
    ),
  )
  .refine((ms) => ms <= LONGEST_WAIT_MS, tooFar);
const time = z.iso
  .datetime({ offset: true, error: 'Expected a time with its seconds and its zone, such as 2030-01-31T09:00:00Z.' })
  .refine((given) => !(Date.parse(given) - Date.now() > LONGEST_WAIT_MS), tooFar);

const people = {
  approvers: texts.optional(),
  roles: texts.optional(),
  quorum: count.optional(),
  timeout: duration.optional(),
  remind_after: duration.optional(),
};
const lastResort = oneOf('reject', 'approve');
const policy = {
  ...people,
  exclude: texts.optional(),
  on_timeout: z
    .union([lastResort, keyed({ escalate: keyed({ ...people, on_timeout: lastResort.optional() }) })], {
      error: 'Expected reject, approve, or "escalate" with the approvers or roles to hand it to.',
    })
    .optional(),
};
const escalation = keyed(policy);

const agentStep = keyed({
  ...numbered,
  type: z.literal('agent').optional(),
  agent: text,
  task: text,
  dependencies: texts.default([]),
  output: fileName,
  on_exhausted: oneOf('escalate_human', 'fail').optional(),
  escalation: escalation.optional(),
});

const gateStep = keyed({
  ...numbered,
  type: z.literal('quality_gate'),
  artifact: text,
  gate: text,
  on_pass: oneOf('proceed').optional(),
  on_fail: failAction.optional(),
  max_attempts: count.optional(),
});

const panelStep = keyed({
  ...numbered,
  type: z.literal('review_panel'),
  artifact: text,
  reviewers: z
    .array(
      keyed({
        agent: text,
        focus: text.optional(),
        weight: z.number().min(0).optional(),
        veto: z.boolean().optional(),
      }),
    )
    .min(1),
  consensus_threshold: z
    .union([count, oneOf('majority', 'unanimous', 'weighted')], {
      error: ({ input }) => notOneOf(['majority', 'unanimous', 'weighted', 'a number of approvals'], input),
    })
    .default('majority'),
  allow_deliberation: z.boolean().default(true),
  max_deliberation_rounds: z.int().min(0).optional(),
  on_consensus: oneOf('proceed').optional(),
  on_deadlock: oneOf('escalate_human', 'fail', 'proceed').default('escalate_human'),
  max_attempts: count.optional(),
});

const approvalStep = keyed({
  ...numbered,
  type: z.literal('approval'),
  artifact: text.optional(),
  summary: text.optional(),
  ...policy,
  exclude_earlier_approvers: z.boolean().optional(),
});

const sleepStep = keyed({
  ...numbered,
  type: z.literal('sleep'),
  for: duration.optional(),
  until: time.optional(),
});

const STEP_TYPES = ['agent', 'quality_gate', 'review_panel', 'approval', 'sleep'];
const typeOf = (step: object) =>
  'type' in step ? tidy(step.type) : 'gate' in step ? 'quality_gate' : 'reviewers' in step ? 'review_panel' : undefined;
const step = z.preprocess(
  (value) => (value instanceof Object ? { ...value, type: typeOf(value) } : value),
  z.discriminatedUnion('type', [agentStep, gateStep, panelStep, approvalStep, sleepStep], {
    error: ({ code, input }) =>
      code === 'invalid_union' ? notOneOf(STEP_TYPES, (input as { type: unknown }).type) : undefined,
  }),
);

const gate = keyed({
  /** Only a description, for readers of the file. The gate is named by its key. */
  name: text.optional(),
  extends: oneOf(...PRESET_NAMES).optional(),
  validators: z
    .array(keyed({ type: text.toLowerCase(), rules: z.array(z.union([text, z.record(z.string(), z.unknown())])) }))
    .default([]),
  scoring: z.record(z.string(), percent).default({}),
  severity: z.record(z.string(), oneOf('error', 'warning', 'info', 'off')).optional(),
  max_deduction_per_rule: z.number().min(0).optional(),
  allow_disable_comments: z.union([z.boolean(), z.array(text)]).optional(),
  vocabulary: z.record(z.string(), z.array(text)).optional(),
  on_fail: keyed({
    action: failAction.optional(),
    max_attempts: count.optional(),
    provide_feedback: z
      .literal(true, { error: 'An author cannot revise without feedback, so this can only be true.' })
      .optional(),
  }).optional(),
});

export const definitionSchema = keyed({
  name: text.optional(),
  agents: z.record(z.string(), keyed({ role: text.optional(), instructions: text.optional() })).default({}),
  memory: z.boolean().default(false),
  project_context: z.unknown().optional(),
  budget: keyed({
    calls: count.optional(),
    tokens: count.optional(),
    cost: z.number().positive().optional(),
  }).optional(),
  escalation: escalation.optional(),
  workflow: z.array(step).default([]),
  quality_gates: z.record(z.string(), gate).default({}),
});

export type Spec = z.infer<typeof definitionSchema>;
export type GateSpec = z.infer<typeof gate>;
export type StepSpec = Spec['workflow'][number];
export type AgentStep = z.infer<typeof agentStep>;
export type GateStep = z.infer<typeof gateStep>;
export type PanelStep = z.infer<typeof panelStep>;
export type ApprovalStep = z.infer<typeof approvalStep>;
export type PolicySpec = z.infer<typeof escalation>;
