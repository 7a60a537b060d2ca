import { execFileSync, execSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { ToolingGate } from '../dist/index.js';
import { time } from './support.js';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
export const CODE = ['js', 'cjs', 'mjs', 'jsx', 'ts', 'tsx', 'py', 'go', 'rs', 'java', 'rb', 'php'].map(
  (extension) => `*.${extension}`,
);
const MANIFESTS = [
  'package.json',
  'package-lock.json',
  'pnpm-lock.yaml',
  'yarn.lock',
  'bun.lock',
  'pyproject.toml',
  'uv.lock',
  'poetry.lock',
];

export const gitIn =
  (dir) =>
  (...args) =>
    execFileSync('git', ['-C', dir, ...args], { encoding: 'utf8', maxBuffer: 2 ** 28 }).trim();

/**
 * Checks out each of a clone's latest commits that change code, oldest first, and ends where it began. Commits to prose
 * and to dependencies are left out, as they would flatter any figure.
 */
export async function replay(dir, { commits, install }, visit) {
  const git = gitIn(dir);
  if (git('status', '--porcelain')) throw new Error(`${dir} has changes. Give a clean clone.`);
  const start = git('branch', '--show-current') || git('rev-parse', 'HEAD');
  const list = git('rev-list', '--no-merges', '--min-parents=1', `-${commits}`, 'HEAD', '--', ...CODE).split('\n');
  let installed;
  try {
    for (const commit of list.reverse()) {
      git('checkout', '--force', '--quiet', '--detach', commit);
      const wanted = git('ls-tree', commit, '--', ...MANIFESTS);
      if (install && wanted !== installed) execSync(install, { cwd: dir, stdio: ['ignore', 'ignore', 'inherit'] });
      installed = wanted;
      await visit({ commit, parent: `${commit}^`, subject: git('log', '-1', '--format=%s') });
    }
  } finally {
    git('checkout', '--force', '--quiet', start);
  }
}

/** Fills the cache, so that `verify` is timed without it. */
export function timeBaseline(dir, base) {
  return time(() => new ToolingGate().baseline(dir, { base }).catch(() => {}));
}

/** The whole command, as a user would wait for it. */
export async function verify(dir, ...flags) {
  let ended;
  const ms = await time(() => {
    ended = spawnSync(process.execPath, [CLI, 'verify', '--json', ...flags], {
      cwd: dir,
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    });
  });
  // A command may have rewritten a tracked file, which is no part of the commit.
  gitIn(dir)('checkout', '--force', '--quiet');
  const printed = ended.stdout ? JSON.parse(ended.stdout) : {};
  const { status = 'inconclusive', findings = [], commands = [] } = printed.verdict ?? printed;
  const toolsMs = commands.reduce((sum, { durationMs }) => sum + durationMs, 0);
  return { status, findings, ms, toolsMs, problem: printed.error?.message };
}

export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

export function describe({ status, findings, ms, problem }) {
  const decisive = findings.filter(({ severity }) => severity === (status === 'failed' ? 'error' : 'warning'));
  const why = problem ?? [...new Set(decisive.map(({ rule }) => rule))].join(', ');
  return `${status}${why && ` (${why})`} in ${seconds(ms)}`;
}
