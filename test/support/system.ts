import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');
export const fixture = (name) => join(ROOT, 'test/fixtures', name);

/** `null` deletes a file. */
export function write(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    if (content === null) rmSync(join(dir, name));
    else
      writeFileSync(
        join(dir, name),
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
      );
  }
}

/** For a test whose scripts keep notes, or signal to it, outside their worktree. */
export function withoutSandbox() {
  vi.stubEnv('COUNTERSIGN_SANDBOX', 'off');
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function tempDir(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-test-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  write(dir, files);
  return dir;
}

export const read = (...path) => readFileSync(join(...path), 'utf8');
export const linesOf = (...path) =>
  existsSync(join(...path))
    ? read(...path)
        .split('\n')
        .filter(Boolean)
    : [];

/** Starts a Node program. `done` resolves when it has ended, and it never outlives the test. */
export function startNode(args, { cwd = ROOT, env = {}, input = '' } = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, NODE_NO_WARNINGS: '1', ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.end(input);
  const done = once(child, 'close').then(([code, signal]) => ({
    code,
    signal,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, output, done };
}

export const node = (args, options = {}) => startNode(args, options).done;
export const cli = (cwd, args, options = {}) => node([CLI, ...args], { cwd, ...options });
export const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });
