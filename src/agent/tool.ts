import type { ZodType } from 'zod';
import type { ApprovalPolicy } from '../core/decision.js';
import { expectDistinct, expectDuration, expectKeys, expectOption } from '../core/options.js';
import type { StepContext } from '../core/step.js';

/** A function that an agent's model may call. */
export interface Tool<Input = unknown> {
  /** Up to 64 letters, digits, `_` and `-`. */
  name: string;
  /** Tells the model what it is for. */
  description: string;
  /** The schema of an object. A JSON Schema is only shown to the model, and `run` must then check its own input. */
  input: ZodType<Input> | Record<string, unknown>;
  /**
   * Returns text or JSON. A thrown error is sent to the model. A call interrupted by a crash is repeated with the same
   * `idempotencyKey`. The middle of a result of over 100,000 characters is left out. An abort or a spent quota is
   * thrown to the caller of `ask`.
   */
  run(input: Input, step: Pick<StepContext, 'signal' | 'idempotencyKey'>): unknown;
  /**
   * Whether a person must first approve the call, with its input. A rejection goes to the model with its notes. Without
   * a workflow's `scope` there is nobody to ask, and the call is not made. Default: false.
   */
  needsApproval?: boolean | { decide(input: Input): boolean }['decide'];
  /** Who may approve the call, and by when. Default: anyone. */
  approval?: ApprovalPolicy;
  /** The limit for one call. Default: none. */
  timeoutMs?: number;
}

/** Returns the tool as it is, with the type of its input inferred from its schema. */
export function tool<Input>(definition: Tool<Input> & { input: ZodType<Input> }): Tool<Input> {
  return definition;
}

export function checkTools(tools: readonly Tool[] = []): void {
  expectOption(Array.isArray(tools), 'tools', 'a list of tools', tools);
  for (const [index, each] of tools.entries()) {
    const { name, description, input, run, needsApproval = false, timeoutMs } = each ?? {};
    expectKeys(`The tool ${name}`, each ?? {}, 'name description input run needsApproval approval timeoutMs');
    const option = (key: string) => `tools[${index}].${key}`;
    expectOption(
      typeof name === 'string' && /^[\w-]{1,64}$/.test(name),
      option('name'),
      'up to 64 letters, digits, _ and -',
      name,
    );
    expectOption(typeof description === 'string', option('description'), 'a string', description);
    expectOption(typeof input === 'object' && input !== null, option('input'), 'the schema of an object', input);
    expectOption(typeof run === 'function', option('run'), 'a function', run);
    const isRule = ['boolean', 'function'].includes(typeof needsApproval);
    expectOption(isRule, option('needsApproval'), 'true, false or a function', needsApproval);
    expectDuration(option('timeoutMs'), timeoutMs);
  }
  expectDistinct(
    'tools',
    tools.map(({ name }) => name),
  );
}
