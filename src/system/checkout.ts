import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { invalid } from '../core/errors.js';
import { readText, writeText } from '../core/files.js';
import type { Finding, Gate } from '../core/gate.js';
import { git, headOf, tryGit } from './git.js';
import { holdsSecret } from './secrets.js';
import { hashWorkTree, listChanges, readFromTree, resetTo, type Snapshot, takeSnapshot } from './snapshot.js';

/** Files that we rewrite from the run's own records, so an uncommitted one is nobody's work. */
const OUR_RECORD =
  /(?:^|\/)(?:metrics\/epic-[\w.-]+-metrics\.yaml|epic-[\w.-]+-decisions\.md|uat-fixes\/[\w.-]+-fix-context-\d+\.md|chain-plan\.yaml|chain-execution-report\.md)$/;
const SECRET_FILE =
  /(?:^|\/)(?:\.env(?!\.(?:example|sample|template)$)(?:\..*)?|id_(?:rsa|ecdsa|ed25519)|credentials\.json|\.netrc)$|\.(?:pem|key|p12|pfx)$/;

/** Tells a checkout from every clone and work tree of it, on any machine, and stays the same when it is moved. */
export async function checkoutId(dir: string): Promise<string> {
  const file = join(await git(dir, ['rev-parse', '--absolute-git-dir']), 'countersign/checkout-id');
  if (!existsSync(file)) {
    const id = randomUUID();
    await writeText(`${file}.${id}`, id);
    // Of two processes that get here at once, only one can make the link.
    await link(`${file}.${id}`, file).catch(() => {});
    await rm(`${file}.${id}`);
  }
  return readText(file);
}

export async function treeOf(dir: string, commit: string | undefined): Promise<string> {
  return commit ? git(dir, ['rev-parse', `${commit}^{tree}`]) : git(dir, ['mktree'], { input: '' });
}

/** Refuses uncommitted changes, apart from the paths in `except` and from what was already so in the tree `left`. */
export async function expectClean(
  dir: string,
  { except = [], left }: { except?: readonly string[]; left?: string } = {},
): Promise<void> {
  const tree = await hashWorkTree(dir);
  const top = await git(dir, ['rev-parse', '--show-toplevel']);
  const changedSince = async (from: string) => (await listChanges(top, from, tree)).map(({ path }) => path);
  const recent = left && new Set(await changedSince(left));
  const dirty = (await changedSince(await treeOf(dir, await headOf(dir)))).filter(
    (path) => (!recent || recent.has(path)) && !OUR_RECORD.test(path) && !except.some((own) => path.endsWith(own)),
  );
  if (dirty.length === 0) return;
  const more = dirty.length > 20 ? `, and ${dirty.length - 20} more` : '';
  throw invalid(
    `Commit or stash these changes first, so that they are not mixed with an agent's: ${dirty.slice(0, 20).join(', ')}${more}`,
  );
}

/** The commit with this `Countersign-Step` trailer, if a run made it and then crashed. */
export async function findCommit(
  dir: string,
  step: string,
): Promise<{ commit: string; parent: string | undefined } | undefined> {
  const found = await tryGit(dir, [
    'log',
    '-1',
    '--format=%H %P',
    '--fixed-strings',
    `--grep=Countersign-Step: ${step}.`,
  ]);
  const [commit, parent] = found?.trim().split(' ') ?? [];
  return commit ? { commit, parent } : undefined;
}

/** Commits the work tree as it is. Hooks are not run, since they could change it after it was checked. */
export async function commitWorkTree(
  dir: string,
  step: string,
  subject: string,
  trailers: Record<string, string> = {},
): Promise<string | undefined> {
  const [parent, tree] = await Promise.all([headOf(dir), hashWorkTree(dir)]);
  if (tree === (await treeOf(dir, parent))) return undefined;
  const lines = Object.entries({ ...trailers, Step: `${step}.` }).map(
    ([name, value]) => `Countersign-${name}: ${value.replace(/\s+/g, ' ')}`,
  );
  const sign = (await tryGit(dir, ['config', '--bool', 'commit.gpgsign'])) === 'true' ? ['-S'] : [];
  const commit = await git(dir, ['commit-tree', ...sign, ...(parent ? ['-p', parent] : []), tree], {
    input: `${subject}\n\n${lines.join('\n')}\n`,
  });
  await git(dir, ['update-ref', '-m', subject, 'HEAD', commit, parent ?? '']);
  await syncIndex(dir);
  return commit;
}

/**
 * Writes records and commits them, once for each scope. With other edits in the checkout, apart from the paths in
 * `except`, they are left for a person to commit.
 */
export async function commitRecords(
  dir: string,
  { runId, path }: { runId: string; path: string },
  subject: string,
  write: () => Promise<unknown>,
  except: readonly string[] = [],
): Promise<void> {
  const step = `${runId}/${path}/records`;
  if (await findCommit(dir, step)) return void (await syncIndex(dir));
  const isClean = await expectClean(dir, { except }).then(
    () => true,
    () => false,
  );
  await write();
  if (isClean) await commitWorkTree(dir, step, subject);
}

export function syncIndex(dir: string): Promise<unknown> {
  return git(dir, ['reset', '--quiet']);
}

/** Moves the edits in the work tree to a ref, and goes back to `tree`. After a crash in between, the ref is left as it is. */
export async function shelve(dir: string, name: string, tree: string): Promise<string | undefined> {
  const ref = `refs/countersign/shelved/${name.replace(/[^\w/-]+/g, '-')}`;
  const { tree: edited } = await takeSnapshot(dir);
  if (edited !== tree) {
    const head = await headOf(dir);
    await git(dir, [
      'update-ref',
      ref,
      await git(dir, ['commit-tree', ...(head ? ['-p', head] : []), '-m', `Unfinished: ${name}`, edited]),
    ]);
    await resetTo({ dir, tree });
  }
  return (await tryGit(dir, ['rev-parse', '--verify', ref])) && ref;
}

/** Leaving such a file out of the commit would commit a tree that was never checked, so the author must deal with it. */
export const noSecrets: Gate<Snapshot> = {
  name: 'secrets',
  async check({ dir, base, tree }) {
    const paths = (await listChanges(dir, base, tree)).flatMap(({ path, status }) =>
      status === 'deleted' ? [] : path,
    );
    const [before, now] = await Promise.all([base, tree].map((side) => readFromTree(dir, side, paths)));
    const isSecret = (path: string) =>
      SECRET_FILE.test(path) || (holdsSecret(now?.get(path) ?? '') && !holdsSecret(before?.get(path) ?? ''));
    const findings = paths
      .filter((path) => isSecret(path) || /(?:^|\/)node_modules\//.test(path))
      .slice(0, 20)
      .map(
        (file): Finding => ({
          rule: 'must-not-commit',
          severity: 'error',
          message: `${file} looks like a secret or an installed package.`,
          fix: 'Take the secret out, or have git ignore the file.',
          location: { file },
        }),
      );
    return { status: findings.length > 0 ? 'failed' : 'passed', findings };
  },
};
