import { Readable, Writable } from 'node:stream';
import type * as Acp from '@agentclientprotocol/sdk';
import type { FinishReason } from '../../agent/llm.js';
import { messageOf } from '../../core/errors.js';
import { explainMissing } from '../../core/peer.js';
import { excerpt } from '../../core/text.js';
import { addUsage, NO_USAGE, type Usage } from '../../core/usage.js';
import { usageOf } from '../provider-options.js';
import { ACCOUNTS, accountFor } from './accounts.js';
import { isPermitted } from './acp-permissions.js';
import { IN_FOREGROUND } from './claude.js';
import { ANY_PROGRAM } from './command.js';
import { asText, type Call, type Driver, type Outcome, type Session, unfinished } from './driver.js';
import { isSpent, LONG_WAIT_MS } from './failure.js';

const FINISH_REASONS: Partial<Record<Acp.StopReason, FinishReason>> = {
  end_turn: 'stop',
  max_tokens: 'length',
  refusal: 'refusal',
};
const AUTH_REQUIRED = -32_000;

/** The follow-up prompt for agents that end their turn when a permission is refused, and wait for instructions. */
const GO_ON = 'That was not permitted, and will not be. Go on without it, and then give your reply.';
const MAX_NUDGES = 5;

/** Counts of tokens are not in the stable protocol. These are the two places where agents put them. */
interface Counted {
  usage?: Partial<Record<`${'total' | 'input' | 'output' | 'thought' | 'cachedRead' | 'cachedWrite'}Tokens`, number>>;
  _meta?: { quota?: { token_count?: { input_tokens?: number; output_tokens?: number } } };
}

/** A failed provider request that an agent is about to retry. */
export interface Retry {
  message: string;
  waitMs: number;
}

/** Turns attachments off, since ACP cannot mark an `@path` in a prompt as plain text. */
const FOR_CLAUDE = { ...IN_FOREGROUND, CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' };

/** Any agent that speaks the Agent Client Protocol on its stdin and stdout. */
export function acpCommand(line: string): Driver {
  const account = accountFor(line);
  const env = account === ACCOUNTS.claude ? FOR_CLAUDE : {};
  return { ...ANY_PROGRAM, line: line.trim(), account, open: async (call) => ({ ...(await openSession(call)), env }) };
}

/** Opens an ACP session. ACP does not report an agent's own retries, so `retries` supplies them from another source. */
export async function openSession(
  call: Call,
  retries?: (signal: AbortSignal) => AsyncIterable<Retry>,
): Promise<Session> {
  const acp = await import('@agentclientprotocol/sdk').catch(explainMissing('@agentclientprotocol/sdk', 'This agent'));
  const { agent, client } = acp.methods;
  const tools = new Map<string, Acp.ToolCallUpdate>();
  let [text, wasRefused] = ['', false];
  let [tokens, cost]: [Usage?, number?] = [];
  let outcome: Outcome | undefined;

  function hear(update: Acp.SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text') {
      // Gemini CLI marks the start of a reply that replaces one that broke off.
      text = (update._meta?.reset ? '' : text) + update.content.text;
      call.report({ kind: 'text', text: update.content.text });
    }
    if (update.sessionUpdate === 'usage_update' && update.cost?.amount) cost = update.cost.amount;
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') learn(update);
  }

  /** Merges an update into the known tool call, since each update carries only the changed fields. */
  function learn(update: Acp.ToolCallUpdate): Acp.ToolCallUpdate {
    const known = tools.get(update.toolCallId);
    const {
      toolCallId,
      kind = known?.kind,
      title = known?.title,
      rawInput = known?.rawInput,
      locations = known?.locations,
    } = update;
    // Text sent before a tool call is not the agent's final answer.
    if (!known) text = '';
    if (title && title !== known?.title && update.status !== 'completed')
      call.report({ kind: 'tool', text: excerpt(title, 200) });
    tools.set(toolCallId, { toolCallId, kind, title, rawInput, locations });
    return { ...update, kind, title, rawInput, locations };
  }

  function decide({ toolCall, options }: Acp.RequestPermissionRequest): Acp.RequestPermissionResponse {
    const isAllowed = isPermitted(learn(toolCall), call);
    wasRefused ||= !isAllowed;
    // Never pick an "always" option, which would persist in the user's settings after this call.
    const option = options.find(({ kind }) => kind === (isAllowed ? 'allow_once' : 'reject_once'));
    return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
  }

  async function converse(peer: Acp.ClientContext): Promise<Outcome> {
    await peer.request(agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
    const { sessionId, configOptions } = await peer.request(agent.session.new, { cwd: call.dir, mcpServers: [] });
    if (call.model) {
      const configId = configOptions?.find(({ category }) => category === 'model')?.id;
      if (!configId)
        return { failure: 'It offers no choice of model. Name the model in its own command line.', kind: 'request' };
      await peer.request(agent.session.setConfigOption, { sessionId, configId, value: call.model });
    }
    const over = new AbortController();
    return Promise.race([ask(peer, sessionId), watch(over.signal)]).finally(() => over.abort());
  }

  async function ask(peer: Acp.ClientContext, sessionId: string): Promise<Outcome> {
    for (let nudges = 0; ; nudges++) {
      [text, wasRefused] = ['', false];
      const prompt: Acp.ContentBlock[] = [{ type: 'text', text: nudges === 0 ? asText(call.prompt) : GO_ON }];
      const ended: Acp.PromptResponse = await peer.request(agent.session.prompt, { sessionId, prompt });
      const used = usageIn(ended as Counted, call);
      tokens = tokens && used ? sum(tokens, used) : (tokens ?? used);
      // Gemini CLI ends its turn as usual when its model's stream was empty or unreadable.
      if (ended.stopReason === 'end_turn' && !wasRefused && !text.trim())
        return { failure: 'Its reply was empty.', kind: 'unavailable' };
      if (!wasRefused || text.trim() || nudges === MAX_NUDGES)
        return { text, finishReason: FINISH_REASONS[ended.stopReason] ?? 'other' };
    }
  }

  /** Resolves only if the agent starts waiting for an exhausted usage limit to reset. */
  async function watch(signal: AbortSignal): Promise<Outcome> {
    for await (const { message, waitMs } of retries?.(signal) ?? []) {
      text = '';
      // Only a long wait is a reset time. A short one is the agent's own backoff.
      if (waitMs > LONG_WAIT_MS) return { failure: message, kind: 'quota', retryAfterMs: waitMs };
      if (isSpent(message)) return { failure: message, kind: 'quota' };
    }
    return new Promise(() => {});
  }

  return {
    args: [],
    async talk(stdout, stdin) {
      const stream = acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>);
      outcome = await acp
        .client({ name: 'countersign' })
        .onNotification(client.session.update, ({ params }) => hear(params.update))
        .onRequest(client.session.requestPermission, ({ params }) => decide(params))
        .connectWith(stream, converse)
        .catch((error) => {
          // Any other error means that the connection closed, and the process's exit will explain why.
          if (!(error instanceof acp.RequestError)) return undefined;
          const failure = [messageOf(error), error.data && JSON.stringify(error.data)].filter(Boolean).join(' ');
          return { failure, status: error.code === AUTH_REQUIRED && /auth/i.test(failure) ? 401 : error.code };
        });
      stdin.end();
    },
    outcome(ending) {
      const usage = cost === undefined ? tokens : { ...tokens, cost };
      return outcome ? { ...outcome, usage } : { ...unfinished({ ...ending, exitCode: ending.exitCode || 1 }), usage };
    },
  };
}

function usageIn({ usage, _meta }: Counted, { pricing }: Call): Usage | undefined {
  const quota = _meta?.quota?.token_count;
  if (!usage) return usageOf({ input: quota?.input_tokens, output: quota?.output_tokens }, pricing);
  const { cachedReadTokens: cacheRead = 0, cachedWriteTokens: cacheWrite = 0 } = usage;
  const output = (usage.outputTokens ?? 0) + (usage.thoughtTokens ?? 0);
  // Agents differ on whether `inputTokens` includes cached tokens, but agree on the total.
  const input = usage.totalTokens ? usage.totalTokens - output : (usage.inputTokens ?? 0) + cacheRead + cacheWrite;
  return usageOf({ input, output, cacheRead, cacheWrite }, pricing);
}

/** Adds two usages. The cost stays undefined, rather than 0, if `first` has none. */
function sum(first: Usage, second: Usage): Usage {
  const { inputTokens, outputTokens, cost } = [first, second].reduce(addUsage, NO_USAGE);
  return { inputTokens, outputTokens, ...(first.cost !== undefined && { cost }) };
}
