import { CountersignError, invalid, messageOf } from '../core/errors.js';
import { expectKeys } from '../core/options.js';
import { branchName } from '../git/branch.js';
import { push, pushRemoteOf } from '../git/remotes.js';
import { branchOf, resolveRevision } from '../git/repository.js';
import { shellQuote } from '../system/process.js';
import { findGh, findPullRequest, gh } from './gh.js';

/** Markers around the generated text, so that an update keeps what people have written outside them. */
const [START, END] = ['<!-- countersign -->', '<!-- /countersign -->'];

/** What {@link openPullRequest} publishes. A delivery's result has this shape. */
export interface Publication {
  branch: string;
  pullRequest?: { title: string; body: string; isDraft?: boolean } | undefined;
}

/**
 * Pushes a delivered branch, never by force, and opens its pull request through `gh` or updates the open one's text.
 * Resolves to its URL. `base` is the branch to merge into. Default: the current branch, if the remote has it. An update
 * leaves the title and the draft state alone. A branch in a fork is not supported.
 */
export async function openPullRequest(
  dir: string,
  { branch, pullRequest }: Publication,
  options: { base?: string | undefined } = {},
): Promise<string> {
  expectKeys('openPullRequest', options, 'base');
  if (!pullRequest) throw invalid(`Nothing has landed on ${branch}, so there is no pull request to open.`);
  const remote = await remoteFor(dir, branch);
  await push(dir, remote, branch).catch((cause) => {
    throw /non-fast-forward|fetch first/.test(messageOf(cause)) ? diverged(remote, branch, cause) : cause;
  });
  const text = `${START}\n${pullRequest.body}${END}`;
  const open = await findPullRequest(dir, branch);
  if (open) {
    await gh(dir, ['pr', 'edit', String(open.number), '--body-file', '-'], withText(open.body ?? '', text));
    return open.url;
  }
  const wanted = options.base ?? branchName(await branchOf(dir));
  const base = wanted.startsWith(`${remote}/`) ? wanted.slice(remote.length + 1) : wanted;
  const isOnRemote = base !== 'HEAD' && (await resolveRevision(dir, `refs/remotes/${remote}/${base}`));
  const flags = [...(isOnRemote ? ['--base', base] : []), ...(pullRequest.isDraft ? ['--draft'] : [])];
  const printed = await gh(
    dir,
    ['pr', 'create', '--head', branch, '--title', pullRequest.title, '--body-file', '-', ...flags],
    text,
  );
  return printed.trim().split('\n').at(-1) ?? '';
}

/** Throws before any work if publishing would fail: `gh` is missing or unusable, or there is no remote. */
export async function expectPublishable(dir: string, branch: string): Promise<void> {
  findGh();
  await remoteFor(dir, branch);
  await findPullRequest(dir, branch);
}

async function remoteFor(dir: string, branch: string): Promise<string> {
  const remote = await pushRemoteOf(dir, branch);
  if (!remote) throw invalid('There is no remote to push to. Add one called origin, or set `remote.pushDefault`.');
  return remote;
}

function diverged(remote: string, branch: string, cause: unknown): CountersignError {
  const [where, name] = [shellQuote(remote), shellQuote(branch)];
  const lines = [
    `${branch} on ${remote} has commits that yours lacks, and no push is forced.`,
    `If it is left from a pull request that was merged: git push ${where} --delete ${name}`,
    `If someone has added to it: git fetch ${where} && countersign deliver --branch ${name} --update --base ${shellQuote(`${remote}/${branch}`)}`,
  ];
  return new CountersignError('git', lines.join('\n'), { cause });
}

function withText(body: string, text: string): string {
  const [start, end] = [body.indexOf(START), body.lastIndexOf(END)];
  return start >= 0 && end > start
    ? body.slice(0, start) + text + body.slice(end + END.length)
    : `${body}\n\n${text}`.trim();
}
