import { CountersignError } from '../core/errors.js';
import { excerpt } from '../core/text.js';
import { findProgram, runCommand, shellQuote } from '../system/process.js';
import type { Get } from './api.js';

const TIMEOUT_MS = 120_000;

/** Runs GitHub's command line with the user's own login, and resolves to what it prints. */
export async function gh(dir: string, args: readonly string[], input?: string): Promise<string> {
  const {
    exitCode,
    stdout = '',
    output,
  } = await runCommand({
    command: [findGh(), ...args].map(shellQuote).join(' '),
    cwd: dir,
    env: { ...(process.env as Record<string, string>), GH_PROMPT_DISABLED: '1', NO_COLOR: '1' },
    input,
    timeoutMs: TIMEOUT_MS,
  });
  if (exitCode === 0) return stdout;
  const code = /\bHTTP 404\b/.test(output) ? 'not-found' : 'inconclusive';
  throw new CountersignError(
    code,
    `gh ${args.slice(0, 2).join(' ')} failed: ${excerpt(output.replace(stdout, ''), 600)}`,
  );
}

export function findGh(): string {
  const program = findProgram('gh', process.cwd());
  if (program) return program;
  throw new CountersignError(
    'missing-dependency',
    "This needs GitHub's command line, `gh`. Install it, and run `gh auth login`.",
  );
}

/** `gh` fills in the repository from the remotes of `dir`. */
export const restIn =
  (dir: string): Get =>
  async (path) =>
    JSON.parse(await gh(dir, ['api', `repos/{owner}/{repo}/${path}`]));

/** The open pull request of a branch, ignoring any from a fork's branch of the same name. */
export async function findPullRequest(dir: string, branch: string) {
  const fields = 'number,url,body,isCrossRepository';
  const found: { number: number; url: string; body?: string; isCrossRepository?: boolean }[] = JSON.parse(
    (await gh(dir, ['pr', 'list', '--head', branch, '--state', 'open', '--json', fields])) || '[]',
  );
  return found.find(({ isCrossRepository }) => !isCrossRepository);
}
