import { Agent } from '../agent/agent.js';
import type { LlmClient } from '../agent/llm.js';
import type { Artifact, Check, Gate } from '../core/gate.js';
import { notAccepted, revise } from '../core/revise.js';
import type { Baseline } from '../tooling/baseline.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { type AuthorClaim, type CodeDraft, codeAuthor } from '../workflow/code-author.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { PlannedEpic, PlannedStory } from './source.js';
import { writeDocument } from './write-document.js';

/** One step in the delivery of a story. Give it `run` or `gate`. */
export interface Phase {
  /** What `skip` and the choice of model go by. */
  name: string;
  /** Whether it is left out for a story that has been implemented, and enters at the review. */
  writes?: boolean;
  run?(story: StoryWork): Promise<unknown>;
  /** A check on the code. Gates share one fix loop, so after any edit all of them run again. */
  gate?(story: StoryWork): Gate<CodeDraft> | undefined;
}

/** What every story of a run shares. */
export interface Crew {
  dir: string;
  epic: PlannedEpic;
  llmFor(phase: string): LlmClient;
  tooling: ToolingGateOptions;
  maxAttempts: number | undefined;
  skip: readonly string[];
  byTask: boolean;
}

/** A story while it is being delivered: what its phases are given, and what they add to. */
export class StoryWork {
  /** What the next phases are told: the story, the architecture, the decision log, and what earlier phases wrote. */
  readonly inputs: Artifact[];
  /** Every verdict on the code, oldest first. */
  readonly checks: Check[] = [];
  /** What each phase's agent said of its work. */
  readonly claims: (AuthorClaim & { phase: string })[] = [];
  /** The scope of the phase that is running. */
  ctx: WorkflowContext;
  /** The phase that is running. */
  phase = '';
  /** What the tools are compared with. After the failing tests, it requires them to pass. */
  baseline: Baseline | undefined;

  /** The project, the epic and the settings of this run. */
  readonly crew: Crew;
  readonly story: PlannedStory;
  /** The code as the last phase left it. */
  draft: CodeDraft;

  /** @internal */
  constructor(
    crew: Crew,
    story: PlannedStory,
    draft: CodeDraft,
    ctx: WorkflowContext,
    background: readonly Artifact[],
  ) {
    this.crew = crew;
    this.story = story;
    this.draft = draft;
    this.ctx = ctx;
    this.inputs = [...background, { name: story.file, content: story.content }];
  }

  /** An agent on the model of a phase: by default, the one that is running. */
  agent(role: string, phase = this.phase): Agent {
    return new Agent({ name: role === 'developer' ? role : `${role} (${phase})`, role, llm: this.crew.llmFor(phase) });
  }

  /** Has an agent write a document, which later phases are then given. */
  async write(
    name: string,
    { role, task, gates }: { role: string; task: string; gates?: readonly Gate[] },
  ): Promise<Artifact> {
    const { phase } = this;
    const job = { name, agent: this.agent(role), purpose: phase, task, inputs: [...this.inputs], gates };
    const { claim, ...document } = await writeDocument(this.ctx, this.crew.dir, job);
    this.claims.push({ ...claim, phase });
    this.inputs.push(document);
    return document;
  }

  /**
   * Has an agent edit the code until it passes `gates`, and resolves to their verdicts on the accepted draft. With
   * `fixOnly`, the code is checked as it is first.
   */
  async edit(
    name: string,
    options: { role: string; task: string; gates?: readonly Gate<CodeDraft>[]; fixOnly?: boolean },
  ): Promise<Check[]> {
    const { role, task, gates = [], fixOnly } = options;
    const { phase, crew } = this;
    const scope = this.ctx.child(name);
    const advice = await scope.advice({ type: 'code', role, context: this.story.title });
    const author = codeAuthor({
      dir: crew.dir,
      author: this.agent(role),
      task,
      purpose: phase,
      base: this.draft.base,
      advice: advice.author,
    });
    const revision = await revise({
      author,
      scope,
      inputs: [...this.inputs],
      advice: advice.reviewers,
      gates,
      initial: fixOnly ? this.draft : undefined,
      maxAttempts: crew.maxAttempts,
      onExhausted: 'fail' as const,
      allowUnchecked: true,
    });
    this.checks.push(...revision.checks);
    for (const { claim } of revision.drafts.slice(fixOnly ? 1 : 0)) if (claim) this.claims.push({ ...claim, phase });
    if (!revision.accepted || !revision.subject) throw notAccepted(`The ${phase} of story ${this.story.id}`, revision);
    this.draft = revision.subject;
    return revision.checks.slice(revision.checks.length - gates.length);
  }
}
