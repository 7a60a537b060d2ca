import { execFileSync, execSync } from 'node:child_process';
import { tempDir, write } from './system.js';

export const git = (dir, ...args) => execFileSync('git', ['-C', dir, ...args], { encoding: 'utf8' }).trimEnd();

export function commitAll(dir, message = 'Change') {
  git(dir, 'add', '--all');
  git(dir, 'commit', '--quiet', '--allow-empty', '--message', message);
}

/** For repositories that a test's own commands make. */
export const IDENTITY = {
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

export const sh = (cwd, line, env = {}) =>
  execSync(line, { cwd, env: { ...process.env, ...IDENTITY, ...env }, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

export function repository(files = {}, dir = tempDir()) {
  write(dir, files);
  git(dir, 'init', '--quiet', '--initial-branch=main');
  for (const setting of ['user.name Test', 'user.email test@example.com', 'commit.gpgsign false'])
    git(dir, 'config', ...setting.split(' '));
  commitAll(dir, 'Start');
  return dir;
}
