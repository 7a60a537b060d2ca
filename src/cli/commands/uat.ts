import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Artifact } from '../../core/gate.js';
import { passThrough } from '../../core/scope.js';
import { metricsWith } from '../../delivery/acceptance/record.js';
import { redactorAt } from '../../git/commands.js';
import { writeGenerated } from '../../git/generated-files.js';
import { recordsFolder } from '../../plan/bmad/project-files.js';
import { classifyUat } from '../../uat/classify.js';
import { resultIfNotRun } from '../../uat/execute.js';
import { epicOfUat, loadUat, parseUat } from '../../uat/load.js';
import type { UatMode, UatOptions } from '../../uat/options.js';
import { commandsOf } from '../../uat/scenario.js';
import { UatGate } from '../../uat/uat-gate.js';
import { action, interruptibly } from '../action.js';
import { wholeNumber } from '../arguments.js';
import { type AgentFlags, namesAgent, withAgentFlags } from '../delivery-flags.js';
import { driveDelivery } from '../delivery-runs.js';
import { uatOptions } from '../delivery-workflows.js';
import { EXIT } from '../exit.js';
import { acceptanceOutcome } from '../outcomes.js';
import { print } from '../output.js';
import { modeOption, type ScenarioFlags, uatFixesOption, uatSettings, withScenarioFlags } from '../uat-flags.js';

interface UatFlags extends AgentFlags, ScenarioFlags {
  gateMode?: UatMode;
  maxFixAttempts: number;
  maxRetries?: number;
  dryRun?: boolean;
}

export function addUatCommand(program: Command): void {
  const command = program
    .command('uat')
    .description('run acceptance tests, and have an agent fix what fails')
    .argument('<epic|file>', "an epic's id, or a UAT document")
    .addOption(modeOption('--gate-mode'))
    .addOption(uatFixesOption())
    .option('--max-retries <n>', 'the same, as uat-validate.sh names it', wholeNumber)
    .option('--dry-run', 'show what would run, and run nothing');
  withAgentFlags(withScenarioFlags(command)).action(
    action<UatFlags, [string]>(async (project, options, epicOrFile) => {
      const maxFixAttempts = options.maxRetries ?? options.maxFixAttempts;
      const flags = uatSettings(options.gateMode, options);
      const uat = uatOptions(project, flags);
      const document = await loadUat(epicOrFile);
      if (options.dryRun) return showPlan(document, uat, options);
      const onlyChecks = maxFixAttempts === 0 || uat.mode === 'skip' || !(namesAgent(options) || project.config.llm);
      if (onlyChecks && !options.resume && (uat.mode !== 'full' || uat.skipManual))
        return check(document, uat, options);
      return driveDelivery(project, options, {
        workflow: 'uat',
        input: { epicOrFile, maxFixAttempts },
        uat: flags,
        onlyChecks,
      });
    }),
  );
}

/** Runs the scenarios without a workflow. Nothing is approved or committed, so neither a store nor git is needed. */
async function check(document: Artifact, uat: UatOptions, options: UatFlags): Promise<number> {
  const [dir, epic, startedAt] = [resolve(), epicOfUat(document.name), new Date().toISOString()];
  const verdict = await interruptibly((signal) =>
    new UatGate({ ...uat, document }).check(dir, { scope: passThrough(signal) }),
  );
  const result = { verdict, fixes: [], exhausted: false };
  const { text, exitCode } = acceptanceOutcome(result, options.verbose);
  const metrics = epic && (await metricsWith({ dir, epic, records: await recordsFolder(dir) }, result, { startedAt }));
  if (metrics) await writeGenerated(dir, metrics.name, metrics.content);
  print(options, verdict, () => text);
  return exitCode;
}

async function showPlan(document: Artifact, uat: UatOptions, options: UatFlags): Promise<number> {
  const plan = classifyUat(await parseUat(document.content, document), uat);
  const redact = redactorAt('.', { ...uat.values, ...uat.env });
  const scenarios = plan.scenarios.map((scenario) => {
    const { id, title, line, kind, expectations } = scenario;
    const { status: action = 'run', reason = scenario.reason } = resultIfNotRun(scenario, plan, uat) ?? {};
    return {
      id,
      title,
      line,
      kind,
      action,
      reason: redact(reason),
      commands: commandsOf(scenario).map(redact),
      expectations,
    };
  });
  print(options, { ...plan, scenarios }, () =>
    [
      ...(scenarios.length === 0 ? ['No scenario was found. Give each a heading such as "## Scenario 1: Title".'] : []),
      ...(plan.service ? [`Service: ${plan.service.command}, ready at ${plan.service.url}`] : []),
      ...scenarios.flatMap(({ id, title, kind, action, reason, commands, expectations }) => [
        `Scenario ${id} (${title}): ${kind}, would be ${action}. ${reason}`,
        ...commands.map((each) => `  $ ${each}`),
        ...expectations.map(({ text, assertions }) => `  ${assertions.length > 0 ? 'checked' : 'unchecked'}: ${text}`),
      ]),
      `${scenarios.filter(({ action }) => action === 'run').length} of ${scenarios.length} would be run.`,
    ].join('\n'),
  );
  return EXIT.passed;
}
