import { resolve } from 'node:path';
import { Agent } from '../../agent/agent.js';
import type { LlmClient } from '../../agent/llm.js';
import { expectKeys, expectName } from '../../core/options.js';
import { type CheckoutOptions, checkCheckoutOptions } from '../../git/options.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { checkBudget } from '../../workflow/budget.js';
import type { TaskRunOptions } from '../run.js';
import type { TaskHandler } from '../work.js';

/** What the default handlers work with. */
export interface TaskHandlerOptions extends Pick<TaskRunOptions, 'budget' | 'memory'> {
  /** The project, in a git repository. */
  dir: string;
  /** A client that can edit files, or a function that picks one by the agent's name. */
  llm: LlmClient | ((agent: string) => LlmClient);
  /** Set its `coverage` option, so that QA can measure coverage. */
  tooling?: ToolingGateOptions;
  /** How a worktree is prepared. */
  checkout?: CheckoutOptions;
}

/**
 * Handlers for the built-in task types, for {@link TaskBoard.work}. The architect's review also holds a plan to the
 * board's thresholds, and needs tests and documentation planned. A developer's edits that do not pass are shelved under
 * `refs/countersign/shelved`, and the task is blocked. QA needs every test to pass, even one that failed before.
 */
export function taskHandlers(
  options: TaskHandlerOptions,
): Record<'triage' | 'architect' | 'developer' | 'qa', TaskHandler> {
  expectKeys('taskHandlers', options, 'dir llm tooling checkout budget memory');
  expectName('dir', options.dir);
  checkCheckoutOptions(options.checkout);
  const { llm, tooling = {}, memory } = options;
  const budget = checkBudget(options.budget);
  const agentNamed = (name: string) => new Agent({ name, llm: typeof llm === 'function' ? llm(name) : llm });
  const handlerFor = (name: string): TaskHandler => {
    const agent = agentNamed(name);
    return async (task, context) =>
      (await import('./dispatch.js')).dispatch({
        task,
        ...context,
        agent,
        agentNamed,
        dir: resolve(options.dir),
        tooling,
        checkoutOptions: options.checkout,
        run: (work, signal = context.signal) => context.board.run(task, work, { signal, budget, memory }),
      });
  };
  return {
    triage: handlerFor('triage'),
    architect: handlerFor('architect'),
    developer: handlerFor('developer'),
    qa: handlerFor('qa'),
  };
}
