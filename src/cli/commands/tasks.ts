import { type Command, Option } from 'commander';
import { paragraphs } from '../../agent/prompt.js';
import { describeDecision } from '../../core/decision.js';
import { duration, excerpt } from '../../core/text.js';
import { noSuchTask } from '../../tasks/change.js';
import { describeWork } from '../../tasks/describe.js';
import { flatten, type TaskFilter } from '../../tasks/queries.js';
import type { Task, TaskLog } from '../../tasks/task.js';
import { TASK_STATUSES } from '../../tasks/transitions.js';
import { action } from '../action.js';
import { jsonArgument, wholeNumber } from '../arguments.js';
import { EXIT } from '../exit.js';
import { columns, print, shortTime } from '../output.js';
import { describeTask, taskTable } from '../task-output.js';
import { addClaimCommands } from './task-claims.js';

interface CreateFlags {
  task: string;
  context?: string;
  agent?: string;
  priority?: number;
  parent?: number;
}

export function addTaskCommands(program: Command): void {
  const tasks = program.command('tasks').description("create, inspect, claim and complete the board's tasks");
  tasks
    .command('list', { isDefault: true })
    .description('list tasks, the newest first')
    .addOption(new Option('--status <status>', 'only tasks in this state').choices(TASK_STATUSES))
    .option('--type <type>', 'only tasks of this type')
    .option('--agent <name>', "only this assignee's tasks")
    .option('--limit <n>', 'how many to list', wholeNumber, 50)
    .action(
      action<TaskFilter & { agent?: string }>(async (project, options) => {
        const { status, type, agent: assignee, limit } = options;
        const found = await (await project.board()).list({ status, type, assignee, limit });
        print(options, found, () => taskTable(found));
        return EXIT.passed;
      }),
    );

  tasks
    .command('create')
    .description('add a task')
    .requiredOption('--task <type>', 'such as design_proposal, classify_error or refactor')
    .option('--context <json|@file>', 'what the task is about')
    .option('--agent <name>', "its assignee (default: the type's)")
    .option('--priority <n>', 'from 1 to 10, the highest first', wholeNumber)
    .option('--parent <id>', 'the task that must complete first', wholeNumber)
    .action(
      action<CreateFlags>(async (project, options) => {
        const { task: type, agent: assignee, priority, parent: parentId } = options;
        const context = (await jsonArgument('--context', options.context)) as Task['context'];
        const task = await (await project.board()).create({ type, assignee, priority, parentId, context });
        print(options, task, () => describeTask(task));
        return EXIT.passed;
      }),
    );

  const aboutOne = (name: string, description: string) =>
    tasks.command(name).description(description).requiredOption('--task-id <id>', "the task's number", wholeNumber);

  aboutOne('show', 'show a task with its work and its approvals').action(
    action<{ taskId: number }>(async (project, options) => {
      const task = await (await project.board()).get(options.taskId);
      if (!task) throw noSuchTask(options.taskId);
      print(options, task, () =>
        paragraphs(describeTask(task), describeWork(task).content, task.approvals.map(describeDecision).join('\n')),
      );
      return EXIT.passed;
    }),
  );

  aboutOne('logs', "show a task's log")
    .addOption(new Option('--level <level>', 'only lines of this level').choices(['info', 'warning', 'error']))
    .action(
      action<{ taskId: number; level?: TaskLog['level'] }>(async (project, options) => {
        const lines = await (await project.board()).logs(options.taskId, options);
        print(options, lines, () =>
          columns(
            ['TIME', 'LEVEL', 'MESSAGE'],
            lines.map(({ at, level, message }) => [shortTime(at), level, message]),
          ),
        );
        return EXIT.passed;
      }),
    );

  aboutOne('cancel', 'fail whatever is open of a task and its descendants')
    .requiredOption('--reason <text>', 'why')
    .action(
      action<{ taskId: number; reason: string }>(async (project, options) => {
        const task = await (await project.board()).cancel(options.taskId, options.reason);
        print(options, task, () => describeTask(task));
        return EXIT.passed;
      }),
    );

  tasks
    .command('tree')
    .description('show the whole workflow that a task is in')
    .requiredOption('--workflow-id, --task-id <id>', 'any task of it', wholeNumber)
    .action(
      action<{ taskId: number }>(async (project, options) => {
        const tree = await (await project.board()).tree(options.taskId);
        const rows = flatten(tree).map(({ task, depth }) => [
          task.id,
          `${'· '.repeat(Math.min(depth, 12))}${task.type}`,
          task.assignee,
          task.status,
          shortTime(task.createdAt),
        ]);
        print(
          options,
          tree,
          () => `${excerpt(tree.title, 120)}\n${columns(['ID', 'TYPE', 'AGENT', 'STATUS', 'CREATED'], rows)}`,
        );
        return EXIT.passed;
      }),
    );

  tasks
    .command('metrics')
    .description('show turnaround, rejection rate and what is held up')
    .action(
      action<object>(async (project, options) => {
        const metrics = await (await project.board()).metrics();
        const rows = Object.entries(metrics.approvals).map(([gate, { decisions, turnaroundMs, rejectionRate }]) => [
          gate,
          decisions,
          turnaroundMs === undefined ? '-' : duration(turnaroundMs),
          rejectionRate === undefined ? '-' : `${Math.round(rejectionRate * 100)}%`,
        ]);
        print(options, metrics, () =>
          paragraphs(
            columns(['APPROVALS', 'DECISIONS', 'TURNAROUND', 'REJECTED'], rows),
            columns(['STATUS', 'TASKS'], Object.entries(metrics.byStatus)),
            `Awaiting the owner or the architect: ${metrics.awaitingApproval}`,
          ),
        );
        return EXIT.passed;
      }),
    );

  addClaimCommands(tasks);
}
