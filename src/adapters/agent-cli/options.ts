import { expectDuration, expectKeys, expectName, expectOption } from '../../core/options.js';
import { checkSandboxOptions, type SandboxSetting } from '../../sandbox/options.js';
import { checkProviderOptions, type Pricing } from '../provider-options.js';

/**
 * A coding agent by name, or a line for `sh`: a `command` reads a prompt on stdin and prints its reply, and `acp` starts an
 * agent that speaks the Agent Client Protocol.
 */
export type AgentCli = 'claude' | 'codex' | 'gemini' | 'opencode' | { command: string } | { acp: string };

export const AGENT_NAMES = ['claude', 'codex', 'gemini', 'opencode'] as const;

/** How {@link fromAgentCli} runs a coding agent. */
export interface AgentCliOptions {
  /** Default: the agent's own choice. */
  model?: string;
  /** The path of the program. Default: the agent's name, looked up on `PATH`. */
  executable?: string;
  /** More arguments for every call, read-only ones included. */
  args?: readonly string[];
  /**
   * The commands that a writing agent may run, with any further arguments, such as `npm run test`. Codex may run any.
   * Default: none. The CLI adds the project's own.
   */
  allowCommands?: readonly string[];
  /** Turns the agent's permission checks off, in calls that may write. Default: false. */
  bypassPermissions?: boolean;
  /** The limit for one call. Default: 60 minutes. */
  timeoutMs?: number;
  /**
   * How long the agent may print nothing before it is killed and restarted once. Default: 20 minutes, and no limit for
   * a `command`. An `acp` agent cannot say that it sleeps until a usage limit resets, so only this ends its wait.
   */
  idleTimeoutMs?: number;
  /** Allows the network in Codex's own sandbox, for calls that may write and run outside ours. Default: false. */
  network?: boolean;
  /**
   * Turns tokens into a cost, for an agent that reports none, such as Codex or Gemini. Codex reports no tokens for a
   * turn that fails, and OpenCode only those of a turn's last request.
   */
  pricing?: Pricing;
  /** More environment variables. */
  env?: Readonly<Record<string, string>>;
  /** Access for the agent in addition to the worktree's own `sandbox`, such as the variable that holds its API key. */
  sandbox?: SandboxSetting;
}

export function checkOptions(agent: AgentCli, options: AgentCliOptions): void {
  const named = AGENT_NAMES.some((name) => name === agent);
  const custom = typeof agent === 'object' && agent !== null;
  expectOption(named || custom, 'agent', `${AGENT_NAMES.join(', ')}, { command } or { acp }`, agent);
  expectKeys(
    'fromAgentCli',
    options,
    'model executable args allowCommands bypassPermissions timeoutMs idleTimeoutMs network pricing env sandbox',
  );
  const { model, executable, args = [], allowCommands = [], bypassPermissions = false, env = {} } = options;
  if (custom) {
    const [key, line] = 'acp' in agent ? ['acp', agent.acp] : ['command', agent.command];
    expectKeys('`agent`', agent, key);
    expectName(key, line);
    expectOption(executable === undefined, 'executable', 'left out when the agent is a command', executable);
  }
  if (model !== undefined) expectName('model', model);
  if (executable !== undefined) expectName('executable', executable);
  expectOption(isStrings(args), 'args', 'a list of strings', args);
  expectOption(isStrings(allowCommands), 'allowCommands', 'a list of strings', allowCommands);
  for (const command of allowCommands) {
    expectName('allowCommands', command);
    // These characters would end the permission rule that the command goes into, and begin another.
    if (agent === 'claude') expectOption(!/[()]/.test(command), 'allowCommands', 'free of parentheses', command);
  }
  expectOption(typeof bypassPermissions === 'boolean', 'bypassPermissions', 'true or false', bypassPermissions);
  expectOption(typeof (options.network ?? false) === 'boolean', 'network', 'true or false', options.network);
  checkSandboxOptions(options.sandbox);
  expectDuration('timeoutMs', options.timeoutMs);
  expectDuration('idleTimeoutMs', options.idleTimeoutMs);
  checkProviderOptions({ pricing: options.pricing }, []);
  // The values may be secrets, so the error shows only types.
  expectOption(typeof env === 'object' && env !== null, 'env', 'an object', typeof env);
  for (const [name, value] of Object.entries(env)) {
    expectOption(typeof value === 'string', `env.${name}`, 'a string', typeof value);
  }
}

function isStrings(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}
