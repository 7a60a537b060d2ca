import type { Command } from 'commander';
import { paragraphs } from '../../agent/prompt.js';
import { describeWork } from '../../tasks/describe.js';
import type { ClaimedTask, Task } from '../../tasks/task.js';
import type { TaskBoard } from '../../tasks/task-board.js';
import { action } from '../action.js';
import { amount, jsonArgument, wholeNumber } from '../arguments.js';
import { EXIT } from '../exit.js';
import { print } from '../output.js';
import { describeTask } from '../task-output.js';

interface ClaimFlags {
  taskId: number;
  token: string;
  result?: string;
  reason: string;
  lease?: number;
}

const LEASE = ['--lease <seconds>', 'how long it is yours (default: 600)', amount] as const;
const REASON = ['--reason <text>', 'why'] as const;
const leaseOf = ({ lease }: { lease?: number }) => ({ leaseMs: lease && lease * 1000 });

/** Adds the commands with which an agent claims and completes tasks from a shell. */
export function addClaimCommands(tasks: Command): void {
  tasks
    .command('claim')
    .description('take the next task; exits with 3 when there is none')
    .option('--agent <name>', "only this assignee's tasks")
    .option('--worker <name>', 'your name (default: the assignee)')
    .option(...LEASE)
    .action(
      action<{ agent?: string; worker?: string; lease?: number }>(async (project, options) => {
        const task = await (await project.board()).claim({
          assignee: options.agent,
          worker: options.worker,
          ...leaseOf(options),
        });
        print(options, task ?? null, () =>
          task
            ? paragraphs(
                describeTask(task),
                describeWork(task).content,
                `Hand in its ${task.needs}: countersign tasks complete --task-id ${task.id} --token ${task.token} --result JSON`,
              )
            : 'No task can be claimed.',
        );
        return task ? EXIT.passed : EXIT.inconclusive;
      }),
    );

  const withClaim = (
    name: string,
    description: string,
    work: (board: TaskBoard, claim: Pick<ClaimedTask, 'id' | 'token'>, flags: ClaimFlags) => Promise<Task>,
  ) =>
    tasks
      .command(name)
      .description(description)
      .requiredOption('--task-id <id>', "the task's number", wholeNumber)
      .requiredOption('--token <token>', 'from the claim')
      .action(
        action<ClaimFlags>(async (project, options) => {
          const task = await work(await project.board(), { id: options.taskId, token: options.token }, options);
          print(options, task, () => describeTask(task));
          return EXIT.passed;
        }),
      );
  withClaim('complete', 'hand in a plan or a result', async (board, claim, { result }) =>
    board.complete(claim, await jsonArgument('--result', result)),
  ).option('--result <json|@file>', 'what you made');
  withClaim('fail', 'end a task that cannot be done', (board, claim, { reason }) =>
    board.fail(claim, reason),
  ).requiredOption(...REASON);
  withClaim('block', 'put a task to a person', (board, claim, { reason }) => board.block(claim, reason)).requiredOption(
    ...REASON,
  );
  withClaim('release', 'give a task back', (board, claim) => board.release(claim));
  withClaim('renew', 'keep a task for longer', (board, claim, flags) => board.renew(claim, leaseOf(flags))).option(
    ...LEASE,
  );
}
