import { once } from 'node:events';
import type { Command } from 'commander';
import { Runs } from '../../workflow/runs.js';
import { action, interruptibly } from '../action.js';
import { repeated, wholeNumber } from '../arguments.js';
import { drive, findWorkflow, unknownWorkflow } from '../drive.js';
import { EXIT } from '../exit.js';
import { print } from '../output.js';

interface Flags {
  port?: number;
  reviewer?: string;
  role?: string[];
  currency?: string;
  resume: boolean;
}

export function addDashboardCommand(program: Command): void {
  program
    .command('dashboard')
    .description('serve web pages for approvals and runs, on localhost')
    .option('--port <n>', 'default: a free one', wholeNumber)
    .option('--reviewer <name>', 'who decides (default: asked with each decision)')
    .option('--role <name>', "one of the reviewer's roles; repeatable", repeated)
    .option('--currency <code>', 'the currency of the prices (default: USD)')
    .option('--no-resume', 'only record decisions, for another process to resume the runs')
    .action(
      action<Flags>(async (project, options) => {
        const { serveDashboard } = await import('../../dashboard/serve.js');
        const store = await project.store();
        async function resume(id: string): Promise<void> {
          const run = await new Runs(store).get(id);
          const workflow = run && (await findWorkflow(project, run, undefined));
          if (run && !workflow) throw unknownWorkflow(run);
          if (workflow) await drive(workflow, options, (signal) => workflow.resume(id, { signal }));
        }
        const dashboard = await serveDashboard({
          store,
          board: await project.board(),
          memory: await project.memory(),
          port: options.port,
          currency: options.currency,
          reviewer: () => options.reviewer,
          roles: () => options.role,
          resume: options.resume ? resume : undefined,
        });
        print(
          options,
          { url: dashboard.url },
          () => `The dashboard is at ${dashboard.url}\nAnyone with that address can use it. Ctrl-C stops it.`,
        );
        await interruptibly((signal) => once(signal, 'abort'));
        await dashboard.close();
        return EXIT.passed;
      }),
    );
}
