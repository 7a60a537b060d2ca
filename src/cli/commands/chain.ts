import { resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import type { ChainInput } from '../../delivery/chain/options.js';
import { formatPlan, planChain, planPath } from '../../delivery/chain/plan.js';
import { reportChain, reportPath } from '../../delivery/chain/report.js';
import { writeGenerated } from '../../git/generated-files.js';
import { projectFiles, recordsFolder } from '../../plan/bmad/project-files.js';
import type { UatMode } from '../../uat/options.js';
import { action } from '../action.js';
import { deliveryInput, type ItemFlags, withAgentFlags, withItemFlags, withPhaseFlags } from '../delivery-flags.js';
import { driveDelivery } from '../delivery-runs.js';
import { EXIT } from '../exit.js';
import { columns, note, print } from '../output.js';
import { modeOption, type ScenarioFlags, uatFixesOption, uatSettings, withScenarioFlags } from '../uat-flags.js';

type ChainFlags = ItemFlags &
  ScenarioFlags &
  Omit<ChainInput, 'epics'> & {
    uatGate?: UatMode;
    analyzeOnly?: boolean;
    dryRun?: boolean;
    reportOnly?: boolean;
  };

const MAX_RANGE = 200;

export function addChainCommand(program: Command): void {
  const command = program
    .command('chain')
    .description('deliver epics in order, each with its acceptance tests and a handoff, and report on them')
    .argument('<epics...>', 'such as 1 2 3, or 1-3')
    .addOption(modeOption('--uat-gate'))
    .option('--uat-blocking', 'stop at acceptance tests that do not pass (env: UAT_BLOCKING)')
    .addOption(uatFixesOption())
    .option('--no-uat', 'run no acceptance tests (env: UAT_GATE_ENABLED=false)')
    .option('--no-handoff', 'write no handoffs')
    .option('--no-report', 'write no report')
    .option('--analyze-only', 'write chain-plan.yaml, and stop')
    .option('--report-only', 'write the report from the metrics files, and stop')
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--start-from <epic>', 'leave out the epics before this one')
    .option('--skip-done', 'leave out the stories that are done');
  withPhaseFlags(withAgentFlags(withItemFlags(withScenarioFlags(command)))).action(
    action<ChainFlags, [string[]]>(async (project, options, given) => {
      const { startFrom, skipDone, maxFixAttempts, handoff, report } = options;
      const epics = given.flatMap((each) => each.split(',').filter(Boolean)).flatMap(expandRange);
      const input: ChainInput = {
        epics,
        startFrom,
        skipDone,
        maxFixAttempts,
        handoff,
        report,
        ...deliveryInput(options),
        uat:
          options.uat && (command.getOptionValueSource('uatGate') === 'cli' || (switchIn('UAT_GATE_ENABLED') ?? true)),
        uatBlocking: options.uatBlocking ?? switchIn('UAT_BLOCKING'),
      };
      if (options.reportOnly) return showReport(epics, options);
      if (options.dryRun || options.analyzeOnly) return showPlan(input, options);
      return driveDelivery(project, options, { workflow: 'chain', input, uat: uatSettings(options.uatGate, options) });
    }),
  );
}

function expandRange(given: string): string[] {
  const [, first, last] = /^(\d+)-(\d+)$/.exec(given) ?? [];
  if (!first) return [given];
  const length = Number(last) - Number(first) + 1;
  if (length < 1 || length > MAX_RANGE)
    throw invalid(`The range ${given} must rise, and hold at most ${MAX_RANGE} epics.`);
  return Array.from({ length }, (_, index) => String(Number(first) + index));
}

function switchIn(variable: string): boolean | undefined {
  const value = process.env[variable];
  if (value && !/^(?:true|false|1|0)$/i.test(value))
    throw invalid(`${variable} must be true or false, but is "${value}".`);
  return value ? /^(?:true|1)$/i.test(value) : undefined;
}

async function showPlan(input: ChainInput, options: ChainFlags): Promise<number> {
  const plan = await planChain(resolve(), projectFiles, input);
  if (!options.dryRun) {
    await writeGenerated('.', planPath(plan.records), formatPlan(plan));
    note(`Wrote ${planPath(plan.records)}`);
  }
  const rows = plan.epics.map(({ id, name, needs, unmet, stories, action }) => [
    id,
    name,
    stories,
    needs.join(' '),
    unmet.length > 0 ? `blocked: epic ${unmet.join(', ')} is not done` : action,
  ]);
  const uat = input.uat
    ? `${options.uatGate ?? 'quick'}, ${input.maxFixAttempts} fix attempts, ${input.uatBlocking ? '' : 'not '}blocking`
    : 'off';
  print(
    options,
    plan,
    () => `${columns(['EPIC', 'NAME', 'STORIES', 'NEEDS', 'ACTION'], rows)}\nAcceptance tests: ${uat}`,
  );
  return EXIT.passed;
}

async function showReport(epics: readonly string[], options: ChainFlags): Promise<number> {
  const report = await reportChain(epics);
  const file = reportPath(await recordsFolder('.'));
  if (!options.dryRun) await writeGenerated('.', file, report);
  print(options, { file, report }, () => report);
  return EXIT.passed;
}
