import { realpath } from 'node:fs/promises';
import { environmentIn, redactorAt } from '../git/commands.js';
import { listFiles } from '../git/status.js';
import { asInBaseline } from '../migrate/baselines-1.js';
import type { Baseline } from './baseline.js';
import { KINDS, type ToolCommand } from './detect/command.js';
import { preflight } from './detect/preflight.js';
import type { Project } from './ecosystems/ecosystem.js';
import { detect, readProject } from './ecosystems/index.js';
import { missingPackages } from './ecosystems/node.js';
import type { ToolingGateOptions } from './options.js';
import { runTool, type ToolContext } from './run-tool.js';
import { linesOf } from './script-steps.js';
import { isGenerated } from './tampering/paths.js';

/** The commands that a project's own files call for. */
export async function detectTools(root: string, listed: readonly string[], env: Project['env'], baseline?: Baseline) {
  const project = await readProject(
    root,
    listed.filter((file) => !isGenerated(file)),
    env,
  );
  const { commands, packages } = await detect(project);
  return { project: { ...project, packages }, detected: commands.map((command) => asInBaseline(command, baseline)) };
}

/** Finds out what a project has, what should be run in it, and what is missing for that. */
export async function survey(dir: string, options: ToolingGateOptions, signal: AbortSignal) {
  const { commands: given = [], skip = [], timeoutMs = 600_000, runner } = options;
  const root = await realpath(dir);
  const env = environmentIn(root, options.env, options.checkout?.sandbox);
  const [listed, redact] = [await listFiles(root), redactorAt(root, options.env)];
  const { project, detected } = await detectTools(root, listed, env, options.baseline);
  const { files, packages } = project;
  const ofKind = (commands: readonly ToolCommand[], kind: string) =>
    commands.filter((command) => command.kind === kind);
  const tools = KINDS.filter((kind) => !skip.some((skipped) => skipped === kind)).flatMap((kind) =>
    ofKind(ofKind(given, kind).length > 0 ? given : detected, kind),
  );

  const context: ToolContext = { root, project, packages, env, runner, timeoutMs, signal, redact };
  // A custom runner has its own programs and packages, so this machine's are not checked.
  const uninstalled = options.runner ? [] : missingPackages(root, packages);
  // With Plug'n'Play, a script's programs are not files that we could look for.
  const inScripts = packages[0]?.usesPnp
    ? []
    : tools.flatMap((tool) => linesOf(tool, packages).map((command) => ({ ...tool, command, isInScript: true })));
  const found = await preflight(root, options.runner ? [] : [...tools, ...inScripts], options.requires ?? {}, env.PATH);
  const fix = `Install the project's packages. Missing: ${uninstalled.join(', ')}.`;
  const problems = found.map((problem) =>
    uninstalled.length > 0 && problem.message.startsWith('The program')
      ? { ...problem, fix: `${fix} Or else: ${problem.fix}` }
      : problem,
  );
  return { context, files, tools, problems, uninstalled };
}

/** Runs the project's build commands for their output. A failed build is ignored: whatever needs it fails later. */
export async function buildProject(dir: string, options: ToolingGateOptions, signal: AbortSignal): Promise<void> {
  const { context, tools } = await survey(dir, { ...options, skip: [] }, signal);
  for (const tool of tools) if (tool.kind === 'build') await runTool(context, tool);
}
