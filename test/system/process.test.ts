import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { redactorAt } from '../../src/git/commands.js';
import { runCommand } from '../../src/system/process.js';
import { childEnvironment, findSecrets } from '../../src/system/secrets.js';
import { linesOf, ROOT, read, startNode, tempDir, until } from '../support/system.js';

const run = (command, options = {}) => runCommand({ command, cwd: ROOT, env: childEnvironment(), ...options });

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc') || !/\) Z /.test(read(`/proc/${pid}/stat`));
  } catch {
    return false;
  }
}

test('a command gets CI=true and a closed stdin, and gives its exit code and output', async () => {
  expect(await run('cat; echo $CI; echo oops >&2; exit 3')).toMatchObject({
    exitCode: 3,
    stdout: 'true\n',
    output: expect.stringContaining('oops'),
  });
  expect((await run('kill -9 $$')).exitCode).toBe(137);
});

test('a gigabyte of output is held in a megabyte, with its start and its end', async () => {
  const { output } = await run('echo first; yes | head -c 1000000000; echo last');
  expect(output.length).toBeLessThan(1_200_000);
  expect(output).toMatch(/^first\n[y\n]+\[\d+ bytes left out\][y\n]+last\n$/);
});

describe('descendants end, and nothing else does,', () => {
  // One ignores SIGTERM, and on Linux another leaves the process group.
  const TREE = `(trap '' TERM; exec sleep 300) & echo $! >> pids; ${process.platform === 'linux' ? 'setsid' : ''} sleep 300 & echo $! >> pids`;

  test.each(['exit', 'timeout', 'abort', 'our own kill -9'])('on %s', async (ending) => {
    const cwd = tempDir();
    const bystander = spawn('sleep', ['300']);
    onTestFinished(() => void bystander.kill());
    const started = until(() => linesOf(cwd, 'pids').length === 2);
    const controller = new AbortController();

    if (ending === 'exit') await run(TREE, { cwd });
    if (ending === 'timeout') expect((await run(`${TREE}; wait`, { cwd, timeoutMs: 1000 })).timedOut).toBe(true);
    if (ending === 'abort') {
      void started.then(() => controller.abort(new Error('Stop')));
      await expect(run(`${TREE}; wait`, { cwd, signal: controller.signal })).rejects.toThrow('Stop');
    }
    if (ending === 'our own kill -9') {
      const program = `const { ToolingGate } = await import('${ROOT}/dist/index.js');
        (await import('node:child_process')).execSync('git init -q');
        await new ToolingGate({ commands: [{ kind: 'test', command: ${JSON.stringify(`${TREE}; wait`)} }] }).check('.');`;
      const { child } = startNode(['--input-type=module', '-e', program], { cwd });
      await started;
      child.kill('SIGKILL');
    }
    await started;
    await until(() => !linesOf(cwd, 'pids').map(Number).some(isRunning));
    expect(isRunning(bystander.pid)).toBe(true);
  });
});

test('secrets stay out of the environment, and out of the evidence', async () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'provider-value');
  vi.stubEnv('DB_PASSWORD', 'database-value');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await run('echo "$ANTHROPIC_API_KEY|$DB_PASSWORD"')).output).toBe('|\n');
  const redact = redactorAt(tempDir({ '.env': 'PAY_TOKEN="from-the-file"\nDEBUG_KEY=true' }));
  expect(
    redact(`provider-value data\x1b[1mbase-value from-the-file true db://u:pw@localhost ghp_${'a'.repeat(36)}`),
  ).toBe('[redacted] [redacted] [redacted] true db://u:[redacted]@localhost [redacted]');
});

test("a provider's key is known by its shape, and a name with the same prefix is none", () => {
  const lengths = { npm_: 36, 'glpat-': 20, hf_: 34, gsk_: 52, sk_live_: 24, shpat_: 32, lin_api_: 40 };
  const keys = Object.entries(lengths).map(([prefix, length]) => prefix + 'b'.repeat(length));
  const names = 'npm_config_registry_of_the_project_under_a_test hf_hub_download_with_a_cache_of_its_own';
  expect(findSecrets(`${keys.join(', ')} ${names}`)).toEqual(keys);
});
