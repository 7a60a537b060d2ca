import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import { mergeBase } from '../git/history.js';
import { headOf } from '../git/repository.js';
import { writeSealed } from '../git/sealed.js';
import { stagedSnapshot, takeSnapshot } from '../git/snapshot.js';
import { withWorktree } from '../git/worktree/lend.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { ToolingGate, type ToolingVerdict } from '../tooling/tooling-gate.js';
import { interruptibly } from './action.js';
import { findBaselineFile, findStaleness, keepWaivers, readBaseline, readKeptWaivers } from './baseline-file.js';
import { note } from './output.js';
import type { GlobalOptions, Project } from './project.js';
import { reviewersWaivers, withClaimedWaivers } from './pull-request.js';
import { settingsOf, type ToolFlags } from './tool-flags.js';
import { namedConfig, openAt } from './trusted-config.js';
import { type TaskFlags, taskCheckFor } from './verify-task.js';

export interface VerifyFlags extends ToolFlags, TaskFlags, GlobalOptions {
  baseline?: string | false;
  base?: string;
  static?: boolean;
  prove?: boolean;
  proveBudget?: number;
  mustPass?: string[];
  waive?: string[];
  by?: string;
  reason?: string;
  pullRequest?: boolean;
}

/** `--static` needs no baseline file. Without one, it compares with HEAD. */
export async function baselineFileOf(options: VerifyFlags): Promise<string | undefined> {
  if (options.base !== undefined || options.baseline === false) return undefined;
  return options.baseline ?? (options.static ? undefined : findBaselineFile(options.dir));
}

/** Opens the project with the settings that it had before the work. */
export async function openBeforeWork(options: VerifyFlags): Promise<Project> {
  const { dir, base } = options;
  const file = await baselineFileOf(options);
  const saved = file && existsSync(file) ? (await readBaseline(dir, file)).tree : undefined;
  const start =
    base === undefined ? (saved ?? (options.static ? await headOf(dir) : undefined)) : await mergeBase(dir, base);
  return openAt(start, options, dir);
}

export async function verifyWork(project: Project, options: VerifyFlags): Promise<ToolingVerdict> {
  const { config } = project;
  const { waive = [], by = '', reason = '', dir, proveBudget, pullRequest } = options;
  if (waive.length > 0 && !(by && reason)) throw invalid('--waive needs --by NAME and --reason TEXT.');
  if (pullRequest && options.base === undefined)
    throw invalid("--pull-request needs --base, the pull request's base branch.");
  const checkTask = await taskCheckFor(project, options);
  const base = options.base === undefined ? undefined : await mergeBase(dir, options.base);
  const file = await baselineFileOf(options);
  const { wasEdited, ...stored } = file ? await readBaseline(dir, file) : { wasEdited: false };
  const saved = 'tree' in stored ? stored : undefined;
  const settings = saved?.settings;
  const { env, prove = false, mustPass = [] } = config.tooling ?? {};
  const named = await namedConfig(options);
  const common = {
    checkout: config.checkout,
    ruleFiles: named ? [relative(dir, named)] : [],
    // Prefer the settings saved with the baseline, so that the same checks run.
    ...settingsOf(options, settings ? { env, ...settings } : config.tooling),
  };
  // A pre-commit hook cannot be given flags, so --static applies the waivers that earlier commands saved.
  const kept = options.static ? await readKeptWaivers(dir) : [];
  const given = [...waive.map((id) => ({ id, by, reason })), ...(pullRequest ? await reviewersWaivers() : [])];
  const mode: ToolingGateOptions = options.static
    ? { static: true, prove: false, mustPass: [] }
    : {
        prove: proveBudget === undefined ? prove || (options.prove ?? false) : { budgetMs: proveBudget * 1000 },
        mustPass: [...mustPass, ...(options.mustPass ?? [])],
      };

  const verdict = await interruptibly(async (signal) => {
    const isBaselineFresh = base !== undefined && !options.static;
    const baseline = isBaselineFresh ? await new ToolingGate(common).baseline(dir, { base, signal }) : saved;
    const waivers = [...(common.waivers ?? []), ...kept, ...given];
    const settings = { ...common, ...mode, baseline, isBaselineFresh, waivers };
    const context = { scope: passThrough(signal) };
    // Git sets GIT_INDEX_FILE for its hooks. In a hook, check the staged files, which are about to be committed.
    if (options.static)
      return new ToolingGate(settings).check(
        await (process.env.GIT_INDEX_FILE ? stagedSnapshot : takeSnapshot)(dir, { base }),
        context,
      );
    const tools = await (pullRequest
      ? checkInWorktree(dir, settings, signal)
      : new ToolingGate(settings).check(dir, context));
    const change = { dir: resolve(dir), base: baseline?.tree ?? 'HEAD', tree: tools.tree };
    return checkTask ? checkTask(tools, change, common, signal) : tools;
  });

  const granted = verdict.waivers.filter((waiver) => waiver.by === by && waiver.reason === reason);
  if (waive.length > 0 && granted.length < waive.length)
    note(
      `No finding has the waiver id ${waive.filter((id) => !granted.some((waiver) => waiver.id === id)).join(' or ')}.`,
    );
  if (granted.length > 0) await keepWaivers(dir, granted);
  if (file && granted.length > 0)
    await writeSealed(
      dir,
      file,
      JSON.stringify({ ...saved, settings: { ...settings, waivers: [...(settings?.waivers ?? []), ...granted] } }),
    );
  const edited: Finding = {
    rule: 'baseline-edited',
    severity: 'warning',
    message: `${file} has been edited. It was read as it was saved.`,
  };
  return {
    ...verdict,
    findings: [
      ...(base ? await withClaimedWaivers(dir, base, verdict.findings) : verdict.findings),
      ...(saved ? await findStaleness(dir, saved) : []),
      ...(wasEdited ? [edited] : []),
    ],
  };
}

/** Runs a pull request's untrusted tests in the sandbox, where they cannot reach the job's token or our own files. */
async function checkInWorktree(dir: string, options: ToolingGateOptions, signal: AbortSignal): Promise<ToolingVerdict> {
  const { findWorktreeOnly } = await import('../tooling/second-runs.js');
  const snapshot = await takeSnapshot(dir);
  return withWorktree(dir, snapshot.tree, { ...options.checkout, signal }, async (where) => {
    const placed = { ...snapshot, dir: where };
    const verdict = await new ToolingGate(options).check(placed, { scope: passThrough(signal), isPlaced: true });
    const ours = verdict.status === 'passed' ? await findWorktreeOnly(placed, verdict, { ...options, signal }) : [];
    return ours.length > 0 ? { ...verdict, status: 'inconclusive', findings: [...ours, ...verdict.findings] } : verdict;
  });
}
