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
  /**
   * The model of YAML workflows, unless `--model` is given. It also stands in for a coding agent when no flag names one.
   * A function picks a client by the agent's name or, in a delivery, by the phase's.
   */
  llm?: LlmClient | ((agent: string) => LlmClient);
  /** Options, such as `pricing`, for each coding agent that the flags may name. */
  agents?: Partial<Record<Extract<AgentCli, string> | 'acp' | 'command', AgentCliOptions>>;
  /** Default: the first workflow's store, or else the project's SQLite file. */
  store?: Store;
  /** Workflows written in code, which `run` and `resume` then know by name. */
  workflows?: readonly AnyWorkflow[];
  /** Is notified when a YAML workflow, a delivery or a task requests approval, stalls or ends. */
  notify?: Notifier;
  /** Who decides when an item of a delivery is blocked, and by when. */
  escalation?: ApprovalPolicy;
  /** Your own rules, for YAML files to name. */
  rules?: readonly Rule[];
  /** Applied to the presets that `check` uses. */
  quality?: Partial<QualityGateOptions>;
  /** Applied wherever the CLI runs the project's tools. */
  tooling?: ToolingGateOptions;
  /** How the CLI prepares a worktree. */
  checkout?: CheckoutOptions;
  /** What agents and the project's commands may access beyond their worktree, or `false` for no sandbox. */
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
