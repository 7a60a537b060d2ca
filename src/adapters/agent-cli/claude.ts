import { paragraphs } from '../../agent/prompt.js';
import { enforceable } from '../provider-options.js';
import { ACCOUNTS } from './accounts.js';
import { guidesFor } from './claude-guides.js';
import { outcomeOf } from './claude-outcome.js';
import { type ClaudeEvent, ClaudeStream } from './claude-stream.js';
import { asText, type Call, type Driver } from './driver.js';
import { inJsonLines, usingTool } from './json-lines.js';

/**
 * Disables background tasks: without a terminal, Claude kills a background command just after its reply, and a subagent
 * after ten minutes.
 */
export const IN_FOREGROUND = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1', CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS: '0' };
/** Settings can turn background work on again. Claude then gets this long after a result to begin another turn. */
const NEXT_TURN_MS = 5000;

export const claude: Driver = {
  name: 'claude',
  account: ACCOUNTS.claude,
  login: 'Run `claude` and enter /login, or set ANTHROPIC_API_KEY.',

  async open(call) {
    const schema = call.schema && enforceable(call.schema, { maxOptional: Infinity });
    const content = asText(paragraphs(call.prompt, ...(call.write ? [] : await guidesFor(call))));
    // `client_composed` keeps an `@path` from pasting in a file, and a `/name` from running a command.
    const input = { type: 'user', message: { role: 'user', content }, parent_tool_use_id: null, client_composed: true };
    const stream = new ClaudeStream();
    function hear(event: ClaudeEvent): boolean {
      stream.hear(event);
      for (const { type, text, name, input } of (event.type === 'assistant' && event.message?.content) || []) {
        if (type === 'text') call.report({ kind: 'text', text: `${text}\n` });
        if (type === 'tool_use') call.report(usingTool(name, input as Record<string, unknown>));
      }
      return stream.ending !== undefined;
    }
    return {
      args: [
        ...['-p', '--input-format', 'stream-json', '--output-format', 'stream-json'],
        ...['--verbose', '--no-session-persistence'],
        ...(call.isConfined ? ['--settings', JSON.stringify({ sandbox: { enabled: false } })] : []),
        ...permissions(call),
        ...(call.model ? ['--model', call.model] : []),
        ...(call.maxCost ? ['--max-budget-usd', Math.max(call.maxCost, 0.0001).toFixed(4)] : []),
        ...(schema ? ['--json-schema', JSON.stringify(schema)] : []),
      ],
      env: IN_FOREGROUND,
      talk: inJsonLines(`${JSON.stringify(input)}\n`, hear, () => (stream.usedBackground ? NEXT_TURN_MS : 0)),
      outcome: (ending) => outcomeOf(stream, ending),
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
