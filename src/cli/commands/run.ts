import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import { readJson, readText } from '../../core/files.js';
import { fingerprint } from '../../core/hash.js';
import { suggestion } from '../../core/text.js';
import { loadDefinition } from '../../definition/definition.js';
import { completeRunId, noSuchRun } from '../../workflow/run-records.js';
import { Runs } from '../../workflow/runs.js';
import { action } from '../action.js';
import { amount, repeated } from '../arguments.js';
import { budgetOf, cancelRun, type DriveOptions, drive, findWorkflow, unknownWorkflow } from '../drive.js';
import { EXIT } from '../exit.js';
import { describeRun } from '../outcomes.js';
import { note, print } from '../output.js';
import type { Project } from '../project.js';

interface RunOptions extends DriveOptions {
  id?: string;
  input?: string[];
  out: string;
}

export function withRunOptions(command: Command): Command {
  return command
    .option('--model <provider:name>', 'openai:…, anthropic:… or ollama:…')
    .option('--max-calls <n>', 'the budget of LLM calls', amount)
    .option('--max-tokens <n>', 'the budget of tokens', amount)
    .option('--max-cost <n>', "the budget of cost, which needs the client's pricing", amount)
    .option('--verbose', 'show every step');
}

export function addRunCommands(program: Command): void {
  withRunOptions(program.command('run'))
    .description('start a workflow')
    .argument('<workflow>', 'a YAML file, or the name of a workflow in the configuration')
    .option('--input <[name=]file>', 'where to read an input from; repeatable', repeated)
    .option('--id <id>', "the run's id; repeating it gives that run")
    .option('--out <folder>', 'where to write the results and reports', 'out')
    .action(
      action<RunOptions, [string]>(async (project, options, name) => {
        const { workflow, input, metadata } = await (/\.ya?ml$/i.test(name) ? fromFile : fromConfig)(
          project,
          name,
          options,
        );
        const existing = options.id ? await workflow.get(options.id) : undefined;
        if (existing && fingerprint(existing.input) !== fingerprint(input))
          note(`The run "${options.id}" exists, and keeps the input that it started with.`);
        const creation = {
          id: options.id,
          budget: budgetOf(options),
          metadata: { ...metadata, ...project.metadata, out: resolve(options.out) },
        };
        return drive(workflow, options, (signal) => workflow.start(input as never, { ...creation, signal }));
      }),
    );

  withRunOptions(program.command('resume'))
    .description('resume a run after a crash, a decision or a spent budget')
    .argument('<run>', "the run's id")
    .option('--accept-changes', 'resume although the code has changed in a way that is refused')
    .action(
      action<DriveOptions & { acceptChanges?: boolean }, [string]>(async (project, options, given) => {
        const store = await project.store();
        const id = await completeRunId(store, given);
        const run = await new Runs(store).get(id);
        if (!run) throw noSuchRun(id);
        const workflow = await findWorkflow(project, run, options.model);
        if (!workflow) throw unknownWorkflow(run);
        const { acceptChanges } = options;
        const budget = budgetOf(options);
        return drive(workflow, options, (signal) => workflow.resume(id, { signal, acceptChanges, budget }), {
          resumed: id,
        });
      }),
    );

  program
    .command('cancel')
    .description('cancel a run, in whichever process it is running')
    .argument('<run>', "the run's id")
    .action(
      action<object, [string]>(async (project, options, id) => {
        const run = await cancelRun(project, id);
        print(options, run, () => describeRun(run));
        return run.status === 'cancelled' ? EXIT.passed : EXIT.failed;
      }),
    );
}

async function fromFile(project: Project, file: string, { input = [], model }: RunOptions) {
  const definition = await loadDefinition(file, { rules: project.config.rules });
  // Look for each input in the current directory, and then beside the workflow file.
  const paths = new Map(definition.inputs.map((name) => [name, existsSync(name) ? name : join(dirname(file), name)]));
  for (const given of input) {
    const [, name = paths.size === 1 ? definition.inputs[0] : given, path = given] = /^([^=]+)=(.+)$/.exec(given) ?? [];
    if (!name || !paths.has(name))
      throw invalid(`${file} has no input "${name}".${suggestion(name ?? '', definition.inputs)}`);
    paths.set(name, path);
  }
  const files = await Promise.all([...paths].map(async ([name, path]) => [name, await readText(path)]));
  const workflow = definition.workflow({
    llm: await project.llm(model),
    store: await project.store(),
    memory: await project.memory(),
    notify: project.config.notify,
  });
  const metadata = { definition: resolve(file), ...(model && { model }) };
  return { workflow, input: Object.fromEntries(files), metadata };
}

async function fromConfig(
  { config: { workflows = [] } }: Project,
  name: string,
  { input: [file, extra] = [] }: RunOptions,
) {
  const workflow = workflows.findLast((candidate) => candidate.name === name);
  if (!workflow) {
    throw invalid(
      `"${name}" is neither a YAML file nor a workflow in the configuration.${suggestion(
        name,
        workflows.map((each) => each.name),
      )}`,
    );
  }
  if (extra) throw invalid('A workflow written in code takes one --input: a JSON file, or any other file as text.');
  return { workflow, input: file && (await (file.endsWith('.json') ? readJson(file) : readText(file))), metadata: {} };
}
