import { Agent } from '../agent/agent.js';
import type { LlmClient } from '../agent/llm.js';
import type { AuthorClaim, CodeDraft } from '../change/draft.js';
import { finalChecks } from '../change/verdicts.js';
import type { Workspace } from '../change/workspace.js';
import type { Artifact, Check, Gate } from '../core/gate.js';
import { expectKeys } from '../core/options.js';
import { notAccepted } from '../core/revise.js';
import type { CheckedItem } from '../plan/read-plan.js';
import type { Baseline } from '../tooling/baseline.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import type { WorkflowContext } from '../workflow/context.js';
import { type DocumentJob, writeDocument } from './write-document.js';

/** One step in the delivery of an item. Give it `run` or `gate`. */
export interface Phase {
  /** The name that `skip` matches, and that an `llm` function is given. */
  name: string;
  /** Whether the phase writes the work. If so, it is skipped for an implemented item, which starts at the review. */
  writes?: boolean;
  run?(work: ItemWork): Promise<unknown>;
  /** A check on the code. Gates share one fix loop, so after any edit all of them run again. */
  gate?(work: ItemWork): Gate<CodeDraft> | undefined;
}

/** What every item of a run shares. */
export interface DeliverySettings {
  llmFor(phase: string): LlmClient;
  tooling: ToolingGateOptions;
  maxAttempts: number | undefined;
  skip: readonly string[];
  byTask: boolean;
  /** Whether the plan has an architecture or design document that the code must follow. */
  hasArchitecture: boolean;
}

/** An item's checks, claims and skipped phases, oldest first. It is append-only, and survives a failed phase. */
export interface ItemLog {
  checks: Check[];
  claims: (AuthorClaim & { phase: string })[];
  skipped: string[];
}

/** An edit to ask of an agent. */
export interface Edit {
  role: string;
  task: string;
  gates?: readonly Gate<CodeDraft>[];
  /** Runs the gates on the current code first, and calls the agent only if one fails. */
  fixOnly?: boolean;
  /** What this edit alone is told, beside the item's `inputs`. */
  inputs?: readonly Artifact[];
  /** @internal Whether the accepted draft is the one to commit. */
  isFinal?: boolean;
}

export function agentFor(settings: Pick<DeliverySettings, 'llmFor'>, role: string, phase: string): Agent {
  return new Agent({ name: role === 'developer' ? role : `${role} (${phase})`, role, llm: settings.llmFor(phase) });
}

/** An item while it is being delivered: what phases are given, and what they add to. */
export class ItemWork {
  item: CheckedItem;
  /** What the next phases are told: the item, its background, the decisions so far, and what earlier phases wrote. */
  readonly inputs: Artifact[];
  /** The code as the last phase left it. */
  draft: CodeDraft;
  /** The baseline that the tools' results are compared with. After `test-impl`, it requires the new tests to pass. */
  baseline: Baseline | undefined;
  /** The phase that is running. */
  phase = '';
  /** The settings of this run. */
  readonly settings: DeliverySettings;
  /** @internal The scope of the phase that is running. */
  scope: WorkflowContext;
  /** @internal */
  readonly workspace: Workspace;
  /** @internal */
  readonly log: ItemLog;

  /** @internal */
  constructor(
    start: Pick<ItemWork, 'item' | 'inputs' | 'draft' | 'baseline' | 'settings' | 'scope' | 'workspace' | 'log'>,
  ) {
    this.item = start.item;
    this.inputs = [...start.inputs];
    this.draft = start.draft;
    this.baseline = start.baseline;
    this.settings = start.settings;
    this.scope = start.scope;
    this.workspace = start.workspace;
    this.log = start.log;
  }

  /** The project's directory in the item's worktree. Read and edit it only inside a step of `ctx`. */
  get dir(): string {
    return this.workspace.dir;
  }

  /** The scope of the phase that is running. Each of its steps finds the draft in `dir`, and its edits there join the work. */
  get ctx(): WorkflowContext {
    return this.workspace.editing(this.scope, this);
  }

  /** An agent that uses a phase's model. Default: the phase that is running. */
  agent(role: string, phase = this.phase): Agent {
    return agentFor(this.settings, role, phase);
  }

  /** Has an agent write a document that passes `gates`. Later phases are then given it. */
  async write(name: string, options: { role: string; task: string; gates?: readonly Gate[] }): Promise<Artifact> {
    expectKeys('write', options, 'role task gates');
    const { role, task, gates } = options;
    const { workspace, phase, draft } = this;
    const job: DocumentJob = { name, agent: this.agent(role), purpose: phase, task, inputs: [...this.inputs], gates };
    const { claim, ...document } = await writeDocument(this.scope, job, {
      dir: this.dir,
      reading: (scope) => workspace.reading(scope, draft),
    });
    this.log.claims.push({ ...claim, phase });
    this.inputs.push(document);
    return document;
  }

  /** Has an agent edit the code until it passes `gates`, and resolves to their verdicts on the accepted draft. */
  async edit(name: string, edit: Edit): Promise<Check[]> {
    expectKeys('edit', edit, 'role task gates fixOnly inputs isFinal');
    const { role, task, gates = [], fixOnly, inputs = [], isFinal = false } = edit;
    const { phase, log, draft } = this;
    const scope = this.scope.child(name);
    const advice = await scope.advice({ type: 'code', role, context: this.item.title });
    const revision = await this.workspace.revise({
      author: { author: this.agent(role), task, purpose: phase, advice: advice.author },
      scope,
      inputs: [...this.inputs, ...inputs],
      advice: advice.reviewers,
      gates,
      isFinal,
      from: draft,
      initial: fixOnly ? draft : undefined,
      maxAttempts: this.settings.maxAttempts,
      onExhausted: 'fail',
    });
    log.checks.push(...revision.checks);
    for (const { claim } of revision.drafts.slice(fixOnly ? 1 : 0)) if (claim) log.claims.push({ ...claim, phase });
    if (!revision.accepted || !revision.subject) throw notAccepted('The work', revision);
    this.draft = revision.subject;
    return finalChecks(revision.checks);
  }
}
