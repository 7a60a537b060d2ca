import { randomUUID } from 'node:crypto';
import { rename, rm } from 'node:fs/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { LlmClient, LlmRequest, LlmResponse } from '../agent/llm.js';
import { invalid, messageOf } from '../core/errors.js';
import { readText, writeText } from '../core/files.js';
import { fingerprint } from '../core/hash.js';
import { expectName, expectOption } from '../core/options.js';
import { plural } from '../core/text.js';

const FORMAT = 1;

/** Text is stored as a list of lines, so that a changed line of a prompt is a changed line of the file. */
const lines = z.array(z.string());
const amount = z.number().optional();
const toolCall = z.object({ id: z.string().optional(), name: z.string(), input: z.unknown() });
const callSchema = z.object({
  request: z.object({
    agent: z.string(),
    purpose: z.string(),
    access: z.enum(['read', 'write']).optional(),
    system: lines,
    messages: z.array(z.object({ role: z.enum(['user', 'assistant']), content: lines })),
    schema: z.record(z.string(), z.unknown()).optional(),
    tools: z.array(z.string()).optional(),
  }),
  response: z.object({
    text: lines,
    finishReason: z.enum(['stop', 'length', 'refusal', 'other']).optional(),
    usage: z.object({ inputTokens: amount, outputTokens: amount, cost: amount }).optional(),
    toolCalls: z.array(toolCall).optional(),
  }),
});
const fileSchema = z.object({ format: z.literal(FORMAT), calls: z.array(callSchema) });

type Call = z.infer<typeof callSchema>;
type StoredRequest = Call['request'];

/**
 * Passes calls on to `client`, and saves each reply to `path` before returning it. The first reply replaces an earlier
 * recording. Calls that fail are not saved. Give each recorder a file of its own.
 */
export function recordLlm(client: LlmClient, path: string): LlmClient {
  expectOption(typeof client?.complete === 'function', 'client', 'a client with a `complete` method', client);
  expectName('path', path);
  const calls: { request: StoredRequest; response?: Call['response'] }[] = [];
  const oneAtATime = pLimit(1);

  return {
    async complete(request) {
      // Reserve the entry now, so that identical requests are saved in call order, whichever finishes first.
      const call: (typeof calls)[number] = { request: toStored(request) };
      calls.push(call);
      const response = await client.complete(request);
      expectOption(typeof response?.text === 'string', 'client.complete()', 'a promise of { text }', response);
      const { text, finishReason, usage, toolCalls } = response;
      call.response = { text: text.split('\n'), finishReason, usage: usage && { ...usage }, toolCalls };
      await oneAtATime(() =>
        save(
          path,
          calls.filter((one): one is Call => one.response !== undefined),
        ),
      );
      return response;
    },
  };
}

/**
 * Answers from a file that {@link recordLlm} wrote, which it reads at the first call. Requests match by content, in any
 * order, and each recorded reply is given once. The content is the agent, purpose, prompts, schema, tools' names and
 * workspace access.
 */
export function replayLlm(path: string): LlmClient {
  expectName('path', path);
  let loading: Promise<(Call & { key: string })[]> | undefined;
  const used = new Set<Call>();

  return {
    async complete(request): Promise<LlmResponse> {
      const asked = toStored(request);
      loading ??= load(path).then((calls) => calls.map((call) => ({ ...call, key: fingerprint(call.request) })));
      const calls = await loading;
      const key = fingerprint(asked);
      const matches = calls.filter((call) => call.key === key);
      const call = matches.find((match) => !used.has(match));
      if (!call) {
        const why = matches.length
          ? `It was recorded ${plural(matches.length, 'time')}, and is now made once more.`
          : describeNearest(asked, calls);
        throw invalid(`${path} has no reply for this request of ${asked.agent} (${asked.purpose}). ${why}`);
      }
      used.add(call);
      return { ...call.response, text: call.response.text.join('\n') };
    },
  };
}

/** Leaves out what differs from run to run: the signal, and the workspace's directory. */
function toStored({ agent, purpose, workspace, system, messages, schema, tools }: LlmRequest): StoredRequest {
  const turns = messages.map(({ role, content, toolCalls = [], toolResults = [] }) => {
    const calls = toolCalls.map(({ name, input }) => `${name} ${JSON.stringify(input)}`);
    return {
      role,
      content: [...toolResults.map((result) => result.content), content, ...calls].join('\n').split('\n'),
    };
  });
  const [access, names] = [workspace?.access, tools?.map(({ name }) => name)];
  return { agent, purpose, access, system: system.split('\n'), messages: turns, schema, tools: names };
}

async function save(path: string, calls: Call[]): Promise<void> {
  // Sorted, so that the timing of parallel calls leaves no trace. The sort is stable, so repeats keep their order.
  const sorted = calls
    .map((call) => ({ call, key: JSON.stringify({ ...call.request, schema: fingerprint(call.request.schema) }) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ call }) => call);
  // Renamed into place, so that a crash never leaves half a file.
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeText(draft, `${JSON.stringify({ format: FORMAT, calls: sorted }, null, 2)}\n`);
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => {});
    throw invalid(`${path} cannot be written: ${messageOf(cause)}`, { cause });
  }
}

async function load(path: string): Promise<Call[]> {
  const text = await readText(path);
  let json: { format?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (cause) {
    throw invalid(`${path} is not a recording: it is not valid JSON (${messageOf(cause)}).`, { cause });
  }
  if (typeof json?.format === 'number' && json.format !== FORMAT) {
    throw invalid(`${path} is a recording in format ${json.format}, but this version reads format ${FORMAT}.`);
  }
  const { data, error } = fileSchema.safeParse(json);
  if (error) throw invalid(`${path} is not a recording:\n${z.prettifyError(error)}`, { cause: error });
  return data.calls;
}

/** The nearest request differs in the fewest parts, and then in the fewest lines. */
function describeNearest(asked: StoredRequest, calls: Call[]): string {
  const changedLines = (found: Difference[]) => found.reduce((sum, { size }) => sum + size, 0);
  const [nearest] = calls
    .map(({ request }) => differences(request, asked))
    .sort((a, b) => a.length - b.length || changedLines(a) - changedLines(b));
  if (!nearest) return 'The recording is empty.';
  const list = nearest.map(({ description }) => description).join('\n');
  return `The nearest recorded request differs in:\n${list}\nIf the change is intended, record again.`;
}

interface Difference {
  size: number;
  description: string;
}

function differences(recorded: StoredRequest, asked: StoredRequest): Difference[] {
  const [before, after] = [partsOf(recorded), partsOf(asked)];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((part) => {
    const [was, is] = [before.get(part) ?? [], after.get(part) ?? []];
    const changed = Array.from({ length: Math.max(was.length, is.length) }, (_, at) => at).filter(
      (at) => was[at] !== is[at],
    );
    // A data tag holds a hash of its content, so it is the first line to differ but the least informative.
    const line = changed.find((at) => !/^<\/?data-/.test(is[at] ?? '')) ?? changed[0];
    if (line === undefined) return [];
    const [old, now] = [new Set(was), new Set(is)];
    const size = was.filter((text) => !now.has(text)).length + is.filter((text) => !old.has(text)).length;
    const place = was.length > 1 || is.length > 1 ? `${part}, line ${line + 1}` : part;
    const description = `- ${place}: recorded ${quote(was[line], is[line])}, but got ${quote(is[line], was[line])}`;
    return [{ size, description }];
  });
}

function partsOf({
  agent,
  purpose,
  access,
  system,
  messages,
  schema,
  tools = [],
}: StoredRequest): Map<string, string[]> {
  return new Map([
    ['the agent', [agent]],
    ['the purpose', [purpose]],
    ['the workspace access', access ? [access] : []],
    ['the system prompt', system],
    ...messages.map(({ role, content }, at): [string, string[]] => [`message ${at + 1} (${role})`, content]),
    ['the tools', tools],
    ['the schema', schema ? [JSON.stringify(schema)] : []],
  ]);
}

/** An excerpt of `line` around its first difference from `other`. */
function quote(line: string | undefined, other = ''): string {
  if (line === undefined) return 'nothing';
  let column = 0;
  while (column < line.length && line[column] === other[column]) column++;
  const start = Math.max(column - 40, 0);
  return JSON.stringify(`${start ? '…' : ''}${line.slice(start, start + 100)}${line.length > start + 100 ? '…' : ''}`);
}
