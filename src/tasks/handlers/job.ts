import type { Agent } from '../../agent/agent.js';
import { bullets } from '../../agent/prompt.js';
import type { Blocked } from '../../core/author.js';
import type { Artifact, Verdict } from '../../core/gate.js';
import type { CheckoutOptions } from '../../git/options.js';
import { bySeverity } from '../../report/report.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { describeFields } from '../describe.js';
import type { TaskWork } from '../run.js';
import type { Task } from '../task.js';
import type { TaskBoard } from '../task-board.js';

export interface Job {
  task: Task;
  board: TaskBoard;
  signal: AbortSignal;
  dir: string;
  tooling: ToolingGateOptions;
  checkoutOptions: CheckoutOptions | undefined;
  agent: Agent;
  agentNamed(name: string): Agent;
  /** Executes `work` as the task's durable workflow run. */
  run<T>(work: TaskWork<T>, signal?: AbortSignal): Promise<T | Blocked>;
}

/** What every prompt and review of a task is given. */
export function briefing({ context, plan, conditions, notes }: Task): Artifact[] {
  return [
    { name: 'the task', content: describeFields(context) },
    { name: 'the approved plan', content: plan ? describeFields(plan) : '' },
    { name: 'conditions of earlier approvals, which must be met', content: bullets(conditions) },
    { name: 'notes from the people in charge', content: bullets(notes) },
  ].filter(({ content }) => content);
}

export function errorsOf(verdict: Verdict | undefined): string[] {
  const errors = bySeverity(verdict?.findings ?? []).filter(({ severity }) => severity === 'error');
  return errors.slice(0, 20).map(({ message, fix }) => [message, fix].filter(Boolean).join(' '));
}
