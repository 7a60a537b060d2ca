import { type ZodType, z } from 'zod';
import { describeDecision, isApproval } from '../core/decision.js';
import { messageOf } from '../core/errors.js';
import { observe } from '../core/observe.js';
import { expectOption } from '../core/options.js';
import type { Scope } from '../core/scope.js';
import { type Activity, isQuota, rejectAfterAbort, type StepContext, withTimeout } from '../core/step.js';
import { clip, excerpt, suggestion } from '../core/text.js';
import type { LlmMessage, LlmResponse, ToolCall, ToolDefinition, ToolOutput } from './llm.js';
import { delimit } from './prompt.js';
import { jsonSchemaOf } from './structured.js';
import type { Tool } from './tool.js';

/** Results are clipped to this length, since every later turn sends them again. */
const MAX_RESULT_LENGTH = 100_000;
/** A model that is stuck may repeat one tool call until it reaches its output limit. */
const MAX_CALLS_IN_A_TURN = 32;
const STOP_MS = 1000;

type Outcome = Pick<ToolOutput, 'content' | 'isError'>;

interface Caller {
  signal?: AbortSignal;
  onActivity?(activity: Activity): void;
}

const failure = (content: string): Outcome => ({ content, isError: true });
const isZod = (schema: Tool['input']): schema is ZodType => '_zod' in schema || 'safeParse' in schema;

/** An agent's tools, for the length of one question. */
export class Toolbox {
  readonly definitions: ToolDefinition[];

  constructor(
    private readonly agent: string,
    private readonly tools: readonly Tool[],
    private readonly caller: Caller,
  ) {
    this.definitions = tools.map(({ name, description, input }) => {
      const inputSchema = isZod(input) ? jsonSchemaOf(input, `${name}.input`) : input;
      expectOption(inputSchema.type === 'object', `${name}.input`, 'the schema of an object', inputSchema.type);
      return { name, description, inputSchema };
    });
  }

  /** Runs a turn's tool calls in order, and resolves to two messages: the assistant's turn and the tool results. */
  async answer(response: LlmResponse, scope: Scope, turn: number, isLast: boolean): Promise<LlmMessage[]> {
    const { text, providerData, toolCalls: wanted = [] } = response;
    const toolCalls = wanted.map((call, index) => ({ ...call, id: call.id || `call_${turn}_${index + 1}` }));
    const toolResults: ToolOutput[] = [];
    for (const [index, call] of toolCalls.entries()) {
      const { content, isError } =
        index < MAX_CALLS_IN_A_TURN
          ? await this.#call(call, scope.child(`${turn}.${index + 1}`))
          : failure(`It was not run. A turn may make ${MAX_CALLS_IN_A_TURN} calls.`);
      const name = `${isError ? 'the error' : 'the result'} of ${call.name}`;
      toolResults.push({ id: call.id, name: call.name, content: delimit({ name, content }), isError });
    }
    const content = isLast ? 'You may call no more tools. Give your answer now, from what you have.' : '';
    return [
      { role: 'assistant', content: text, toolCalls, providerData },
      { role: 'user', content, toolResults },
    ];
  }

  async #call({ name, input: sent }: ToolCall, scope: Scope): Promise<Outcome> {
    const tool = this.tools.find((each) => each.name === name);
    if (!tool)
      return failure(
        `There is no such tool.${suggestion(
          String(name),
          this.tools.map((each) => each.name),
        )}`,
      );
    const { data: input, error } = await (isZod(tool.input) ? tool.input : z.looseObject({})).safeParseAsync(sent);
    if (error) return failure(`It was not run, since its input is not valid:\n${z.prettifyError(error)}`);

    const needsApproval: unknown =
      typeof tool.needsApproval === 'function' ? tool.needsApproval(input) : tool.needsApproval;
    // A policy that is returned here would be ignored, and anyone could approve.
    const isPolicy = needsApproval?.constructor === Object;
    expectOption(
      !isPolicy,
      `${name}.needsApproval`,
      'a function that returns true or false. Put a policy in `approval`',
      needsApproval,
    );
    if (needsApproval) {
      const decision = await scope.ask('approval', {
        ...tool.approval,
        summary: `${this.agent} wants to call ${name} with ${excerpt(JSON.stringify(sent), 120)}`,
        subject: { tool: name, input: sent },
        author: this.agent,
        choices: ['approved', 'rejected'],
      });
      if (!decision) return failure("It was not run. It needs a person's approval, and there is nobody to ask.");
      if (!isApproval(decision)) return failure(`It was not run. ${describeDecision(decision)}`);
    }
    return scope.step(name, (step) => this.#run(tool, input, sent, step), { calls: 1, agent: this.agent, tool: name });
  }

  /** A tool's error is returned rather than thrown, so that it is journaled and a replay tells the model the same. */
  async #run(tool: Tool, input: unknown, sent: unknown, step: StepContext): Promise<Outcome> {
    const { signal: extra, onActivity } = this.caller;
    const outer = extra ? AbortSignal.any([step.signal, extra]) : step.signal;
    outer.throwIfAborted();
    const activity: Activity = { kind: 'tool', text: excerpt(`${tool.name} ${JSON.stringify(sent)}`, 200) };
    step.run?.report(activity);
    observe('`onActivity`', () => onActivity?.(activity));
    const { idempotencyKey } = step;
    const run = async (signal: AbortSignal) =>
      rejectAfterAbort(signal, STOP_MS, tool.run(input, { signal, idempotencyKey }));
    try {
      const result = await (tool.timeoutMs ? withTimeout(tool.name, tool.timeoutMs, outer, run) : run(outer));
      const text = typeof result === 'string' ? result : (JSON.stringify(result) ?? 'Done.');
      return { content: text.length > MAX_RESULT_LENGTH ? clip(text, MAX_RESULT_LENGTH) : text, isError: false };
    } catch (error) {
      if (outer.aborted || isQuota(error)) throw error;
      return failure(clip(messageOf(error), MAX_RESULT_LENGTH));
    }
  }
}
