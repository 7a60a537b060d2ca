import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { CountersignError, hasCode, invalid } from '../core/errors.js';

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
}

/** A git hook sets these for its own repository and index, and they would redirect every command of ours. */
export const GIT_REDIRECTS = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_PREFIX', 'GIT_COMMON_DIR'];

/** The repository's own configuration may have been edited by an agent, so whatever could hide a change is pinned. */
const PINNED = [
  'core.quotePath=false',
  'core.fsmonitor=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
];

export async function gitBytes(dir: string, args: readonly string[], { input, env }: GitOptions = {}): Promise<Buffer> {
  const inherited = Object.entries(process.env).filter(([name]) => !GIT_REDIRECTS.includes(name));
  const child = spawn(
    'git',
    ['-C', dir, '--no-replace-objects', ...PINNED.flatMap((setting) => ['-c', setting]), ...args],
    {
      env: { ...Object.fromEntries(inherited), GIT_LITERAL_PATHSPECS: '1', LC_ALL: 'C', ...env },
    },
  );
  child.stdin.on('error', () => {}).end(input);
  const exited = new Promise<number | null>((resolve, reject) => {
    child.on('close', resolve).on('error', (cause) => {
      reject(
        hasCode(cause, 'ENOENT')
          ? new CountersignError('missing-dependency', 'git is not installed.', { cause })
          : cause,
      );
    });
  });
  const [code, stdout, stderr] = await Promise.all([exited, buffer(child.stdout), buffer(child.stderr)]);
  if (code !== 0) throw invalid(`git ${args[0]} failed in ${dir}: ${`${stderr}${stdout}`.trim().slice(-2000)}`);
  return stdout;
}

/** Resolves to what git printed, without the last line break. */
export async function git(dir: string, args: readonly string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(dir, args, options)).toString().replace(/\n$/, '');
}

/** For questions to which git answers no by failing. */
export function tryGit(dir: string, args: readonly string[]): Promise<string | undefined> {
  return git(dir, args).catch(() => undefined);
}

/** For commands that were given `-z`. */
export async function gitList(dir: string, args: readonly string[], options?: GitOptions): Promise<string[]> {
  return (await gitBytes(dir, args, options)).toString().split('\0').slice(0, -1);
}

export function headOf(dir: string): Promise<string | undefined> {
  return tryGit(dir, ['rev-parse', '--verify', 'HEAD']);
}
