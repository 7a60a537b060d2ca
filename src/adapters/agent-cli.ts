import type { LlmClient } from '../agent/llm.js';
import { acpCommand } from './agent-cli/acp.js';
import { claude } from './agent-cli/claude.js';
import { codex } from './agent-cli/codex.js';
import { shellCommand } from './agent-cli/command.js';
import type { Driver } from './agent-cli/driver.js';
import { gemini } from './agent-cli/gemini.js';
import { opencode } from './agent-cli/opencode.js';
import { type AgentCli, type AgentCliOptions, checkOptions } from './agent-cli/options.js';
import { callAgent } from './agent-cli/run.js';
import type { Pricing } from './provider-options.js';

export type { AgentCli, AgentCliOptions, Pricing };

/**
 * Connects to a coding agent's command line. Each call is a new process, read-only unless its workspace says `write`.
 *
 * A call is sandboxed when its workspace is one of our worktrees. A `read` workspace in a git repository is copied to
 * one first. A call with no workspace runs in the current directory, under the agent's own permission checks alone. An
 * agent's own settings can allow more, and one that speaks ACP decides for itself what to ask about.
 */
export function fromAgentCli(agent: AgentCli, options: AgentCliOptions = {}): LlmClient {
  checkOptions(agent, options);
  const driver = driverFor(agent);
  return { complete: (request) => callAgent(driver, request, options) };
}

function driverFor(agent: AgentCli): Driver {
  if (typeof agent === 'string') return { claude, codex, gemini, opencode }[agent];
  return 'acp' in agent ? acpCommand(agent.acp) : shellCommand(agent.command);
}
