import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Finding, type Gate, hasErrors, type Verdict } from '../core/gate.js';
import { listed } from '../core/text.js';
import type { OpenWorktree } from '../git/open-worktrees.js';
import { isBuildOutput, isToolState, LOCK_FILE, MAX_FILE_BYTES, statOf } from '../git/paths.js';
import { inProject, type Repository } from '../git/repository.js';
import { listChanges, readFromTree } from '../git/trees.js';
import type { Edits } from '../git/worktree/worktree.js';
import type { CodeDraft } from './draft.js';

const MAX_OF_A_KIND = 20;
/** The smallest file that counts as a copy of a user's file. Shorter files can be identical by chance. */
const MIN_COPY_BYTES = 16;

function each(files: readonly string[], rule: string, what: string, fix: string): Finding[] {
  return files
    .slice(0, MAX_OF_A_KIND)
    .map((file) => ({ rule, severity: 'error', message: `${file} ${what}`, fix, location: { file } }));
}

export function verdictOn(findings: Finding[]): Verdict {
  const summary = findings.find(({ severity }) => severity === 'error')?.message;
  return { status: hasErrors(findings) ? 'failed' : 'passed', summary, findings };
}

/** Findings for edits that a git tree cannot hold: nested repositories, oversized or ignored files, and submodules. */
export function findUncommittable(
  repository: Repository,
  { nested, oversized, submodules, ignored }: Edits,
): Finding[] {
  const own = (paths: string[]) => inProject(repository, paths);
  const message = `Git ignores ${listed(own(ignored), 10)}, so the commit lacks that and the checks run without it.`;
  const fix = 'If the work needs it, change .gitignore or have the build make it.';
  return [
    ...each(
      own(nested),
      'nested-repository',
      'is a git repository of its own, so a commit would hold none of its files.',
      'Delete the .git folder in it.',
    ),
    ...each(
      own(oversized),
      'file-too-large',
      `has more than ${MAX_FILE_BYTES / 2 ** 20} MB, which is too much for a commit.`,
      'Delete it, have git ignore it, or track it with Git LFS.',
    ),
    ...each(
      own(submodules),
      'submodule-edited',
      'is a submodule, and a commit of this project cannot hold edits in it. They were undone.',
      'Do the task without editing it, or report "blocked".',
    ),
    ...(ignored.length > 0 ? [{ rule: 'ignored-file-dropped', severity: 'warning' as const, message, fix }] : []),
  ];
}

/**
 * Findings for forbidden changes since the tree `from`: edits outside the project, and copies of the user's ignored
 * files.
 */
export async function judgeChanges(worktree: OpenWorktree, from: string, tree: string): Promise<Finding[]> {
  const { root, checkout, prefix, provided } = worktree;
  const sizeOf = (path: string, folder = root) => {
    const stats = statOf(join(folder, path));
    return stats?.isFile() ? stats.size : 0;
  };
  const bySize = new Map<number, string[]>();
  for (const path of provided.paths) {
    const size = isBuildOutput(path) || isToolState(path) ? 0 : sizeOf(path, checkout);
    if (size >= MIN_COPY_BYTES && !bySize.get(size)?.push(path)) bySize.set(size, [path]);
  }
  const changes = prefix || bySize.size > 0 ? await listChanges(root, from, tree) : [];
  const isSame = (own: string, added: string) =>
    readFileSync(join(checkout, own)).equals(readFileSync(join(root, added)));
  const copies = changes.filter(
    ({ path, status }) => status === 'added' && bySize.get(sizeOf(path))?.some((own) => isSame(own, path)),
  );
  // Adding a package to one project of a workspace changes the lock file above it.
  const isInside = (path: string) =>
    path.startsWith(prefix) || (LOCK_FILE.test(path) && `./${prefix}`.startsWith(`./${path.replace(/[^/]*$/, '')}`));
  const own = (some: typeof changes) =>
    inProject(
      worktree,
      some.map(({ path }) => path),
    );
  return [
    ...each(
      own(changes.filter(({ path }) => !isInside(path))),
      'outside-project',
      'is outside the project, where no gate checks it.',
      'Undo that change.',
    ),
    ...each(own(copies), 'user-file-copied', 'is a copy of a file that the user keeps out of git.', 'Delete it.'),
  ];
}

export function judgePlanEdits(files: readonly string[]): Finding[] {
  return each(
    files,
    'plan-changed',
    'is part of the plan, which you may not change. Your edit to it was undone.',
    'Meet it as it stands, or report "blocked" with the reason.',
  );
}

/** Reports the findings made when the draft was read from its worktree. Skipped for a draft that has none. */
export const worktreeGate: Gate<CodeDraft> = {
  name: '(worktree)',
  appliesTo: ({ findings }) => findings !== undefined,
  check: ({ findings = [] }) => verdictOn(findings),
};

export function conflictsResolved(files: readonly string[]): Gate<CodeDraft> {
  return {
    name: 'conflicts',
    async check({ dir, tree }) {
      const findings = [...(await readFromTree(dir, tree, files))].flatMap(([file, text]): Finding[] => {
        const line = text.split('\n').findIndex((each) => /^(?:<{7}|>{7}) [\da-f]{40}/.test(each)) + 1;
        const message = `${file} still has the markers of a conflict.`;
        const fix = 'Keep what both sides meant, and delete the markers.';
        return line ? [{ rule: 'conflict-marker', severity: 'error', message, fix, location: { file, line } }] : [];
      });
      return verdictOn(findings);
    },
  };
}
