import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import { plural, suggestion } from '../../core/text.js';
import { taskHandlers } from '../../tasks/handlers/index.js';
import type { TaskHandler } from '../../tasks/work.js';
import { action, interruptibly } from '../action.js';
import { repeated } from '../arguments.js';
import { type AgentFlags, agentSettings, withAgentChoice } from '../delivery-flags.js';
import { codingAgent } from '../delivery-workflows.js';
import { EXIT } from '../exit.js';
import { note, print } from '../output.js';
import { describeTask } from '../task-output.js';

export function addWorkCommand(program: Command): void {
  withAgentChoice(program.command('work'))
    .description("have a coding agent do the board's open tasks, and then exit")
    .option('--role <name>', "only this assignee's tasks; repeatable", repeated)
    .option('--watch', 'keep waiting for tasks')
    .action(
      action<AgentFlags & { role?: string[]; watch?: boolean }>(async (project, options) => {
        const { tooling, checkout, tasks: { handlers: own = {}, budget } = {} } = project.config;
        const settings = agentSettings(project, options);
        const needsAgent = !options.role?.every((role) => Object.hasOwn(own, role));
        const all: Record<string, TaskHandler> = {
          ...(needsAgent &&
            taskHandlers({
              dir: settings.dir,
              llm: await codingAgent(project, settings),
              tooling,
              checkout,
              budget,
              memory: await project.memory(),
            })),
          ...own,
        };
        const { role: roles = Object.keys(all), watch } = options;
        const unknown = roles.find((role) => !Object.hasOwn(all, role));
        if (unknown) throw invalid(`There is no handler for "${unknown}".${suggestion(unknown, Object.keys(all))}`);
        const handlers = Object.fromEntries(Object.entries(all).filter(([role]) => roles.includes(role)));

        const board = await project.board();
        const handled = await interruptibly((signal) =>
          board.work({ handlers, watch, signal, onTask: (task) => note(describeTask(task)) }),
        );
        const { pending, running, blocked, awaiting_po_approval, awaiting_architect_approval } = (await board.metrics())
          .byStatus;
        const waiting = blocked + awaiting_po_approval;
        const open = pending + running + awaiting_architect_approval;
        print(
          options,
          { handled, waiting, open },
          () => `Handled ${plural(handled, 'task')}. Waiting for a person: ${waiting}. Otherwise open: ${open}.`,
        );
        return waiting + open > 0 ? EXIT.inconclusive : EXIT.passed;
      }),
    );
}
