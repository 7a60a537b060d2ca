import { existsSync } from 'node:fs';
import { posix, relative } from 'node:path';
import { type Command, Option } from 'commander';
import { readTextIfPresent } from '../../core/files.js';
import { plural } from '../../core/text.js';
import { mergeBase } from '../../git/history.js';
import { repositoryOf } from '../../git/repository.js';
import { isSandboxOff } from '../../sandbox/options.js';
import { describeCommand } from '../../tooling/detect/command.js';
import { action, interruptibly } from '../action.js';
import { amount, fixAttemptsOption, repeated } from '../arguments.js';
import { defaultBaselineFile } from '../baseline-file.js';
import { withAgentChoice } from '../delivery-flags.js';
import { EXIT } from '../exit.js';
import type { Host } from '../hooks/host.js';
import { HOST_NAMES, hostArgument } from '../hooks/hosts.js';
import { runStartHook } from '../hooks/start-hook.js';
import { note, print } from '../output.js';
import type { GlobalOptions, Project } from '../project.js';
import { writeJobSummary } from '../pull-request.js';
import { renewBaseline } from '../renew-baseline.js';
import { type Check, runStopHook } from '../stop-hook.js';
import { settingsOf, type ToolFlags, withToolFlags } from '../tool-flags.js';
import { baselineFileOf, openBeforeWork, type VerifyFlags, verifyWork } from '../verify-work.js';
import { type FormatOptions, formatOption, printReports } from './check.js';

type VerifyOptions = VerifyFlags & FormatOptions & { maxFixAttempts: number };

export function addVerifyCommands(program: Command): void {
  withToolFlags(program.command('baseline').option('--dir <folder>', 'the project', '.'))
    .description("record the project's test results before a change, for `verify`")
    .option('--out <file>', 'where to keep it (default: in the git directory)')
    .addOption(hookOption("act as a coding agent's session-start hook, and keep a baseline that is still in use"))
    .action(hookOr(runStartHook, takeBaseline));

  withAgentChoice(withToolFlags(program.command('verify').option('--dir <folder>', 'the project', '.')))
    .description("check a change with the project's build, linters and tests")
    .addOption(
      new Option('--base <ref>', 'compare with where HEAD left this branch, with no earlier baseline').conflicts(
        'baseline',
      ),
    )
    .option('--baseline <file>', 'the baseline (default: the one in the git directory)')
    .option('--no-baseline', 'only run the tools')
    .addOption(
      new Option('--static', 'only read the change, and run nothing').conflicts(['prove', 'proveBudget', 'mustPass']),
    )
    .addOption(
      new Option('--task <text>', 'have an agent test that the work does this').conflicts(['plan', 'static', 'hook']),
    )
    .addOption(
      new Option('--plan <path>', 'the same for the items of a plan, and check its ticks').conflicts([
        'static',
        'hook',
      ]),
    )
    .option('--prove', 'also try mutants of the changed code, which the tests must notice')
    .option('--prove-budget <seconds>', 'the time for those', amount)
    .option('--must-pass <pattern>', 'tests that the work was meant to fix; repeatable', repeated)
    .option('--waive <id>', 'allow the change that a finding names; repeatable, with --by and --reason', repeated)
    .option('--by <name>', 'who gives the waivers')
    .option('--reason <text>', 'why')
    .option(
      '--pull-request',
      "in GitHub Actions: run the change in the sandbox, take reviewers' waivers, and write a job summary",
    )
    .addOption(hookOption("act as a coding agent's stop hook"))
    .addOption(fixAttemptsOption('as a hook, how often in a row to send the agent back before giving up', 5))
    .addOption(formatOption())
    .action(
      hookOr<VerifyOptions>(
        (host, options) => runStopHook(host, options, checkOf, openBeforeWork),
        report,
        openBeforeWork,
      ),
    );
}

function hookOption(description: string): Option {
  return new Option('--hook [host]', `${description}: ${HOST_NAMES}`).preset('claude').argParser(hostArgument);
}

/** Runs `hook` with `--hook`, and otherwise `work`. A hook opens the project itself, at the path the host gives. */
function hookOr<Options>(
  hook: (host: Host, options: Options & GlobalOptions) => Promise<number>,
  work: (project: Project, options: Options & GlobalOptions) => Promise<number>,
  open?: (options: Options & GlobalOptions) => Promise<Project>,
) {
  return async function (this: Command) {
    const options = this.optsWithGlobals<Options & GlobalOptions & { hook?: Host } & Record<string, unknown>>();
    if (options.hook) process.exitCode = await hook(options.hook, options);
    else await action(work, open).call(this);
  };
}

async function takeBaseline(
  { config }: Project,
  options: ToolFlags & FormatOptions & { out?: string },
): Promise<number> {
  const settings = settingsOf(options, config.tooling);
  const file = options.out ?? (await defaultBaselineFile(options.dir));
  const replaces = existsSync(file);
  const baseline = await interruptibly((signal) =>
    renewBaseline(options.dir, file, { checkout: config.checkout, ...settings }, { signal }),
  );
  if (replaces) note(`This replaces the baseline in ${file}.`);
  if (!/^(?:\.\.|\.git)\//.test(relative(options.dir, file)))
    note(`Warning: ${file} is inside the project, where an agent could edit it.`);

  const failing = baseline.tests.filter(({ status }) => status === 'failed').length;
  const lines = baseline.commands.map((command) => `${command.exitCode === 0 ? '✓' : '✗'} ${describeCommand(command)}`);
  print(options, baseline, () =>
    [...lines, `Recorded ${plural(baseline.tests.length, 'test')}, ${failing} failing, in ${file}`].join('\n'),
  );
  return EXIT.passed;
}

async function report(project: Project, options: VerifyOptions): Promise<number> {
  const { dir, format, json } = options;
  const verdict = await verifyWork(project, options);
  if (isSandboxOff(project.config.sandbox)) verdict.summary += ', with the sandbox off';
  if (options.pullRequest) await writeJobSummary({ name: 'this pull request', verdict });
  if (json || (format !== 'sarif' && format !== 'github'))
    return printReports({ name: dir === '.' ? 'the project' : dir, verdict }, options);
  // A code host resolves paths from the repository's root, and drops a finding that has no file.
  const { prefix } = await repositoryOf(dir);
  const manifest = ['package.json', 'pyproject.toml', 'go.mod', 'Cargo.toml', 'pom.xml'].find((name) =>
    existsSync(posix.join(dir, name)),
  );
  const findings = verdict.findings.map((finding) => ({
    ...finding,
    location: { ...finding.location, file: posix.join(prefix, finding.location?.file ?? manifest ?? 'README.md') },
  }));
  return printReports({ name: prefix || 'the project', verdict: { ...verdict, findings } }, options);
}

function checkOf(project: Project, options: VerifyOptions): Check {
  return {
    verify: () => verifyWork(project, options),
    async settingsOf() {
      const file = await baselineFileOf(options);
      return [
        { ...options, hook: undefined },
        project.config.tooling?.env,
        file && (await readTextIfPresent(file)),
        options.base && (await mergeBase(options.dir, options.base)),
      ];
    },
  };
}
