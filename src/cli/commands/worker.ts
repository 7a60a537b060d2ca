import type { Command } from 'commander';
import { invalid, messageOf } from '../../core/errors.js';
import type { Run } from '../../workflow/run.js';
import { work } from '../../workflow/worker.js';
import { action, interruptibly } from '../action.js';
import { wholeNumber } from '../arguments.js';
import { fromDefinition, saveFiles } from '../drive.js';
import { EXIT } from '../exit.js';
import { describeRun } from '../outcomes.js';
import { note, print } from '../output.js';

interface WorkerFlags {
  concurrency: number;
  model?: string;
}

export function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .description('keep resuming workflow runs as they become ready, until it is stopped')
    .argument('[workflows...]', "YAML files, besides the configuration's workflows")
    .option('--concurrency <n>', 'how many runs at once', wholeNumber, 4)
    .option('--model <provider:name>', 'for the YAML files: openai:…, anthropic:… or ollama:…')
    .action(
      action<WorkerFlags, [string[]]>(async (project, options, files) => {
        const defined = await Promise.all(files.map((file) => fromDefinition(project, file, options.model)));
        const workflows = [...(project.config.workflows ?? []), ...defined];
        const [first] = workflows;
        if (!first) throw invalid('Name a YAML file, or list `workflows` in countersign.config.js.');

        let saving: Promise<unknown> = Promise.resolve();
        async function report(run: Run): Promise<void> {
          const { out } = run.metadata;
          const workflow = workflows.find(({ name }) => name === run.workflow);
          if (out && workflow) await saveFiles(run, await workflow.runs.events(run.id), out);
          print(options, run, () => describeRun(run));
        }
        const onError = (error: unknown, id?: string) => note(`${id ? `Run ${id}` : 'The store'}: ${messageOf(error)}`);
        const onRun = (run: Run) => {
          saving = saving.then(() => report(run)).catch((error) => onError(error, run.id));
        };
        await interruptibly((signal) => {
          note(`Resuming the runs of ${workflows.map(({ name }) => name).join(', ')}. Ctrl-C stops it.`);
          return work(first, { workflows, concurrency: options.concurrency, signal, onRun, onError });
        });
        await saving;
        return EXIT.passed;
      }),
    );
}
