import type { FinishReason } from '../../agent/llm.js';
import { delimit, paragraphs } from '../../agent/prompt.js';
import type { Usage } from '../../core/usage.js';
import { findRepository, headTree } from '../../git/repository.js';
import { readFromTree } from '../../git/trees.js';
import { enforceable, usageOf } from '../provider-options.js';
import { ACCOUNTS } from './accounts.js';
import { type Call, type Driver, type Outcome, unfinished } from './driver.js';
import { inJsonLines, usingTool } from './json-lines.js';

/** What we read of the messages that Claude's SDK declares. */
export interface ClaudeEvent {
  type?: string;
  subtype?: string;
  is_error?: boolean;
  result?: string;
  errors?: string[];
  api_error_status?: number | null;
  stop_reason?: string | null;
  structured_output?: unknown;
  origin?: { kind: string };
  total_cost_usd?: number;
  usage?: Partial<Record<`${'input' | 'output' | 'cache_read_input' | 'cache_creation_input'}_tokens`, number>>;
  modelUsage?: Record<string, Record<`${'input' | 'output' | 'cacheReadInput' | 'cacheCreationInput'}Tokens`, number>>;
  rate_limit_info?: { status: string; resetsAt?: number };
  message?: { content: readonly { type: string; text?: string; name?: string; input?: unknown }[] };
}

const GUIDES = ['CLAUDE.md', '.claude/CLAUDE.md'];

export const claude: Driver = {
  name: 'claude',
  account: ACCOUNTS.claude,
  login: 'Run `claude` and enter /login, or set ANTHROPIC_API_KEY.',

  async open(call) {
    const schema = call.schema && enforceable(call.schema, { maxOptional: Infinity });
    let [answer, latest, limit]: (ClaudeEvent | undefined)[] = [];
    function hear(event: ClaudeEvent): boolean {
      if (event.type === 'rate_limit_event') limit = event;
      for (const { type, text, name, input } of (event.type === 'assistant' && event.message?.content) || []) {
        if (type === 'text') call.report({ kind: 'text', text: `${text}\n` });
        if (type === 'tool_use') call.report(usingTool(name, input as Record<string, unknown>));
      }
      if (event.type !== 'result') return false;
      latest = event;
      // A background task that ends gets a turn and a result of its own, which answers nothing of ours.
      if (event.origin?.kind !== 'task-notification') answer ??= event;
      return answer !== undefined;
    }
    return {
      args: [
        ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence'],
        ...(call.isConfined ? ['--settings', JSON.stringify({ sandbox: { enabled: false } })] : []),
        ...permissions(call),
        ...(call.model ? ['--model', call.model] : []),
        ...(call.maxCost ? ['--max-budget-usd', Math.max(call.maxCost, 0.0001).toFixed(4)] : []),
        ...(schema ? ['--json-schema', JSON.stringify(schema)] : []),
      ],
      talk: inJsonLines(paragraphs(call.prompt, ...(call.write ? [] : await guidesFor(call))), hear),
      outcome: (ending) =>
        answer
          ? outcomeOf(answer, usageFrom(latest), limit?.rate_limit_info, ending.stderr)
          : unfinished(ending, usageFrom(latest)),
    };
  },
};

function permissions({ write, bypass, commands }: Call): string[] {
  if (bypass) return ['--permission-mode', 'bypassPermissions'];
  if (!write) {
    // `--tools` covers neither MCP servers nor hooks, and the work under review may have added both to the project.
    const isolated = ['--strict-mcp-config', '--setting-sources', 'user'];
    return ['--permission-mode', 'default', '--tools', 'Read,Glob,Grep', ...isolated];
  }
  const rules = commands.flatMap((command) => [`Bash(${command})`, `Bash(${command} *)`]);
  return [...(rules.length > 0 ? ['--allowedTools', ...rules] : []), '--permission-mode', 'acceptEdits'];
}

/** Claude reads these only along with the project's settings. They come from HEAD, so that an author cannot brief its reviewer. */
async function guidesFor({ dir, prompt }: Call): Promise<string[]> {
  if (!(await findRepository(dir))) return [];
  const guides = await readFromTree(dir, await headTree(dir), GUIDES);
  return [...guides]
    .filter(([, content]) => !prompt.includes(content.trim()))
    .map(
      ([name, content]) =>
        `The project's own rules, as they are committed:\n${delimit({ name, content, isAssignment: true })}`,
    );
}

function outcomeOf(
  result: ClaudeEvent,
  usage: Usage | undefined,
  limit: ClaudeEvent['rate_limit_info'],
  stderr: string,
): Outcome {
  const { subtype = '', structured_output: structured } = result;
  const text = structured == null ? (result.result ?? '') : JSON.stringify(structured);
  if (result.stop_reason === 'refusal') return { text, finishReason: 'refusal', usage };
  // Asking again could not finish the work, and a higher budget can.
  if (subtype === 'error_max_budget_usd')
    return { failure: 'The cost budget is spent. Resume with a higher one.', kind: 'quota', usage };
  if (subtype.startsWith('error_max_')) return { text, finishReason: 'other', usage };
  // A limit comes as a "success" with `is_error` set.
  if (!result.is_error && subtype === 'success') return { text, finishReason: finishReasonOf(result), usage };

  const reported = result.result || result.errors?.join('\n');
  const failure = { failure: reported || stderr || subtype, status: result.api_error_status, usage };
  if (limit?.status !== 'rejected' || (result.api_error_status ?? 429) !== 429)
    return { ...failure, isUnreported: !reported || subtype === 'error_during_execution' };
  const wait = (limit.resetsAt ?? 0) * 1000 - Date.now();
  return { ...failure, kind: 'quota', retryAfterMs: wait > 0 ? wait : undefined };
}

function finishReasonOf({ stop_reason: reason, structured_output: structured }: ClaudeEvent): FinishReason {
  if (reason === 'max_tokens' || reason === 'model_context_window_exceeded') return 'length';
  // Structured output is handed over in a tool call.
  if (reason === 'tool_use' && structured != null) return 'stop';
  return !reason || reason === 'end_turn' || reason === 'stop_sequence' ? 'stop' : 'other';
}

/** `usage` has the main loop alone. `modelUsage` also has subagents and compaction. */
function usageFrom({ usage = {}, modelUsage = {}, total_cost_usd: cost }: ClaudeEvent = {}): Usage | undefined {
  const models = Object.values(modelUsage);
  const sum = (counts: (number | undefined)[]) => counts.reduce((total: number, count) => total + (count ?? 0), 0);
  const { input_tokens: fresh, cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  const counts =
    models.length > 0
      ? {
          input: sum(
            models.flatMap((each) => [each.inputTokens, each.cacheReadInputTokens, each.cacheCreationInputTokens]),
          ),
          output: sum(models.map((each) => each.outputTokens)),
        }
      : { input: fresh === undefined ? undefined : sum([fresh, read, written]), output: usage.output_tokens };
  const tokens = usageOf(counts, undefined);
  return typeof cost === 'number' ? { ...tokens, cost } : tokens;
}
