import type { AgentCli, AgentCliOptions } from './adapters/agent-cli/options.js';
import type { LlmClient } from './agent/llm.js';
import type { Notifier } from './approval/notification.js';
import type { ApprovalPolicy } from './core/decision.js';
import type { Phase } from './delivery/phase.js';
import type { CheckoutOptions } from './git/options.js';
import type { WorkflowMemoryOptions } from './memory/options.js';
import type { PlanSource } from './plan/plan.js';
import type { QualityGateOptions } from './quality/quality-gate.js';
import type { Rule } from './quality/rule.js';
import type { SandboxSetting } from './sandbox/options.js';
import type { Store } from './store/store.js';
import type { TaskRunOptions } from './tasks/run.js';
import type { TaskBoardOptions } from './tasks/task-board.js';
import type { WorkOptions } from './tasks/work.js';
import type { ToolingGateOptions } from './tooling/options.js';
import type { UatOptions } from './uat/options.js';
import type { AnyWorkflow } from './workflow/workflow.js';

/** The default export of `countersign.config.js`, which the CLI reads. */
export interface Config {
  /** One client, or a function that picks one by the agent's name. `--model` overrides it. */
  llm?: LlmClient | ((agent: string) => LlmClient);
  /** For each coding agent that the flags may name, such as its `pricing`. */
  agents?: Partial<Record<Extract<AgentCli, string> | 'acp' | 'command', AgentCliOptions>>;
  /** Default: that of the first workflow, or else a SQLite file of the project's. */
  store?: Store;
  /** Workflows written in code, which `run` and `resume` then know by name. */
  workflows?: readonly AnyWorkflow[];
  /** Hears of the requests, stalls and ends of YAML workflows, deliveries and tasks. */
  notify?: Notifier;
  /** Who decides when an item of a delivery is blocked, and by when. */
  escalation?: ApprovalPolicy;
  /** Your own rules, for YAML files to name. */
  rules?: readonly Rule[];
  /** Applied to the presets that `check` uses. */
  quality?: Partial<QualityGateOptions>;
  /** Applied wherever the CLI runs the project's tools. */
  tooling?: ToolingGateOptions;
  /** How the CLI makes a worktree ready. */
  checkout?: CheckoutOptions;
  /** What agents and the project's commands get beyond their worktree, or `false` for no sandbox. */
  sandbox?: SandboxSetting;
  /** Applied to the memory that the CLI uses. */
  memory?: Partial<WorkflowMemoryOptions>;
  /** The phases of a story, for `epic`, and of an item, for `deliver`. */
  phases?: readonly Phase[];
  /** Where `deliver` gets its plans, in place of the project's files. */
  source?: PlanSource;
  /** Applied wherever the CLI runs acceptance tests. */
  uat?: UatOptions;
  /** The task board's types and thresholds, and handlers for `work` that add to the default ones or replace them. */
  tasks?: Omit<TaskBoardOptions, 'store'> & Partial<Pick<WorkOptions, 'handlers'>> & Pick<TaskRunOptions, 'budget'>;
}
