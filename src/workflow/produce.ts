import type { ZodType } from 'zod';
import { Agent } from '../agent/agent.js';
import { POLICY_KEYS, policyIn } from '../approval/policy.js';
import { type ApprovalPolicy, isApproval } from '../core/decision.js';
import { fitFor } from '../core/fit.js';
import type { Artifact, Check, Gate } from '../core/gate.js';
import { expectKeys, expectOption } from '../core/options.js';
import { notAccepted, type ReviseOptions, revise } from '../core/revise.js';
import { joinPath } from '../core/scope.js';
import { type AuthorFunction, type Draft, toAuthor } from './authors.js';
import type { WorkflowContext } from './context.js';
import type { Execution } from './execution.js';
import { typeOf } from './run-memory.js';

/** What {@link WorkflowContext.produce} is to make, and the gates that it must pass. */
export interface ProduceOptions<T = string>
  extends Pick<ReviseOptions<unknown>, 'maxAttempts' | 'onExhausted' | 'escalation'> {
  /** @internal Who signs the work off afterwards. */
  signOff?: ApprovalPolicy | undefined;
  author: Agent | AuthorFunction<T>;
  /** What to write. Required when the author is an agent. */
  task?: string;
  /** What to write it from. When the task or an input changes, the work is done again, unless people have decided on it. */
  inputs?: readonly Artifact[];
  /** Run in order, so put the cheap ones first. Without gates, the first draft is the result. */
  gates?: readonly Gate<Draft<T>>[];
  /** Asks for a typed value in place of markdown. */
  schema?: ZodType<T>;
  /** The kind of document, by which memory files its lessons. Default: the first word of the name, such as `prd`. */
  type?: string;
}

/** An artifact that was accepted, with the evidence. */
export interface Produced extends Artifact {
  author: string;
  version: number;
  /** Every verdict on every draft, oldest first. */
  checks: Check[];
  /** What people attached to their approval of it. Work that takes this artifact as an input is told of them. */
  conditions: string[];
}

/** Takes a person's edit through the gates that the artifact had passed. If it fails one, the author revises it. */
type Recheck = (
  scope: WorkflowContext,
  produced: Produced,
  edit: Pick<Artifact, 'content' | 'editedBy'>,
) => Promise<Produced>;

/** Keyed by an artifact's `checks` array, so that a shallow copy of the artifact finds its recheck too. */
const rechecks = new WeakMap<object, Recheck>();

export function recheckOf(subject: unknown): Recheck | undefined {
  return rechecks.get((subject as Partial<Produced> | undefined)?.checks ?? {});
}

export async function produce<T>(
  run: Execution,
  parent: WorkflowContext,
  name: string,
  options: ProduceOptions<T>,
): Promise<Produced> {
  expectKeys('produce', options, 'author task inputs gates schema type maxAttempts onExhausted escalation signOff');
  expectKeys('`escalation`', options.escalation ?? {}, POLICY_KEYS);
  policyIn(options.escalation, 'escalation.');
  const { type, schema, gates = [], maxAttempts, onExhausted, escalation, signOff } = options;
  const inputs = readInputs(options.inputs ?? []);
  const task = options.task && (await run.changes.task(joinPath(parent.child(name).path, '(task)'), options.task));
  const fits = schema && (await fitFor(schema));
  const scope = parent.child(name, { input: [task ?? null, inputs.map(({ name, content }) => [name, content])] });
  const role = options.author instanceof Agent ? options.author.role : undefined;
  const context = [task, ...inputs.map(({ content }) => content)].join(' ').slice(0, 2000);
  const advice = await scope.advice({ type: type ?? typeOf(name), role, context });
  const author = toAuthor({ name, type, task, schema, author: options.author, advice: advice.author });

  const loop = {
    author: { ...author, accepts: fits && ((draft: Draft<T>) => fits(draft.value)) },
    signOff,
    gates,
    inputs,
    advice: advice.reviewers,
    maxAttempts,
    onExhausted,
    escalation,
    allowUnchecked: true,
  };
  async function accept(within: WorkflowContext, earlier: readonly Check[], initial?: Draft<T>): Promise<Produced> {
    const revision = await revise({ ...loop, scope: within, initial, firstDraft: initial?.version });
    const { subject } = revision;
    if (!revision.accepted || !subject) throw notAccepted(name, revision);

    run.emit({ type: 'artifact-produced', path: within.path, artifact: subject, role });
    const checks = [...earlier, ...revision.checks];
    const conditions = checks.flatMap(({ draft, verdict: { decision } }) =>
      (draft === subject.version || decision?.content !== undefined) && isApproval(decision)
        ? (decision?.conditions ?? [])
        : [],
    );
    if (!schema) rechecks.set(checks, recheck);
    return {
      ...subject,
      author: author.name,
      version: subject.version ?? 1,
      checks,
      conditions: [...new Set(conditions)],
    };
  }
  const recheck: Recheck = async (within, { checks, conditions, ...draft }, edit) => {
    const checked = await accept(within, checks, { ...draft, ...edit, version: draft.version + 1 } as Draft<T>);
    return { editedBy: undefined, ...checked, conditions: [...new Set([...conditions, ...checked.conditions])] };
  };
  return accept(scope, []);
}

/** Strips each input's checks, and turns the conditions on its approval into a separate input. */
function readInputs(inputs: readonly (Artifact & Partial<Produced>)[]): Artifact[] {
  expectOption(Array.isArray(inputs), 'inputs', 'a list of artifacts', inputs);
  return inputs.flatMap((input, index) => {
    const isArtifact = typeof input?.name === 'string' && typeof input.content === 'string';
    expectOption(isArtifact, `inputs[${index}]`, '{ name, content }, both strings', input);
    const { name, content, type, author, version, isAssignment, conditions = [] } = input;
    const terms = { name: `conditions on which ${name} was approved`, content: conditions.join('\n') };
    return [
      { name, content, type, author, version, ...(isAssignment && { isAssignment }) },
      ...(conditions.length > 0 ? [terms] : []),
    ];
  });
}
