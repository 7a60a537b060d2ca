import { AGENT_NAMES } from '../adapters/agent-cli/options.js';
import { type AgentCli, fromAgentCli } from '../adapters/agent-cli.js';
import { Fallback } from '../agent/fallback.js';
import type { LlmClient } from '../agent/llm.js';
import { invalid } from '../core/errors.js';
import { EpicAcceptance } from '../delivery/acceptance/epic-acceptance.js';
import { EpicChain } from '../delivery/chain/epic-chain.js';
import { EpicDelivery } from '../delivery/epic/epic-delivery.js';
import { PlanDelivery } from '../delivery/plan/plan-delivery.js';
import { ToolingGate } from '../tooling/tooling-gate.js';
import type { UatOptions } from '../uat/options.js';
import type { Run } from '../workflow/run.js';
import type { AnyWorkflow } from '../workflow/workflow.js';
import type { Project } from './project.js';
import { settingsOf, type ToolFlags } from './tool-flags.js';

/** The settings that a command stores in a run's metadata, so that `resume` and `approve` can rebuild the workflow. */
export interface DeliverySetup {
  dir: string;
  agent?: string | string[] | undefined;
  agentCommand?: string | string[] | undefined;
  agentAcp?: string | string[] | undefined;
  /** Whether to wait when every agent is at its usage limit. */
  wait?: boolean | undefined;
  /** Whether to push what has landed, and open its pull request. */
  pr?: boolean | undefined;
  /** Models by phase, with the default under `*`. Each value is a model, or `agent:model`. */
  models: Record<string, string>;
  /** The acceptance-test flags, which override the configuration. */
  uat?: UatOptions & { allow?: string[] };
  /** Whether acceptance tests only run, with no agent to fix failures. */
  onlyChecks?: boolean;
  tools?: Omit<ToolFlags, 'dir'> | undefined;
}

/** Undefined unless the run is a delivery that the CLI started. */
export function setupOf({ metadata }: Run): DeliverySetup | undefined {
  return metadata.delivery ? JSON.parse(metadata.delivery) : undefined;
}

export async function deliveryWorkflow(project: Project, name: string, settings: DeliverySetup): Promise<AnyWorkflow> {
  const { checkout, phases, source, escalation, notify } = project.config;
  const tooling = toolingOf(project, settings);
  const common = {
    dir: settings.dir,
    store: await project.store(),
    memory: await project.memory(),
    tooling,
    checkout,
    escalation,
    notify,
  };
  const uat = uatOptions(project, settings.uat);
  if (settings.onlyChecks) return new EpicAcceptance({ ...common, uat });
  const llm = await codingAgents(project, settings);
  if (name === 'deliver') return new PlanDelivery({ ...common, phases, source, llm });
  if (name === 'uat') return new EpicAcceptance({ ...common, uat, llm });
  return name === 'chain'
    ? new EpicChain({ ...common, uat, phases, llm })
    : new EpicDelivery({ ...common, phases, llm });
}

const toolingOf = ({ config }: Project, { tools }: DeliverySetup) =>
  tools ? settingsOf(tools, config.tooling) : config.tooling;

export function uatOptions({ config: { uat = {} } }: Project, flags: DeliverySetup['uat'] = {}): UatOptions {
  const { allow: configured = [] } = uat;
  const given = flags.allow ?? [];
  const allow =
    typeof configured === 'function'
      ? (command: string) => given.includes(command) || configured(command)
      : [...configured, ...given];
  return { ...uat, ...JSON.parse(JSON.stringify(flags)), values: { ...uat.values, ...flags.values }, allow };
}

/** The agents that the flags name, in order. */
export function agentsIn({ agent = [], agentCommand = [], agentAcp = [] }: Partial<DeliverySetup>): AgentCli[] {
  return [
    ...[agent].flat().flatMap((name) => AGENT_NAMES.find((known) => known === name) ?? []),
    ...[agentCommand].flat().map((command) => ({ command })),
    ...[agentAcp].flat().map((acp) => ({ acp })),
  ];
}

/** For work outside a delivery: each call goes to the first agent that is not at its usage limit. */
export async function codingAgent(project: Project, setup: DeliverySetup): Promise<(phase: string) => LlmClient> {
  const [agents, fallback] = [await codingAgents(project, setup), new Fallback()];
  return (phase) => {
    const clients = [typeof agents === 'function' ? agents(phase) : agents].flat();
    return { complete: (request) => fallback.complete(clients, request) };
  };
}

async function codingAgents(project: Project, setup: DeliverySetup) {
  const { dir, models } = setup;
  const agents = agentsIn(setup);
  if (JSON.stringify(agents).includes('[redacted]'))
    throw invalid(
      "The agent's command holds a key, so it was not stored. To resume, run the command that started this run again.",
    );
  if (agents.length === 0 && project.config.llm) return project.config.llm;
  if (agents.length === 0)
    throw invalid(`Choose a coding agent with --agent (${AGENT_NAMES.join(', ')}), --agent-acp or --agent-command.`);
  // Allow the agent the project's own tool commands. A project that has none yet needs npm to set them up.
  const { commands } = await new ToolingGate(toolingOf(project, setup)).preflight(dir);
  const tools = commands.map(({ command }) => command).filter((command) => !/[(),]/.test(command));
  const short = tools.map((command) => command.replace(' run test', ' test'));
  const allowCommands = [...new Set([...tools, ...short, ...(tools.length === 0 ? ['npm install', 'npm test'] : [])])];
  function connect(cli: AgentCli, model: string | undefined): LlmClient {
    // Paths, flags and prices belong to one agent, and would be wrong for another.
    const given = project.config.agents?.[typeof cli === 'string' ? cli : 'acp' in cli ? 'acp' : 'command'] ?? {};
    return fromAgentCli(cli, {
      ...given,
      model: model ?? given.model,
      allowCommands: [...allowCommands, ...(given.allowCommands ?? [])],
    });
  }
  return (phase: string) => {
    const spec = models[phase] ?? models['*'];
    const other = AGENT_NAMES.find((name) => spec?.startsWith(`${name}:`));
    if (other) return connect(other, spec?.slice(other.length + 1));
    return agents.map((cli, index) => connect(cli, index === 0 ? spec : undefined));
  };
}
