import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { clip } from '../../core/text.js';
import { refusalOf, SandboxRefusal } from '../../sandbox/refusal.js';
import type { Request } from '../../sandbox/sandbox.js';
import { environmentIn, redactorAt, runIn } from '../commands.js';
import { git } from '../git.js';
import { type OpenWorktree, type Variables, variablesFor } from '../open-worktrees.js';
import type { CheckoutOptions } from '../options.js';
import { PathSet } from '../path-set.js';
import { projectDir, type Repository } from '../repository.js';
import type { Untracked } from '../untracked.js';
import { placeDependencies } from './dependencies.js';
import { redirectedVariables } from './environment.js';
import { asRule } from './inner-repository.js';
import { findInstalled, findNeverInstalled, type Installed, OUTER_ENVIRONMENT } from './installed.js';
import type { Moves } from './relocate.js';
import { findMismatches, type Mismatch } from './requirements.js';
import { copyUsersFiles, type UsersFiles } from './users-files.js';

/** What a worktree gets in addition to the source files. */
export interface WorktreeOptions extends CheckoutOptions {
  /** Picks the user's untracked files to copy in, beside those under `carry`. Default: the small ones that git ignores. */
  copies?(file: Untracked): boolean;
  /** Whether to install packages that the user has never installed, as when an agent created the project. */
  installsMissing?: boolean;
  /** For a worktree that is only read, which gets neither packages nor the user's files. */
  sourceOnly?: boolean;
  /** Added to the environment of its commands. */
  variables?: Variables;
}

const LOGINS_WITHHELD =
  "A registry's login is withheld unless the configuration names it, as in `sandbox: { read: ['~/.npmrc'], env: ['NPM_TOKEN'] }`.";
const SETUP_TIMEOUT_MS = 15 * 60_000;

/**
 * Makes a worktree hold exactly `tree`, plus the user's files that it needs from `source`. Only files that differ are
 * written. Resolves to a function that provides the packages, which may run commands in the worktree.
 */
export async function placeFiles(
  source: Repository,
  { status, carried, copied: extra }: UsersFiles,
  worktree: OpenWorktree,
  tree: string,
  options: WorktreeOptions,
): Promise<(signal: AbortSignal | undefined) => Promise<void>> {
  const { root } = worktree;
  await git(root, ['read-tree', '--reset', '-u', tree]);
  const found = options.sourceOnly ? [] : findInstalled(source, status);
  const installs = options.installsMissing && options.install !== false && !options.setup;
  const installed = [...found, ...(installs ? await findNeverInstalled(source, root, found) : [])];
  const kept = installed.flatMap(({ path }) => (path.startsWith('../') ? [] : path));
  await git(root, ['clean', '-ffdxq', ...kept.flatMap((folder) => ['-e', asRule(folder)])]);
  await mkdir(projectDir(worktree), { recursive: true });

  const outer = installed.filter(({ from, path }) => from !== join(source.root, path));
  const moves: Moves = [...outer.map(({ from, path }) => [from, join(root, path)] as const), [source.root, root]];
  const copied = await copyUsersFiles(source.root, [...carried, ...extra], root, moves);
  const hasVirtualEnvironment = installed.some(({ kind }) => kind === 'python');
  const redirected = redirectedVariables(projectDir(worktree), moves, hasVirtualEnvironment, variablesFor(source.root));
  const isPoetry =
    installed.some(({ path }) => path === OUTER_ENVIRONMENT) && existsSync(join(projectDir(worktree), 'poetry.lock'));
  worktree.variables = {
    ...redirected,
    ...(isPoetry && { VIRTUAL_ENV: join(root, OUTER_ENVIRONMENT) }),
    ...options.variables,
  };
  worktree.provided = new PathSet([...kept.flatMap((path) => [path, `${path}/`]), ...copied]);
  return (signal) => placePackages(source, worktree, { installed, moves, signal }, options);
}

async function placePackages(
  source: Repository,
  worktree: OpenWorktree,
  { installed, moves, signal }: { installed: Installed[]; moves: Moves; signal: AbortSignal | undefined },
  { setup, install: mayInstall }: WorktreeOptions,
): Promise<void> {
  const run = (command: string, cwd: string, why: string) =>
    prepare({ command, cwd, env: environmentIn(cwd), signal }, why);
  async function install({ dir: home, file, command }: Mismatch): Promise<void> {
    const why = `${file} asks for other packages than those that are installed`;
    if (mayInstall === false) throw new CountersignError('inconclusive', `${why}, and \`install\` is off.`);
    await run(command, join(worktree.root, home), `${why}, and installing them`);
  }
  const mismatches = setup ? [] : await findMismatches(source.root, worktree.root, installed);
  await placeDependencies({
    paths: { folder: dirname(worktree.root), tree: worktree.root },
    moves,
    installed,
    mismatches,
    install,
    home: worktree.sandbox?.home,
  });
  if (setup) await run(setup, projectDir(worktree), 'The setup');
  signal?.throwIfAborted();
}

async function prepare(request: Request, what: string): Promise<void> {
  const { command, cwd } = request;
  const { exitCode, output, timedOut, refusedIn } = await runIn(
    { ...request, timeoutMs: SETUP_TIMEOUT_MS },
    { needsNetwork: true },
  );
  if (exitCode === 0) return;
  const refused = refusedIn?.(output) ?? [];
  if (refused.length > 0) throw new SandboxRefusal(refusalOf(`\`${command}\``, refused));
  const login = /\b40[13]\b|unauthori[sz]ed|ENEEDAUTH/i.test(output) ? `\n${LOGINS_WITHHELD}` : '';
  throw new CountersignError(
    'inconclusive',
    `${what} failed: \`${command}\` ${timedOut ? 'timed out' : `exited with ${exitCode}`}.\n${clip(redactorAt(cwd)(output), 2000)}${login}`.trim(),
  );
}
