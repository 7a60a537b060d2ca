import { type Command, Option } from 'commander';
import { readJson, readText, writeText } from '../../core/files.js';
import { excerpt, plural } from '../../core/text.js';
import type { MemoryMetrics, MetricsPeriod } from '../../memory/metrics.js';
import { type Pattern, statementOf } from '../../memory/pattern.js';
import type { WorkflowMemory } from '../../memory/workflow-memory.js';
import { action } from '../action.js';
import { EXIT } from '../exit.js';
import { expand } from '../files.js';
import { columns, print, shortTime } from '../output.js';

const percent = (share: number | undefined) => (share === undefined ? '-' : `${Math.round(share * 100)}%`);
const figure = (value: number | undefined, scale = 1) =>
  value === undefined ? '-' : Number((value / scale).toFixed(2));

/** Makes the action of a memory subcommand. `work` returns the result for `--json`, and the text to print otherwise. */
function reporting<Options, Argument = string>(
  work: (memory: WorkflowMemory, argument: Argument, options: Options) => Promise<[unknown, string]>,
) {
  return action<Options, [Argument]>(async (project, options, argument) => {
    const [result, text] = await work(await project.memory(), argument, options);
    print(options, result, () => text);
    return EXIT.passed;
  });
}

export function addMemoryCommands(program: Command): void {
  const group = program.command('memory').description('list and manage the lessons that earlier runs left');
  const add = (name: string, description: string) => group.command(name).description(description);

  add('learn <files...>', "learn conventions from the project's existing documents").action(
    reporting<object, string[]>(async (memory, patterns) => {
      const documents = await Promise.all(
        (await expand(patterns)).map(async (name) => ({ name, content: await readText(name) })),
      );
      const counts = await memory.learn(documents);
      return [
        counts,
        `Learned from ${Object.entries(counts)
          .map(([type, count]) => `${count} × ${type}`)
          .join(', ')}.`,
      ];
    }),
  );
  add('list', 'list the patterns, the most often seen first')
    .option('--type <type>', 'only those about this kind of artifact')
    .option('--kind <kind>', 'only this kind of pattern')
    .option('--pooled', "the pool's, in place of the project's")
    .addOption(
      new Option('--status <status>', 'only those in this state').choices([
        'candidate',
        'active',
        'pinned',
        'unhelpful',
        'stale',
        'forgotten',
      ]),
    )
    .action(
      reporting<Partial<Pattern> & { pooled?: boolean }>(async (memory, _none, { type, kind, status, pooled }) => {
        const patterns = await memory.patterns({ type, kind, status, pooled });
        const rows = patterns.map((each) => [
          each.id,
          each.type,
          each.kind,
          each.status,
          each.count,
          percent(each.frequency),
          excerpt(statementOf(each), 70),
        ]);
        return [
          patterns,
          rows.length > 0
            ? columns(['ID', 'TYPE', 'KIND', 'STATUS', 'SEEN', 'OF RUNS', 'PATTERN'], rows)
            : 'No patterns.',
        ];
      }),
    );
  add('explain <id>', 'show a pattern, and the runs that it came from').action(
    reporting(async (memory, id) => {
      const { pattern, runs } = await memory.explain(id);
      const lines = [
        `${statementOf(pattern)} (${pattern.kind} of ${pattern.type}, ${pattern.status})`,
        ...pattern.fixes.map(({ text, count }) => `  ${count} × ${text}`),
        `Seen in ${plural(pattern.count, 'run')}, of which ${percent(pattern.successRate)} completed.`,
        `Given as advice in ${plural(pattern.usageCount, 'run')}, and the fault came back in ${pattern.recurrences}.`,
        ...runs.map((run) => `  ${shortTime(run.endedAt)}  ${run.outcome}  ${run.id}`),
      ];
      return [{ pattern, runs }, lines.join('\n')];
    }),
  );
  const MARKS = {
    pin: 'always give a pattern as advice',
    unpin: 'undo a pin or a forget',
    forget: 'never give a pattern as advice',
  };
  for (const [name, description] of Object.entries(MARKS)) {
    add(`${name} <id>`, description).action(
      reporting(async (memory, id) => {
        await (name === 'forget' ? memory.forget(id) : memory.pin(id, name === 'pin'));
        const { pattern } = await memory.explain(id);
        return [pattern, `${id} is now ${pattern.status}.`];
      }),
    );
  }
  add('erase <run>', 'delete all that memory took from a run').action(
    reporting(async (memory, run) => {
      const patterns = await memory.erase(run);
      return [{ patterns }, `Erased the run's record, and ${plural(patterns.length, 'pattern')}.`];
    }),
  );
  add('export <file>', 'write the patterns to a JSON file').action(
    reporting(async (memory, file) => {
      const data = await memory.export();
      await writeText(file, `${JSON.stringify(data, null, 2)}\n`);
      return [{ patterns: data.patterns.length }, `Wrote ${plural(data.patterns.length, 'pattern')} to ${file}`];
    }),
  );
  add('import <file>', 'merge an export in').action(
    reporting(async (memory, file) => {
      const patterns = await memory.import(await readJson(file));
      return [{ patterns }, `Took ${plural(patterns, 'pattern')}.`];
    }),
  );
  add('metrics', 'show how runs have gone over time')
    .addOption(
      new Option('--by <period>', 'how to group them').choices(['day', 'week', 'month', 'all']).default('week'),
    )
    .action(
      reporting<{ by: MetricsPeriod }>(async (memory, _none, { by }) => {
        const metrics = await memory.metrics({ by });
        const header = [
          'FROM',
          'RUNS',
          'DONE',
          'SECONDS',
          'TO AGREE',
          'INTERVENTIONS',
          'REWORK',
          'FIRST TRY',
          'SCORE',
          'REPEATS',
          'CONVENTIONS',
          'COST',
        ];
        return [metrics, metrics.length > 0 ? columns(header, metrics.map(toRow)) : 'No runs have been recorded.'];
      }),
    );
}

function toRow(row: MemoryMetrics) {
  return [
    row.period,
    row.runs,
    percent(row.completionRate),
    figure(row.durationMs, 1000),
    figure(row.consensusMs, 1000),
    figure(row.interventions),
    figure(row.reworkCycles),
    percent(row.firstAttemptPassRate),
    figure(row.qualityScore),
    figure(row.repeatedMistakes),
    percent(row.conventionAdherence),
    figure(row.cost),
  ];
}
