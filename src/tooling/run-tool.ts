import { readdir } from 'node:fs/promises';
import { isAbsolute, join, posix, relative, resolve } from 'node:path';
import { messageOf } from '../core/errors.js';
import { readText } from '../core/files.js';
import { hash } from '../core/hash.js';
import { clip } from '../core/text.js';
import { runIn } from '../git/commands.js';
import type { Access, ConfinedResult, Request } from '../sandbox/sandbox.js';
import type { CommandRunner } from '../system/process.js';
import type { Redact } from '../system/secrets.js';
import { withTempDir } from '../system/temp-dir.js';
import { describeCommand, type ToolCommand } from './detect/command.js';
import { pathFor } from './detect/preflight.js';
import type { Project, TestRun } from './ecosystems/ecosystem.js';
import { ECOSYSTEMS } from './ecosystems/index.js';
import { NO_CACHES, type Package } from './ecosystems/node.js';
import { writeReporters } from './ecosystems/reporters.js';
import { watchReports } from './fresh-files.js';
import { type Diagnostic, readDiagnostics } from './reports/diagnostics.js';
import { gistOf } from './reports/gist.js';
import { readTestReport } from './reports/junit.js';
import { type Reading, readCargoReport, readGoReport, readOurReport } from './reports/streams.js';
import { readTap } from './reports/tap.js';
import { countTests, type TestCase, WHOLE_COMMAND } from './reports/test-case.js';
import { linesOf } from './script-steps.js';

/** A command that was run, and how it ended. */
export interface ToolResult extends ToolCommand {
  exitCode: number;
  timedOut?: boolean;
  durationMs: number;
  /** About 4,000 characters of the start and the end of what a failing command printed, without secrets. */
  output?: string;
  diagnostics?: Diagnostic[];
  /** For a test command, how many tests of each status its reports held. Absent if it left no fresh report. */
  tests?: { passed: number; failed: number; skipped: number };
  /** Why the command's reports are incomplete. */
  unfinished?: string;
  /** The paths that a failing command says it was denied, and that the sandbox denied it. */
  refused?: string[];
  /** The programs and the declared packages that a failing command says are not installed. */
  missing?: string[];
  /** It failed with no test failing, and then passed without our reporter. */
  passedWithoutReporter?: boolean;
}

/** Where and how commands are run. */
export interface ToolContext {
  root: string;
  project: Project;
  /** Runs a command in a sandbox, for commands that do not run in a worktree. */
  confine?(request: Request, access: Access): Promise<ConfinedResult>;
  packages: readonly Package[];
  env: Readonly<Record<string, string>>;
  /** The user's own command runner, which replaces our shell and sandbox. */
  runner: CommandRunner | undefined;
  timeoutMs: number;
  signal: AbortSignal;
  redact: Redact;
  /** Stops the tests after this many failures, for a run that only needs to know whether anything fails. */
  stopAfter?: number;
}

const OUTPUT_LENGTH = 4000;
const MESSAGE_LENGTH = 1500;
/** A terminal's colours, as pytest spells them in XML. */
const COLOURS = /#x1B\[[\d;]*m/g;

type Run = (request: { command: string; env: Record<string, string> }, reports?: string) => Promise<ConfinedResult>;

export async function runTool(
  context: ToolContext,
  tool: ToolCommand,
): Promise<{ result: ToolResult; tests: TestCase[] }> {
  const { root, runner, timeoutMs, signal, redact } = context;
  const cwd = resolve(root, tool.cwd ?? '.');
  const env = { ...NO_CACHES, ...context.env, PATH: pathFor(cwd, context.env.PATH) };
  const started = performance.now();
  const run: Run = (given, reports) => {
    const request = { ...given, cwd, timeoutMs, signal };
    return runner ? runner(request) : (context.confine ?? runIn)(request, { write: reports ? [reports] : [] });
  };
  const { ended, readings } =
    tool.kind === 'test'
      ? await runTests(context, tool, env, run)
      : { ended: await run({ command: tool.command, env }) };

  const result: ToolResult = { ...tool, exitCode: ended.exitCode, durationMs: Math.round(performance.now() - started) };
  const inProject = (file: string) => (isAbsolute(file) ? relative(root, file) : posix.join(tool.cwd ?? '.', file));
  // A test has the same identity whether its package's script ran it or the root's.
  const members =
    context.packages[0]?.dir === '.' ? context.packages.slice(1).toSorted((a, b) => b.dir.length - a.dir.length) : [];
  const ownerOf = (file = '') => members.find(({ dir }) => file.startsWith(`${dir}/`))?.manifest.name;
  if (ended.timedOut) result.timedOut = true;
  result.unfinished = readings?.find(({ unfinished }) => unfinished)?.unfinished;
  const hasFailures = readings?.some(({ tests }) => tests.some(({ status }) => status === 'failed'));
  if (ended.exitCode !== 0 || result.unfinished || hasFailures) {
    const output = redact([ended.output, ...(readings ?? []).map((reading) => reading.output ?? '')].join(''));
    result.output = clip(output, OUTPUT_LENGTH);
    const failures = (readings ?? []).flatMap(({ tests }) => tests.flatMap(({ message }) => message ?? []));
    const said = [output, ...failures].join('\n');
    const refused = ended.refusedIn?.(said) ?? [];
    const missing = runner
      ? []
      : await Promise.all(ECOSYSTEMS.map((each) => each.missingIn?.(said, context.project) ?? []));
    if (refused.length > 0) result.refused = refused;
    if (missing.flat().length > 0) result.missing = [...new Set(missing.flat())];
    if (tool.kind !== 'test')
      result.diagnostics = readDiagnostics(output).map((found) => ({ ...found, file: inProject(found.file) }));
  }

  const tests = (readings ?? [])
    .flatMap((reading) => reading.tests)
    .map((test): TestCase => {
      const message =
        test.message &&
        redact(test.message.replace(COLOURS, '')).replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, '');
      const file = test.file && inProject(test.file);
      return {
        ...test,
        name: redact(test.name),
        package: tool.package ?? ownerOf(file),
        file,
        message: message && clip(message, MESSAGE_LENGTH),
        ...(message && message.length > MESSAGE_LENGTH && { digest: hash(gistOf(message)).slice(0, 16) }),
      };
    });
  if (readings?.length) result.tests = countTests(tests);
  return { result, tests };
}

async function runTests(
  { root, packages, stopAfter }: ToolContext,
  tool: ToolCommand,
  env: Record<string, string>,
  run: Run,
): Promise<{ ended: ConfinedResult; readings?: Reading[] }> {
  const { command, cwd: dir = '.', report } = tool;
  const cwd = resolve(root, dir);
  if (report) {
    const written = await watchReports(resolve(cwd, report));
    const ended = await run({ command, env });
    return { ended, readings: await Promise.all((await written()).map((file) => readReport(file, cwd))) };
  }
  const lines = linesOf(tool, packages);
  const script = packages.find((each) => each.dir === dir)?.manifest.scripts?.[command.split(' run ')[1] ?? ''] ?? '';
  const takesFlags = !/[;&|<>`\n]|\$\(/.test(command + script);
  return withTempDir(async (folder) => {
    const ours = { COUNTERSIGN_REPORTS: folder, COUNTERSIGN_JUNIT: join(folder, 'junit.xml') };
    const test: TestRun = { command, lines, env: { ...env, ...ours }, folder, stopAfter: stopAfter ?? 0, takesFlags };
    await writeReporters(folder);
    for (const { withReports } of ECOSYSTEMS) {
      const changed = await withReports?.(test);
      Object.assign(test, { command: changed?.command ?? test.command, env: { ...test.env, ...changed?.env } });
    }
    const ended = await run({ command: test.command, env: test.env }, folder);
    const names = (await readdir(folder)).filter((name) => /\.(?:jsonl|xml|log)$/.test(name)).sort();
    const tap = names.length === 0 && readTap(ended.stdout ?? ended.output);
    const readings = tap ? [tap] : await Promise.all(names.map((name) => readReport(join(folder, name), cwd)));
    // Packages that are tested side by side finish in any order.
    return { ended, readings: readings.sort((a, b) => (a.tests[0]?.file ?? '').localeCompare(b.tests[0]?.file ?? '')) };
  });
}

async function readReport(file: string, cwd: string): Promise<Reading> {
  if (file.endsWith('.jsonl')) return readOurReport(file, cwd);
  if (file.endsWith('/go.log')) return readGoReport(file);
  if (file.endsWith('/cargo.log')) return readCargoReport(file);
  try {
    const { tests } = await readTestReport(await readText(file));
    // pytest counts lines from 0.
    return {
      tests: file.endsWith('/pytest.xml') ? tests.map((test) => ({ ...test, line: (test.line ?? 0) + 1 })) : tests,
    };
  } catch (error) {
    return { tests: [], unfinished: messageOf(error) };
  }
}

/** Whether a test command failed although its reports show no failure. */
export const isUnexplained = ({ exitCode, timedOut, tests }: ToolResult) =>
  exitCode !== 0 && !timedOut && tests?.failed === 0;

export function wholeCommand(tool: ToolCommand, status: TestCase['status'], message?: string): TestCase {
  return { name: WHOLE_COMMAND, suite: describeCommand(tool), package: tool.package, status, message };
}
