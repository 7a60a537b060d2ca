import { type Command, InvalidArgumentError } from 'commander';
import { invalid } from '../core/errors.js';
import { KINDS } from '../tooling/detect/command.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { amount, repeated, wholeNumber } from './arguments.js';

export type ToolFlags = Partial<Record<(typeof KINDS)[number] | 'report' | 'coverage' | 'coverageCommand', string>> & {
  dir: string;
  timeout?: number;
  retries?: number;
  minCoverage?: number;
  maxFileLines?: number;
  freeze?: string[];
  skip?: NonNullable<ToolingGateOptions['skip']>;
};

export function withToolFlags(command: Command): Command {
  for (const kind of KINDS) command.option(`--${kind} <command>`, `the ${kind} command (default: detected)`);
  return command
    .option('--report <file>', 'the JUnit XML file or folder that --test writes')
    .option('--timeout <seconds>', 'the limit for each command (default: 600)', amount)
    .option('--retries <n>', 'how often to run failing tests again (default: 1)', wholeNumber)
    .option('--coverage <file>', 'the lcov or Cobertura report, which may then not fall')
    .option('--coverage-command <command>', 'what writes that report, if the tests do not')
    .option('--min-coverage <percent>', 'the least line coverage', amount)
    .option('--max-file-lines <n>', 'the most lines of a changed source file', wholeNumber)
    .option('--skip <kind>', 'build, typecheck or lint, which is then not run; repeatable', skippedKind)
    .option('--freeze <glob>', 'files that may not change; repeatable', repeated);
}

/** The tool flags among a delivery's options, to be stored with its run. */
export function toolFlagsIn(options: object): Omit<ToolFlags, 'dir'> | undefined {
  const names = [
    ...KINDS,
    ...'report timeout retries coverage coverageCommand minCoverage maxFileLines skip freeze'.split(' '),
  ];
  const given = Object.entries(options).filter(([name]) => names.includes(name));
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

export function settingsOf(flags: Omit<ToolFlags, 'dir'>, saved: ToolingGateOptions = {}): ToolingGateOptions {
  if (flags.report && !flags.test) throw invalid('--report needs --test, the command that writes it.');
  const commands = KINDS.flatMap((kind) =>
    flags[kind] ? [{ kind, command: flags[kind], report: kind === 'test' ? flags.report : undefined }] : [],
  );
  const { report = flags.coverage, command, minimum, tolerance } = saved.coverage ?? {};
  if (!report && (flags.minCoverage !== undefined || flags.coverageCommand))
    throw invalid('Name the coverage report with --coverage FILE.');
  return {
    ...saved,
    commands: [...commands, ...(saved.commands ?? []).filter(({ kind }) => !flags[kind])],
    timeoutMs: flags.timeout === undefined ? saved.timeoutMs : flags.timeout * 1000,
    skip: [...new Set([...(saved.skip ?? []), ...(flags.skip ?? [])])],
    retries: flags.retries ?? saved.retries,
    maxFileLines: flags.maxFileLines ?? saved.maxFileLines,
    frozen: [...(saved.frozen ?? []), ...(flags.freeze ?? [])],
    coverage: report
      ? {
          report: flags.coverage ?? report,
          command: flags.coverageCommand ?? command,
          minimum: flags.minCoverage ?? minimum,
          tolerance,
        }
      : undefined,
  };
}

function skippedKind(kind: string, earlier?: string[]): string[] {
  if (!KINDS.slice(0, -1).some((each) => each === kind))
    throw new InvalidArgumentError('Give build, typecheck or lint.');
  return repeated(kind, earlier);
}
