import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceText } from '../core/files.js';
import { warn } from '../core/warn.js';
import { branchOfRun, shelvesOf } from '../delivery/branch-names.js';
import { createInternalCommit } from '../git/commit.js';
import { PathSet } from '../git/path-set.js';
import { updateRefs } from '../git/refs.js';
import { headOf, type Repository, treeOf } from '../git/repository.js';
import { restoreTree } from '../git/restore.js';
import { hasTree, listChanges, takeFrom } from '../git/trees.js';
import { readWorkingFiles } from '../git/working-files.js';
import { pathsAt, UNSAVED } from '../git/worktree/pool.js';
import type { Unsaved } from '../git/worktree/worktree.js';
import { keyOf, read } from '../store/records.js';
import type { Store } from '../store/store.js';
import { type History, isWithin } from '../workflow/history.js';
import type { Run } from '../workflow/run.js';

/** Matches the record files that a run left uncommitted when it stopped. */
const RECORD =
  /(?:^|\/)(?:metrics\/epic-[\w.-]+-metrics\.yaml|uat-fixes\/[\w.-]+-fix-context-\d+\.md|chain-plan\.yaml|chain-execution-report\.md)$/;

/** The trees of the drafts that a journal has outside any finished checkpoint, oldest first. */
function draftsIn(history: History, scope?: string): string[] {
  return history.landmarks().flatMap(({ path }) => {
    const outcome = history.outcomes.get(path);
    const result = (outcome && 'result' in outcome && outcome.result) as
      | { tree?: string; subject?: { tree?: string } }
      | undefined;
    return (!scope || isWithin(path, scope)) && result ? (result.subject?.tree ?? result.tree ?? []) : [];
  });
}

async function shelve(root: string, ref: string, tree: string, parent: string | undefined): Promise<void> {
  await updateRefs(root, { [ref]: await createInternalCommit(root, { tree, parent, message: 'Unfinished work' }) });
  warn('work-saved', `The work that was in progress starts again. Its edits are in ${ref}`);
}

/**
 * Earlier formats edited a plan's items in folders that the run kept. Marks those as unsaved, so that the recovery of
 * dead processes' worktrees saves their edits.
 */
export async function saveWorktreeEdits({ root, prefix }: Repository, run: Run, history: History): Promise<void> {
  for (const { path } of history.landmarks().filter((each) => /^items\/[^/]+\/\d+\/start$/.test(each.path))) {
    const { head, tipTree, draft } =
      (history.outcomes.get(path) as { result?: Record<'head' | 'tipTree', string> & { draft: { dir: string } } })
        .result ?? {};
    if (!tipTree || !draft) continue;
    const ref = shelvesOf(branchOfRun(run), run.id, `${path.split('/')[1]} before upgrade`);
    const folder = join(draft.dir, '../'.repeat(prefix.split('/').length));
    const latest = draftsIn(history, path.replace(/\/start$/, '')).at(-1);
    if (existsSync(join(folder, 'holds'))) {
      if (existsSync(join(folder, 'tree'))) await rename(join(folder, 'tree'), pathsAt(folder, root).tree);
      await replaceText(
        join(folder, UNSAVED),
        JSON.stringify({ ref, tree: tipTree, head, provided: [] } satisfies Unsaved),
      );
    } else if (latest && latest !== tipTree) await shelve(root, ref, latest, head);
  }
}

/**
 * Earlier formats edited epics in the user's checkout. A file there that is exactly as the run recorded it moves to a
 * ref. Any other file may be the user's, and stays.
 */
export async function saveCheckoutEdits(
  store: Store,
  repository: Repository,
  run: Run,
  history: History,
): Promise<void> {
  const { root } = repository;
  const left = (await read<{ tree: string } | string>(store, keyOf('journal', run.id, 'checkout')))?.value;
  const recorded = new Set(draftsIn(history).concat(typeof left === 'object' ? left.tree : (left ?? [])));
  const [head, { tree, nested, oversized }] = await Promise.all([headOf(root), readWorkingFiles(repository)]);
  const headTree = await treeOf(root, head);
  const differing = async (from: string) => new Set((await listChanges(root, from, tree)).map(({ path }) => path));
  const edited = [...(await differing(headTree))];
  const ours = new Set(edited.filter((path) => RECORD.test(path)));
  for (const each of recorded) {
    const other = (await hasTree(root, each)) && (await differing(each));
    for (const path of edited) if (other && !other.has(path)) ours.add(path);
  }
  if (ours.size === 0) return;
  const isOurs = (path: string) => ours.has(path);
  await shelve(
    root,
    shelvesOf(branchOfRun(run), run.id, 'before upgrade'),
    await takeFrom(root, headTree, tree, isOurs),
    head,
  );
  await restoreTree(repository, new PathSet([...nested, ...oversized]), await takeFrom(root, tree, headTree, isOurs));
}
