import { lstatSync } from 'node:fs';
import { copyFile, mkdir, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { land } from '../change/landing.js';
import { invalid } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { asTrailer } from '../git/commit.js';
import { statOf } from '../git/paths.js';
import { headTree } from '../git/repository.js';
import { ignoredAmong } from '../git/untracked.js';
import type { Plan } from '../plan/plan.js';
import { staysInside } from '../plan/read-plan.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { Backlog } from './backlog.js';
import { readGuidance } from './briefing.js';
import type { Convention } from './commit/convention.js';
import type { Delivery } from './on-branch.js';

/** All that a run reads before its first item. It reads that again only if a resume finds the plan changed. */
export interface Opening extends Backlog {
  guidance: Artifact[];
  /** The plan's files that are on the branch. */
  files: string[];
  /** The tree of the user's HEAD. */
  since: string;
  /** Absent for an epic, whose commits are always conventional. */
  convention?: Convention;
  /** Whether the plan has an architecture or design document that the code must follow. */
  hasArchitecture: boolean;
  /** The handoffs from earlier epics to this one. `earlierDecisions` is this epic's decision log so far. */
  handoffs?: Artifact[];
  earlierDecisions?: string;
}

/** The files of a plan and its background that are in the project: those that git can hold, and those that it ignores. */
export async function planFilesIn(dir: string, { files = [], background = [] }: Pick<Plan, 'files' | 'background'>) {
  const named = new Set([...files, ...background.map(({ name }) => name)]);
  const present = [...named].filter((path) => staysInside(path) && statOf(join(dir, path))?.isFile());
  const ignored = present.length > 0 ? await ignoredAmong(dir, present) : [];
  return { files: present.filter((path) => !ignored.includes(path)), ignored };
}

/** Copies the user's own files of a plan onto the branch, once for each `version`. `then` may edit them further. */
export async function commitPlan(
  ctx: WorkflowContext,
  { resources, branch }: Delivery,
  { files, message, mark, version = '' }: { files: readonly string[]; message: string; mark: string; version?: string },
  then?: (dir: string) => Promise<void>,
): Promise<void> {
  if (files.length === 0) return;
  async function write(dir: string): Promise<void> {
    for (const path of files) await copyInto(dir, resources.dir, path);
    await then?.(dir);
  }
  const commit = { message, trailers: { Plan: asTrailer(mark) }, records: { write }, isBase: true };
  await land(
    branch,
    { ...commit, step: `${ctx.runId}/plan ${version}`, head: branch.target.base },
    await resources.worktrees.get(),
    ctx,
  );
}

/**
 * Builds an `Opening` from a backlog. Takes the tip's baseline first, so that a project whose tools cannot run fails
 * before any call to an agent.
 */
export async function openingOf(
  ctx: WorkflowContext,
  { resources, branch }: Delivery,
  backlog: Backlog,
  files: string[],
): Promise<Opening> {
  const { plan, passedOver } = backlog;
  if (passedOver.length < plan.items.length) {
    const worktree = await resources.worktrees.get();
    await branch.tools?.baselineAt(await branch.queue(() => branch.tip(worktree, ctx)), worktree, ctx.signal);
  }
  return {
    ...backlog,
    warnings: [...(plan.warnings ?? []), ...backlog.warnings],
    guidance: await readGuidance(resources.repository),
    files,
    since: await headTree(resources.dir),
    hasArchitecture: hasArchitecture(plan),
  };
}

export function hasArchitecture({ background = [] }: Plan): boolean {
  return background.some(({ name }) => /architect|design|plan\.md$/i.test(name));
}

async function copyInto(worktree: string, project: string, path: string): Promise<void> {
  const to = join(worktree, path);
  let existing = to;
  while (!lstatSync(existing, { throwIfNoEntry: false })) existing = dirname(existing);
  // A dangling link has no real path, and the copy would follow it.
  const real = await realpath(existing).catch(() => '');
  if (!`${real}/`.startsWith(`${worktree}/`))
    throw invalid(`On the branch, ${path} is a link that leads out of the project.`);
  await mkdir(dirname(to), { recursive: true });
  await copyFile(join(project, path), to);
}
