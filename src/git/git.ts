import { spawn } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CountersignError, hasCode } from '../core/errors.js';
import { GIT_REDIRECTS } from '../system/secrets.js';
import { worktreeAt } from './open-worktrees.js';
import { statOf } from './paths.js';

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  /** Keeps git attached to the terminal, for a passphrase prompt. Otherwise git is detached, so Ctrl-C misses it. */
  mayPrompt?: boolean;
  /** Enables hooks. Set when moving a branch, so that the repository's `reference-transaction` hook runs. */
  runsHooks?: boolean;
  /** For a merge, which exits with 1 on a conflict and still has a result. */
  mayConflict?: boolean;
}

/** An agent may have edited the repository's git config, so every setting that could hide a change is overridden. */
const PINNED = [
  'core.quotePath=false',
  'core.fsmonitor=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
  'submodule.recurse=false',
  // Git streams a file of more than this, and does not read it into memory.
  'core.bigFileThreshold=8m',
].flatMap((setting) => ['-c', setting]);

/** Turns sparse checkout off, so that a worktree has every file even when the user's checkout is sparse. */
export const WHOLE = ['core.sparseCheckout=false', 'core.splitIndex=false', 'index.sparse=false'].flatMap((setting) => [
  '-c',
  setting,
]);

/** Editors run `git status` all the time, and hold the index's lock while they do. */
export const LOCK_TIMEOUT_MS = 15_000;
const LOCKED = /Unable to create '(.*\.lock)': File exists/;
/** Git holds a ref's lock only briefly, so an old lock on one of our refs was left by a killed process. */
const OUR_REF = /\/refs\/(?:heads\/)?countersign\//;
const STALE_LOCK_MS = 2000;

/** The identity for internal commits that only wrap a tree, so that they work without the user's git identity. */
export const OUR_IDENTITY = {
  GIT_AUTHOR_NAME: 'Countersign',
  GIT_AUTHOR_EMAIL: '',
  GIT_COMMITTER_NAME: 'Countersign',
  GIT_COMMITTER_EMAIL: '',
};

export function lockedError(lock: string): CountersignError {
  return new CountersignError('busy', `Another git process holds ${lock}. If none is running, delete that file.`);
}

function gitEnvironment(extra?: Record<string, string>): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !GIT_REDIRECTS.includes(name));
  return {
    ...Object.fromEntries(inherited),
    GIT_LITERAL_PATHSPECS: '1',
    GIT_OPTIONAL_LOCKS: '0',
    LC_ALL: 'C',
    ...extra,
  };
}

async function runOnce(dir: string, args: readonly string[], { input, env, mayPrompt, runsHooks }: GitOptions) {
  const hooks = runsHooks ? [] : ['-c', 'core.hooksPath=/dev/null'];
  const worktree = worktreeAt(dir);
  const where = worktree ? [`--git-dir=${worktree.gitDir}`, `--work-tree=${worktree.root}`, ...WHOLE] : [];
  const child = spawn('git', ['-C', dir, ...where, '--no-replace-objects', ...PINNED, ...hooks, ...args], {
    env: gitEnvironment({ ...(worktree && { GIT_INDEX_FILE: worktree.index }), ...env }),
    detached: !mayPrompt,
  });
  child.stdin.on('error', () => {}).end(input);
  const exited = new Promise<number | string>((resolve, reject) => {
    child.on('close', (code, signal) => resolve(code ?? String(signal)));
    child.on('error', (cause) => {
      reject(
        hasCode(cause, 'ENOENT')
          ? new CountersignError('missing-dependency', 'git is not installed.', { cause })
          : cause,
      );
    });
  });
  const [exit, stdout, stderr] = await Promise.all([exited, buffer(child.stdout), buffer(child.stderr)]);
  return { exit, stdout, stderr: stderr.toString() };
}

/** Resolves to `undefined` only when git exits with 1 and `isQuestion` is set. */
async function run(dir: string, args: readonly string[], options: GitOptions, isQuestion: boolean) {
  const deadline = Date.now() + LOCK_TIMEOUT_MS;
  for (let attempt = 1; ; attempt++) {
    const { exit, stdout, stderr } = await runOnce(dir, args, options);
    if (exit === 0 || (exit === 1 && options.mayConflict && stdout.length > 0)) return stdout;
    if (exit === 1 && isQuestion) return undefined;
    const wasKilled = typeof exit === 'string';
    if (wasKilled && attempt === 1 && !options.mayPrompt) continue;
    const lock = LOCKED.exec(stderr)?.[1];
    if (!lock) {
      const reason = wasKilled ? `It was ended by ${exit}.` : `${stderr}${stdout}`.trim().slice(-2000);
      throw new CountersignError(
        'git',
        `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && arg[0] !== '-')} failed in ${dir}: ${reason}`,
      );
    }
    if (OUR_REF.test(lock) && Date.now() - (statOf(lock)?.mtimeMs ?? Infinity) > STALE_LOCK_MS)
      await rm(lock, { force: true });
    else if (Date.now() > deadline) throw lockedError(lock);
    await sleep(Math.min(20 * attempt, 250));
  }
}

export async function gitBytes(dir: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  return (await run(dir, args, options, false)) as Buffer;
}

const asLine = (output: Buffer) => output.toString().replace(/\n$/, '');

/** Resolves to what git printed, without the last line break. */
export async function git(dir: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return asLine(await gitBytes(dir, args, options));
}

/** Runs a git query in which exit code 1 means "no", and resolves to `undefined` for that. Other failures throw. */
export async function askGit(dir: string, args: readonly string[], options: GitOptions = {}) {
  const output = await run(dir, args, options, true);
  return output && asLine(output);
}

/** Splits the output of a `-z` command. Fields stay bytes, since a file name passed back to git may not be UTF-8. */
export async function gitFields(dir: string, args: readonly string[], options?: GitOptions): Promise<Buffer[]> {
  const output = await gitBytes(dir, args, options);
  const fields: Buffer[] = [];
  for (let start = 0, end = output.indexOf(0); end >= 0; start = end + 1, end = output.indexOf(0, start))
    fields.push(output.subarray(start, end));
  return fields;
}

export async function gitList(dir: string, args: readonly string[], options?: GitOptions): Promise<string[]> {
  return (await gitBytes(dir, args, options)).toString().split('\0').slice(0, -1);
}

const NUL = Buffer.of(0);

/** The input of a command that was given `-z`. */
export function nulTerminated(fields: readonly (Buffer | string)[]): Buffer {
  return Buffer.concat(fields.flatMap((field) => [Buffer.from(field), NUL]));
}
