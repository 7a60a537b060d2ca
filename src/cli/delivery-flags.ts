import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { AGENT_NAMES } from '../adapters/agent-cli/options.js';
import { invalid } from '../core/errors.js';
import { suggestion } from '../core/text.js';
import { type DeliveryInput, OTHER_CALLS } from '../delivery/options.js';
import { STORY_PHASES } from '../delivery/phases/index.js';
import { amount, repeated, wholeNumber } from './arguments.js';
import type { DeliverySetup } from './delivery-workflows.js';
import type { DriveOptions } from './drive.js';
import type { Project } from './project.js';

export interface AgentFlags
  extends DriveOptions,
    Pick<DeliverySetup, 'agent' | 'agentCommand' | 'agentAcp' | 'wait' | 'pr'> {
  phaseModel?: string[];
  resume?: boolean;
  restart?: boolean;
}

export type ItemFlags = AgentFlags & DeliveryInput & Record<string, unknown>;

const SKIPS = [
  'design',
  'test-spec',
  'test-impl',
  'static-analysis',
  'arch',
  'review',
  'test-quality',
  'regression',
  'hidden-tests',
  'traceability',
  'questions',
  'summary',
  'uat',
];

export const namesAgent = ({ agent, agentCommand, agentAcp }: AgentFlags) => Boolean(agent ?? agentCommand ?? agentAcp);

function agentNames(text: string, before: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  const unknown = names.find((name) => !AGENT_NAMES.some((known) => known === name));
  if (unknown !== undefined) throw new InvalidArgumentError(`Allowed choices are ${AGENT_NAMES.join(', ')}.`);
  return [...new Set([...before, ...names])];
}

export function withAgentChoice(command: Command): Command {
  return command
    .addOption(
      new Option('--agent <names>', `the coding agent, or a list with commas: ${AGENT_NAMES.join(', ')}`)
        .argParser(agentNames)
        .conflicts(['agentCommand', 'agentAcp']),
    )
    .addOption(
      new Option('--agent-acp <command>', 'an agent that speaks the Agent Client Protocol; repeatable')
        .argParser(repeated)
        .conflicts('agentCommand'),
    )
    .option('--agent-command <command>', 'any other agent: the prompt goes to its stdin; repeatable', repeated)
    .option('--model <name>', "the first agent's model");
}

export function withAgentFlags(command: Command): Command {
  return withAgentChoice(command)
    .option('--phase-model <phase=[agent:]name>', "one phase's model; repeatable", repeated)
    .option('--resume', 'resume the unfinished run, with the flags that it started with')
    .option('--restart', 'give up the unfinished run, and start a new one for what has not landed')
    .option('--wait', 'when every agent is at its usage limit, wait for a reset (the default for a list of agents)')
    .option('--no-wait', 'exit at a usage limit, and leave the run to be resumed')
    .option('--max-calls <n>', 'the budget of agent calls', amount)
    .option('--max-cost <n>', 'the budget of cost', amount)
    .option('--verbose', 'show every step');
}

export function withPhaseFlags(
  command: Command,
  without: readonly string[] = ['hidden-tests', 'questions', 'summary'],
): Command {
  command
    .option('--by-task', 'implement task by task, with a check after each')
    .option('--legacy-output', 'accept an exact signal on the last line in place of JSON')
    .option('--skip-tdd', 'leave out test-spec and test-impl')
    .option('--skip-design-critic', 'write the design, and leave out its review');
  for (const name of SKIPS)
    if (!without.includes(name)) command.option(`--skip-${name}`, `leave out the ${name} phase`);
  return command;
}

function skippedPhases(options: Record<string, unknown>): string[] {
  const flagOf = (name: string) => `skip-${name}`.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
  const named = SKIPS.filter((name) => options[flagOf(name)] || (options.skipTdd && /^test-(?:spec|impl)$/.test(name)));
  return options.skipDesignCritic ? [...named, 'design-review'] : named;
}

export function withItemFlags(command: Command): Command {
  return command
    .option('--parallel <n>', 'how many items to work on at once (default: 1)', wholeNumber)
    .option('--serial-tests', "run one item's tools at a time, for tests that share a port or a database")
    .option('--notes <text>', 'tell this to the author and the reviewers of every item');
}

/** Converts the flags of `withItemFlags` and `withPhaseFlags` to a delivery's input. */
export function deliveryInput(options: ItemFlags): DeliveryInput {
  const { parallel, serialTests, notes, prove, byTask, legacyOutput } = options;
  return { parallel, serialTests, notes, prove, byTask, legacyOutput, skip: skippedPhases(options) };
}

export function agentSettings(
  { config }: Project,
  { agent, agentCommand, agentAcp, model, phaseModel = [] }: AgentFlags,
): DeliverySetup {
  const phases = [
    ...(config.phases ?? STORY_PHASES).map(({ name }) => name),
    ...OTHER_CALLS,
    'fix',
    'ruling',
    'uat-fix',
  ];
  const pairs = phaseModel.map((given) => {
    const [, phase = given, name] = /^([^=]+)=(.+)$/.exec(given) ?? [];
    if (!name || !phases.includes(phase))
      throw invalid(`--phase-model must be PHASE=MODEL, but got "${given}".${suggestion(phase, phases)}`);
    return [phase, name];
  });
  return {
    dir: resolve(),
    agent,
    agentCommand,
    agentAcp,
    models: { ...(model && { '*': model }), ...Object.fromEntries(pairs) },
  };
}
