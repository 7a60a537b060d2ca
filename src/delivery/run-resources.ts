import pLimit from 'p-limit';
import type { LlmClient } from '../agent/llm.js';
import { BranchTools } from '../change/branch-tools.js';
import { DeliveryBranch, type Target } from '../change/delivery-branch.js';
import { Worktrees } from '../change/worktrees.js';
import { projectDir, type Repository } from '../git/repository.js';
import { replyRedactor, secretsAmong } from '../system/secrets.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { freePort } from '../uat/service.js';
import { Runs } from '../workflow/runs.js';
import { withLegacyOutput } from './legacy-output.js';
import type { DeliveryInput, DeliveryOptions } from './options.js';
import { REGRESSION_RULES } from './phases/checking.js';
import { PlanProgress } from './progress.js';
import { Agents } from './record/agents.js';
import type { BranchRecord } from './record/branch-record.js';

/** What one process holds while it works on a run. None of it is journalled, and all of it can be made again. */
export class RunResources {
  /** The user's project. */
  readonly dir: string;
  readonly worktrees: Worktrees;
  readonly tooling: ToolingGateOptions;
  readonly agents: Agents;
  readonly #progress = new PlanProgress();
  readonly #ports = new Set<number>();

  constructor(
    readonly repository: Repository,
    readonly options: DeliveryOptions,
    readonly input: DeliveryInput,
    readonly record: BranchRecord,
  ) {
    const { tooling = {}, checkout } = options;
    const { prove, parallel = 1, serialTests, skip = [] } = input;
    this.dir = projectDir(repository);
    this.agents = new Agents(record);
    this.tooling = {
      checkout,
      ...tooling,
      ...(prove !== undefined && { prove: prove && (tooling.prove || true) }),
      ...(skip.includes('static-analysis') && { skip: ['build', 'typecheck', 'lint'] }),
      ...(serialTests && { queue: pLimit(1) }),
    };
    this.worktrees = new Worktrees(repository, checkout, async (number) => {
      const port = await this.#ownPort();
      // Set `PORT` only when tests run in parallel. Otherwise a server keeps the port that its tests may expect.
      return {
        COUNTERSIGN_WORKTREE: String(number),
        COUNTERSIGN_PORT: port,
        ...(parallel > 1 && !serialTests && { PORT: port }),
      };
    });
  }

  llmFor(phase: string): LlmClient {
    const { llm } = this.options;
    const client = this.#redacting(this.agents.clientFor(phase, [typeof llm === 'function' ? llm(phase) : llm].flat()));
    return this.input.legacyOutput ? withLegacyOutput(client) : client;
  }

  branchAt(target: Target): DeliveryBranch {
    const comparesTests = !this.input.skip?.includes('regression');
    // Include earlier items' waivers, since after a rebase the branch's whole work is checked again.
    const waivers = [
      ...(this.tooling.waivers ?? []),
      ...this.record.values('try').flatMap(({ result }) => result?.waivers ?? []),
    ];
    const tools = new BranchTools(
      { ...this.tooling, waivers },
      ({ rule }) => !comparesTests && REGRESSION_RULES.has(rule),
    );
    return new DeliveryBranch(this.repository, target, tools);
  }

  /** The run as its journal has it now. Each call reads only the events that are new. */
  async progressOf(runId: string): Promise<PlanProgress> {
    const progress = this.#progress;
    for (const event of await new Runs(this.options.store).events(runId, { after: progress.seq }))
      if (event.seq > progress.seq) progress.add(event);
    return progress;
  }

  /** Redacts secrets from replies, which end up in the store, the record files and the pull request's text. */
  #redacting(client: LlmClient): LlmClient {
    return {
      complete: async (request) => {
        const response = await client.complete(request);
        const secrets = [...(await (await this.worktrees.get()).secrets()), ...secretsAmong(this.tooling.env ?? {})];
        return typeof response?.text === 'string'
          ? { ...response, text: replyRedactor(secrets)(response.text) }
          : response;
      },
    };
  }

  async #ownPort(): Promise<string> {
    const port = await freePort();
    if (this.#ports.has(port)) return this.#ownPort();
    this.#ports.add(port);
    return String(port);
  }
}
