import { type Command, Option } from 'commander';
import { plural } from '../../core/text.js';
import { RUN_STATUSES, type RunStatus } from '../../workflow/run.js';
import { completeRunId, noSuchRun } from '../../workflow/run-records.js';
import { Runs } from '../../workflow/runs.js';
import { action } from '../action.js';
import { amount, wholeNumber } from '../arguments.js';
import { EXIT } from '../exit.js';
import { outcomeOf } from '../outcomes.js';
import { columns, print, shortTime } from '../output.js';
import { describeEvent } from '../progress.js';

interface RunsOptions {
  status?: RunStatus;
  workflow?: string;
  limit: number;
  prune?: number;
}

export function addRunsCommand(program: Command): void {
  program
    .command('runs')
    .description('list runs, the newest first, or show one with its events')
    .argument('[run]', "a run's id")
    .addOption(new Option('--status <status>', 'only runs in this state').choices(RUN_STATUSES))
    .option('--workflow <name>', "only this workflow's runs")
    .option('--limit <n>', 'how many to list', wholeNumber, 50)
    .addOption(
      new Option('--prune <days>', 'delete the runs that ended more than this many days ago; saved work stays')
        .argParser(amount)
        .conflicts('status'),
    )
    .action(
      action<RunsOptions, [string | undefined]>(async (project, options, given) => {
        const id = given && (await completeRunId(await project.store(), given));
        const runs = new Runs(await project.store());
        if (id) {
          const run = await runs.get(id);
          if (!run) throw noSuchRun(id);
          const events = await runs.events(id);
          print(options, { ...run, events }, () =>
            [...events.flatMap((event) => describeEvent(event) ?? []), outcomeOf(run, events).text].join('\n'),
          );
        } else if (options.prune !== undefined) {
          const pruned = await runs.prune({
            before: new Date(Date.now() - options.prune * 86_400_000),
            workflow: options.workflow,
          });
          print(options, pruned, () => `Deleted ${plural(pruned.length, 'run')}.`);
        } else {
          const found = await runs.list({ status: options.status, workflow: options.workflow, limit: options.limit });
          const rows = found.map((run) => [
            run.id,
            run.workflow,
            run.status,
            run.usage.calls,
            shortTime(run.createdAt),
          ]);
          print(options, found, () =>
            rows.length > 0 ? columns(['ID', 'WORKFLOW', 'STATUS', 'CALLS', 'CREATED'], rows) : 'No runs.',
          );
        }
        return EXIT.passed;
      }),
    );
}
