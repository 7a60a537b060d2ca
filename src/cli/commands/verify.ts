import { existsSync } from 'node:fs';
import { posix, relative } from 'node:path';
import { type Command, Option } from 'commander';
import { invalid } from '../../core/errors.js';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { passThrough } from '../../core/scope.js';
import { plural } from '../../core/text.js';
import { mergeBase } from '../../git/history.js';
import { repositoryOf } from '../../git/repository.js';
import { stagedSnapshot, takeSnapshot } from '../../git/snapshot.js';
import { isSandboxOff } from '../../sandbox/options.js';
import { describeCommand } from '../../tooling/detect/command.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { ToolingGate, type ToolingVerdict } from '../../tooling/tooling-gate.js';
import { action, interruptibly } from '../action.js';
import { amount, fixAttemptsOption, repeated } from '../arguments.js';
import {
  defaultBaselineFile,
  findBaselineFile,
  findStaleness,
  keepWaivers,
  readBaseline,
  readKeptWaivers,
  saveBaseline,
} from '../baseline-file.js';
import { EXIT } from '../exit.js';
import type { Host } from '../hooks/host.js';
import { HOST_NAMES, hostArgument } from '../hooks/hosts.js';
import { runStartHook } from '../hooks/start-hook.js';
import { note, print } from '../output.js';
import type { GlobalOptions, Project } from '../project.js';
import { type Check, runStopHook } from '../stop-hook.js';
import { settingsOf, type ToolFlags, withToolFlags } from '../tool-flags.js';
import { type FormatOptions, formatOption, printReports } from './check.js';

interface VerifyOptions extends ToolFlags, FormatOptions {
  baseline?: string | false;
  base?: string;
  static?: boolean;
  prove?: boolean;
  proveBudget?: number;
  mustPass?: string[];
  maxFixAttempts: number;
  waive?: string[];
  by?: string;
  reason?: string;
}

export function addVerifyCommands(program: Command): void {
  withToolFlags(program.command('baseline'))
    .description("run the project's tools, and record how things stand before some work")
    .option('--out <file>', 'where to keep it (default: in the git directory)')
    .addOption(hookOption("act as a coding agent's session-start hook, and keep a baseline that is still in use"))
    .action(hookOr(runStartHook, takeBaseline));

  withToolFlags(program.command('verify'))
    .description('run the tools, and check the work against a baseline or a branch')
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
    .option('--prove', 'also try wrong versions of the changed code, which the tests must notice')
    .option('--prove-budget <seconds>', 'the time for those', amount)
    .option('--must-pass <pattern>', 'tests that the work was meant to fix; repeatable', repeated)
    .option('--waive <id>', 'allow the change that a finding names; repeatable, with --by and --reason', repeated)
    .option('--by <name>', 'who gives the waivers')
    .option('--reason <text>', 'why')
    .addOption(hookOption("act as a coding agent's stop hook"))
    .addOption(fixAttemptsOption('as a hook, how often in a row to send the agent back before giving up', 5))
    .addOption(formatOption())
    .action(hookOr<VerifyOptions>((host, options) => runStopHook(host, options, checkOf), report));
}

function hookOption(description: string): Option {
  return new Option('--hook [host]', `${description}: ${HOST_NAMES}`).preset('claude').argParser(hostArgument);
}

/** A hook opens the project itself, once the host has said where that is. */
function hookOr<Options>(
  hook: (host: Host, options: Options & GlobalOptions) => Promise<number>,
  work: (project: Project, options: Options & GlobalOptions) => Promise<number>,
) {
  return async function (this: Command) {
    const options = this.optsWithGlobals<Options & GlobalOptions & { hook?: Host } & Record<string, unknown>>();
    if (options.hook) process.exitCode = await hook(options.hook, options);
    else await action(work).call(this);
  };
}

async function takeBaseline(
  { config }: Project,
  options: ToolFlags & FormatOptions & { out?: string },
): Promise<number> {
  const settings = settingsOf(options, config.tooling);
  const gate = new ToolingGate({ checkout: config.checkout, ...settings });
  const baseline = await interruptibly((signal) => gate.baseline(options.dir, { signal }));
  const file = options.out ?? (await defaultBaselineFile(options.dir));
  if (existsSync(file))
    note(`This replaces the baseline in ${file}. What fails now will no longer be blamed on the work.`);
  await saveBaseline(file, options.dir, baseline, settings);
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
  const verdict = await verify(project, options);
  if (isSandboxOff(project.config.sandbox)) verdict.summary += ', with the sandbox off';
  if (json || (format !== 'sarif' && format !== 'github'))
    return printReports({ name: dir === '.' ? 'the project' : dir, verdict }, options);
  // A code host takes paths from the repository's root, and drops a finding that has no file.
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
    verify: () => verify(project, options),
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

/** Reading alone can do without a baseline, and then starts from HEAD. */
async function baselineFileOf(options: VerifyOptions): Promise<string | undefined> {
  if (options.base !== undefined || options.baseline === false) return undefined;
  return options.baseline ?? (options.static ? undefined : findBaselineFile(options.dir));
}

async function verify({ config }: Project, options: VerifyOptions): Promise<ToolingVerdict> {
  const { waive = [], by = '', reason = '', dir, base, proveBudget } = options;
  if (waive.length > 0 && !(by && reason)) throw invalid('--waive needs --by NAME and --reason TEXT.');
  const file = await baselineFileOf(options);
  const saved = file ? await readBaseline(file) : undefined;
  const { settings } = saved ?? {};
  // The author may have edited the configuration module, so the baseline's settings come first.
  const { env, prove = false, mustPass = [] } = config.tooling ?? {};
  const common = {
    checkout: config.checkout,
    ...settingsOf(options, settings ? { env, ...settings } : config.tooling),
  };
  // A pre-commit hook takes no flags, so reading honours the waivers that were given here before.
  const kept = options.static ? await readKeptWaivers(dir) : [];
  const given = waive.map((id) => ({ id, by, reason }));
  const mode: ToolingGateOptions = options.static
    ? { static: true, prove: false, mustPass: [] }
    : {
        prove: proveBudget === undefined ? prove || (options.prove ?? false) : { budgetMs: proveBudget * 1000 },
        mustPass: [...mustPass, ...(options.mustPass ?? [])],
      };

  const verdict = await interruptibly(async (signal) => {
    const baseline =
      base !== undefined && !options.static ? await new ToolingGate(common).baseline(dir, { base, signal }) : saved;
    const from = { base: base === undefined ? undefined : await mergeBase(dir, base) };
    // Git sets this for its hooks, and what is about to be committed is then what counts.
    const subject = !options.static
      ? dir
      : await (process.env.GIT_INDEX_FILE ? stagedSnapshot : takeSnapshot)(dir, from);
    const gate = new ToolingGate({
      ...common,
      ...mode,
      baseline,
      waivers: [...(common.waivers ?? []), ...kept, ...given],
    });
    return gate.check(subject, { scope: passThrough(signal) });
  });

  const granted = verdict.waivers.filter((waiver) => waiver.by === by && waiver.reason === reason);
  if (waive.length > 0 && granted.length < waive.length)
    note(
      `No finding has the waiver id ${waive.filter((id) => !granted.some((waiver) => waiver.id === id)).join(' or ')}.`,
    );
  if (granted.length > 0) await keepWaivers(dir, granted);
  if (file && granted.length > 0)
    await writeText(
      file,
      JSON.stringify({ ...saved, settings: { ...settings, waivers: [...(settings?.waivers ?? []), ...granted] } }),
    );
  return saved ? { ...verdict, findings: [...verdict.findings, ...(await findStaleness(dir, saved))] } : verdict;
}
