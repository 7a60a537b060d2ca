import { resolve } from 'node:path';
import { Agent } from '../../agent/agent.js';
import type { LlmClient } from '../../agent/llm.js';
import { Blocked } from '../../core/author.js';
import { expectKeys, expectName } from '../../core/options.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { isDevelopment } from '../types.js';
import type { TaskHandler } from '../work.js';
import { implement } from './implement.js';
import type { Job } from './job.js';
import { technicalReview } from './technical-review.js';
import { classify, design, plan } from './thinking.js';
import { verify } from './verify.js';

/** What the default handlers work with. */
export interface TaskHandlerOptions {
  /** The project, in a git repository. */
  dir: string;
  /** A client that can edit files, or a function that picks one by the agent's name. */
  llm: LlmClient | ((agent: string) => LlmClient);
  /** Give it `coverage`, so that QA can measure that. */
  tooling?: ToolingGateOptions;
}

const BY_TYPE = new Map<string, (job: Job) => Promise<unknown>>([
  ['classify_error', classify],
  ['design_proposal', design],
  ['technical_review', technicalReview],
  ['verify_fix', verify],
]);

/** Handlers for the built-in task types, for {@link TaskBoard.work}. */
export function taskHandlers(
  options: TaskHandlerOptions,
): Record<'triage' | 'architect' | 'developer' | 'qa', TaskHandler> {
  expectKeys('taskHandlers', options, 'dir llm tooling');
  expectName('dir', options.dir);
  const { llm, tooling = {} } = options;
  const agentNamed = (name: string) => new Agent({ name, llm: typeof llm === 'function' ? llm(name) : llm });
  const handlerFor = (name: string): TaskHandler => {
    const agent = agentNamed(name);
    return (task, context) => {
      const handle = task.needs === 'plan' ? plan : isDevelopment(task) ? implement : BY_TYPE.get(task.type);
      return (
        handle?.({ task, ...context, agent, agentNamed, dir: resolve(options.dir), tooling }) ??
        new Blocked(`There is no handler for a ${task.type}.`)
      );
    };
  };
  return {
    triage: handlerFor('triage'),
    architect: handlerFor('architect'),
    developer: handlerFor('developer'),
    qa: handlerFor('qa'),
  };
}
