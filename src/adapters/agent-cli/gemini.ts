import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import type { FinishReason } from '../../agent/llm.js';
import { paragraphs } from '../../agent/prompt.js';
import { usageOf } from '../provider-options.js';
import { ACCOUNTS } from './accounts.js';
import { asText, type Call, type Driver, type Outcome, unfinished } from './driver.js';
import { inJsonLines, usingTool } from './json-lines.js';

interface Event {
  type?: string;
  role?: string;
  content?: string;
  tool_name?: string;
  parameters?: Record<string, unknown>;
  message?: string;
  status?: string;
  error?: { type?: string; message?: string };
  stats?: { total_tokens?: number; input_tokens?: number; output_tokens?: number; cached?: number };
}

/** Always denied, because without a terminal, leaving plan mode grants full permissions. */
const PLAN_MODE = ['enter_plan_mode', 'exit_plan_mode'];
const CHANGING = ['write_file', 'replace', 'run_shell_command', 'save_memory'];

/** Error messages that mean the reply ended early, even if the result event reports success. */
const CUT_SHORT: [RegExp, FinishReason][] = [
  [/exceeded the token limit/i, 'length'],
  [/response was blocked/i, 'refusal'],
  [/loop detected|session turns/i, 'other'],
];

/** Gemini CLI omits the HTTP status from its errors, but appends one of these hints only after a 429. */
const AFTER_429 = /request a quota increase|possible quota limitations/i;

/** Gemini CLI expands `@word` as a file. An escaping backslash stays in the prompt, so this note explains it. */
const AT_SIGNS = 'Below, each at sign has been given a backslash. That is no part of the text, so never copy it.';

export const gemini: Driver = {
  name: 'gemini',
  account: ACCOUNTS.gemini,
  login: 'Run `gemini` and sign in, or set GEMINI_API_KEY.',

  async open(call) {
    const { write, bypass, model, env } = call;
    const policy = join(call.tempDir, 'policy.toml');
    await writeFile(policy, policyFor(call));
    const prompt = call.prompt.replace(/(?<!\\)@/g, '\\@');
    const isEscaped = prompt !== call.prompt;
    let [text, problem] = ['', ''];
    let result: Event | undefined;
    function hear(event: Event): boolean {
      if (event.type === 'message' && event.role === 'assistant') {
        text += event.content ?? '';
        call.report({ kind: 'text', text: event.content ?? '' });
      }
      if (event.type === 'tool_use') {
        text = '';
        call.report(usingTool(event.tool_name, event.parameters));
      }
      if (event.type === 'error') problem = event.message ?? '';
      // A stop hook made the agent continue, so its text so far is not the final answer.
      if (event.type === 'error' && problem.startsWith('Agent execution blocked')) text = '';
      if (event.type === 'result') result = event;
      return result !== undefined;
    }
    return {
      args: [
        ...['--output-format', 'stream-json', '--approval-mode', bypass ? 'yolo' : write ? 'auto_edit' : 'default'],
        // Naming a policy drops the user's own, unless those are named too.
        ...['--policy', policy, '--policy', join(env.GEMINI_CLI_HOME ?? env.HOME ?? homedir(), '.gemini/policies')],
        // The work under review may have added a server to the project.
        ...(write ? [] : ['--allowed-mcp-server-names', 'none']),
        ...(model ? ['--model', model] : []),
      ],
      // Gemini CLI refuses to work in an untrusted directory, and each worktree is a new one.
      env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', ...(call.isConfined && { GEMINI_SANDBOX: 'false' }) },
      talk: inJsonLines(asText(paragraphs(isEscaped && AT_SIGNS, prompt)), hear),
      outcome: (ending) =>
        result
          ? outcomeOf(result, isEscaped ? text.replace(/\\{1,2}@/g, '@') : text, problem, call)
          : unfinished(ending),
    };
  },
};

/** Builds the policy file. Our allow rules have the lowest priority, so that the user's own deny rules win. */
function policyFor({ write, commands }: Call): string {
  const rules = [
    { toolName: write ? PLAN_MODE : [...PLAN_MODE, ...CHANGING], decision: 'deny', priority: 999 },
    ...(commands.length > 0
      ? [{ toolName: 'run_shell_command', commandPrefix: commands, decision: 'allow', priority: 0 }]
      : []),
  ];
  return stringify({ rule: rules });
}

function outcomeOf({ status, error, stats = {} }: Event, text: string, problem: string, { pricing }: Call): Outcome {
  const { total_tokens: total = 0, input_tokens: input, output_tokens: visible, cached: cacheRead } = stats;
  // Thinking is paid for as output, and shows only in the total.
  const output = visible === undefined ? undefined : Math.max(visible, total - (input ?? 0));
  const usage = usageOf({ input, output, cacheRead }, pricing);
  if (error?.type === 'FatalTurnLimitedError') return { text, finishReason: 'other', usage };
  if (error) return { failure: error.message ?? '', status: AFTER_429.test(error.message ?? '') && 429, usage };
  const [, finishReason] = CUT_SHORT.find(([pattern]) => pattern.test(problem)) ?? [];
  if (finishReason || status === 'success') return { text, finishReason: finishReason ?? 'stop', usage };
  // An empty reply or a malformed call, which the next try seldom repeats.
  return { failure: problem, kind: 'unavailable', usage };
}
