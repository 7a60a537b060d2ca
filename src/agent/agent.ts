import type { ZodType } from 'zod';
import { recogniseAcrossCopies } from '../core/copies.js';
import { InvalidReplyError, LlmError } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { lazily } from '../core/lazily.js';
import { observe } from '../core/observe.js';
import { expectCount, expectDuration, expectKeys, expectName, expectOption } from '../core/options.js';
import { passThrough, raisedAt, type Scope } from '../core/scope.js';
import { type Activity, rejectAfterAbort, type StepContext, withTimeout } from '../core/step.js';
import { plural } from '../core/text.js';
import { type BackoffOptions, withBackoff } from './backoff.js';
import type { LlmClient, LlmMessage, LlmRequest, LlmResponse } from './llm.js';
import { ASSIGNMENT_NOTICE, bullets, DATA_NOTICE, delimit, formatInstruction, paragraphs } from './prompt.js';
import { type Reading, readText } from './reply.js';
import { instructionsFor } from './roles.js';
import type { ReplyFormat } from './structured.js';
import { checkTools, type Tool } from './tool.js';

/** @internal */
const loadReplyFormats = lazily(() => import('./structured.js'));
/** @internal */
const loadToolbox = lazily(() => import('./toolbox.js'));

/** How long a client gets to stop after an abort. A client with a workspace gets longer, as it must end a process. */
const STOP_MS = 1000;
const STOP_EDITING_MS = 5000;

/** How an {@link Agent} is set up. */
export interface AgentOptions {
  /** Identifies the agent in journals, votes and scripted replies. */
  name: string;
  llm: LlmClient;
  /** Picks the built-in instructions: `pm`, `architect`, `developer`, `qa` or `triage`. Default: the name. */
  role?: string;
  /** Replaces the built-in instructions. */
  instructions?: string;
  /** How many times to ask for a usable reply. Rate limits and outages do not count. Default: 3. */
  maxReplies?: number;
  /** The limit for one call to the client. Default: none. */
  timeoutMs?: number;
  backoff?: BackoffOptions;
  /**
   * Functions that the model may call while it works on an answer. A turn's calls run in order, up to 32. With tools, a
   * reply's `schema` is stated and checked, but the provider does not enforce it.
   */
  tools?: readonly Tool[];
  /** How many of the model's turns may call tools, for one question. Default: 20. */
  maxTurns?: number;
}

/** One thing to ask of an agent. */
export interface AskOptions<T = string> {
  /** Your instruction. Text from anyone else belongs in `inputs`. */
  task: string;
  /** Material for the task, which goes into the prompt as delimited data. */
  inputs?: readonly Artifact[];
  /** Asks for a typed value in place of text. */
  schema?: ZodType<T>;
  /** Returns what is wrong with a reply, if anything. The agent is told, and asked again. */
  validate?(reply: T): readonly string[] | Promise<readonly string[]>;
  /** Passed to the client, and the call's name within `scope`. Default: `ask`, and in a scope the agent's name. */
  purpose?: string;
  /** Journals each call, so that no replay makes it again. Inside a run, a call counts against the budget with or without it. */
  scope?: Scope;
  /** What the answer depends on. When it changes, a workflow asks again. Default: the task and the inputs. */
  dependsOn?: unknown;
  signal?: AbortSignal;
  /** Overrides the agent's limit for one call. */
  timeoutMs?: number;
  /** The directory that a coding agent works in, and whether it may edit it. */
  workspace?: LlmRequest['workspace'];
  /** Called with each piece of the reply as it arrives, and each tool use. A workflow also emits `activity`. */
  onActivity?(activity: Activity): void;
  /** @internal Wraps each call, giving it another directory in place of the workspace's. It never runs on a replay. */
  lend?(call: (dir: string) => Promise<LlmResponse>): Promise<LlmResponse>;
}

/** A role played by a model. It keeps no history: each question starts from a fresh context. */
export class Agent {
  static {
    recogniseAcrossCopies(Agent, 'Agent');
  }
  readonly name: string;
  readonly role: string;
  readonly instructions: string;
  readonly #options: AgentOptions;

  constructor(options: AgentOptions) {
    expectKeys('Agent', options, 'name llm role instructions maxReplies timeoutMs backoff tools maxTurns');
    checkTools(options.tools);
    expectCount('maxTurns', options.maxTurns);
    expectName('name', options.name);
    expectOption(typeof options.llm?.complete === 'function', 'llm', 'a client with a `complete` method', options.llm);
    expectCount('maxReplies', options.maxReplies);
    expectDuration('timeoutMs', options.timeoutMs);
    expectKeys('`backoff`', options.backoff ?? {}, 'retries delayMs maxDelayMs');
    expectCount('backoff.retries', options.backoff?.retries, 0);
    expectDuration('backoff.delayMs', options.backoff?.delayMs, 0);
    expectDuration('backoff.maxDelayMs', options.backoff?.maxDelayMs, 0);
    this.name = options.name;
    this.role = options.role ?? options.name;
    this.instructions = options.instructions ?? instructionsFor(this.role);
    this.#options = options;
  }

  /**
   * Resolves to the reply: text, or a value that matches `schema`.
   *
   * @throws {@link InvalidReplyError} when no reply was usable.
   */
  async ask<T = string>(options: AskOptions<T>): Promise<T> {
    const known = 'task inputs schema validate purpose scope dependsOn signal timeoutMs workspace onActivity lend';
    expectKeys('agent.ask', options, known);
    const { task, inputs = [], purpose = 'ask', workspace } = options;
    expectName('task', task);
    const { dependsOn = [task, inputs.map(({ name, content }) => [name, content])] } = options;
    const scope = (options.scope ?? passThrough()).child(options.purpose ?? this.name, { input: dependsOn });
    const format = options.schema && (await loadReplyFormats()).replyFormat(options.schema);
    const { tools = [], maxTurns = 20, maxReplies = 3 } = this.#options;
    const toolbox = tools.length > 0 ? new (await loadToolbox()).Toolbox(this.name, tools, options) : undefined;

    // What never changes comes first, so that providers can cache it.
    const system = paragraphs(
      this.instructions,
      DATA_NOTICE,
      inputs.some((input) => input.isAssignment) && ASSIGNMENT_NOTICE,
      toolbox && format && 'Call tools as you need them. What follows is about your answer, once you have done so.',
      format && formatInstruction(format.jsonSchema),
    );
    const prompt = paragraphs(task, ...inputs.map(delimit));
    let history: LlmMessage[] = [{ role: 'user', content: prompt }];
    let request: LlmRequest = { system, messages: history, agent: this.name, purpose };
    // A server that enforces a schema may prevent the model from calling tools, so only one of the two is sent.
    if (toolbox) request.tools = toolbox.definitions;
    else if (format) request.schema = format.jsonSchema;
    if (workspace) request.workspace = workspace;

    for (let count = 1, turns = 0; ; count++) {
      // A coding agent that died may have worked for an hour, so starting it again counts as another call.
      const response = await this.#call(scope, String(count), request, options).catch((error) => {
        if (!(error instanceof LlmError && error.isCrash)) throw error;
        return this.#call(scope, `${count} again`, request, options);
      });
      const unusable = (message: string) => raisedAt(scope.path, new InvalidReplyError(message, response.text));
      if (toolbox && callsTools(response)) {
        if (++turns > maxTurns)
          throw unusable(
            `${this.name} gave no answer after ${plural(maxTurns, 'turn')} with tools. Raise \`maxTurns\`.`,
          );
        history = [...request.messages, ...(await toolbox.answer(response, scope, count, turns === maxTurns))];
        request = { ...request, messages: history };
        continue;
      }
      // Tool results count as prompt text, so that an answer that only repeats one is treated as a quotation.
      const shown = [prompt, ...history.flatMap(({ toolResults = [] }) => toolResults.map(({ content }) => content))];
      const reading = await read(response, shown.join('\n'), format, options.validate);
      if ('value' in reading) return reading.value;
      if (count - turns >= maxReplies)
        throw unusable(
          `${this.name} gave no usable reply in ${plural(maxReplies, 'try', 'tries')}. ${reading.problem}`,
        );
      request = askAgain(request, history, response.text, reading.problem);
    }
  }

  #call(
    scope: Scope,
    name: string,
    request: LlmRequest,
    options: Pick<AskOptions, 'signal' | 'timeoutMs' | 'lend' | 'onActivity'>,
  ): Promise<LlmResponse> {
    const { llm, backoff = {} } = this.#options;
    const { signal: extra, timeoutMs = this.#options.timeoutMs, lend } = options;
    const graceMs = request.workspace ? STOP_EDITING_MS : STOP_MS;
    return scope.step(
      name,
      async (step) => {
        const signal = extra ? AbortSignal.any([step.signal, extra]) : step.signal;
        signal.throwIfAborted();
        const sent = { ...request, ...aboutTheStep(step, options.onActivity) };
        const { workspace } = request;
        const send = async (signal: AbortSignal, more?: Partial<LlmRequest>) =>
          rejectAfterAbort(signal, graceMs, llm.complete({ ...sent, ...more, signal }));
        const complete = (signal: AbortSignal) =>
          lend && workspace ? lend((dir) => send(signal, { workspace: { ...workspace, dir } })) : send(signal);
        const attempt = () =>
          (timeoutMs ? withTimeout(this.name, timeoutMs, signal, complete) : complete(signal)).catch((error) => {
            if (error instanceof LlmError && error.usage) step.spend(error.usage);
            throw error;
          });
        const response = await withBackoff(attempt, backoff, signal);
        expectOption(typeof response?.text === 'string', 'llm.complete()', 'a promise of { text }', response);
        const { text, finishReason, usage, toolCalls, providerData } = response;
        step.spend(usage ?? {});
        return {
          text,
          finishReason,
          ...(request.tools && toolCalls?.length && { toolCalls, providerData }),
        };
      },
      { calls: 1, agent: this.name },
    );
  }
}

function aboutTheStep({ run }: StepContext, listener: AskOptions['onActivity']): Partial<LlmRequest> {
  function onActivity(activity: Activity): void {
    run?.report(activity);
    observe('`onActivity`', () => listener?.(activity));
  }
  const { id: runId, path, costLeft: maxCost } = run ?? {};
  return {
    ...(run && { runId, path }),
    ...(maxCost !== undefined && { maxCost }),
    ...((run || listener) && { onActivity }),
  };
}

/** Whether to run a reply's tool calls. A truncated reply's are skipped, since their arguments may be truncated too. */
function callsTools({ toolCalls = [], finishReason = 'stop' }: LlmResponse): boolean {
  return toolCalls.length > 0 && finishReason === 'stop';
}

async function read<T>(
  response: LlmResponse,
  prompt: string,
  format: ReplyFormat<T> | undefined,
  validate: AskOptions<T>['validate'],
): Promise<Reading<T>> {
  const text = readText(response);
  if ('problem' in text) return text;
  const reading = format ? await format.read(text.value, prompt) : (text as { value: T });
  if ('problem' in reading) return reading;
  const problems = (await validate?.(reading.value)) ?? [];
  return problems.length ? { problem: `The reply has these problems:\n${bullets(problems)}` } : reading;
}

/** Builds the retry request. It shows only the last bad reply, so that the prompt does not grow, and is read-only. */
function askAgain(request: LlmRequest, history: readonly LlmMessage[], reply: string, problem: string): LlmRequest {
  const correction = paragraphs(
    'That reply could not be used, for the reason below. Reply again, in full.',
    delimit({ name: 'reason', content: problem }),
  );
  return {
    ...request,
    messages: [
      ...history,
      { role: 'assistant', content: reply.trim() || '(empty)' },
      { role: 'user', content: correction },
    ],
    ...(request.workspace && { workspace: { ...request.workspace, access: 'read' } }),
  };
}
