import { homedir } from 'node:os';
import { join } from 'node:path';
import { linkInHome } from '../../sandbox/home.js';
import { namedPaths } from '../../sandbox/options.js';
import type { ConfinedResult, Request, Sandbox } from '../../sandbox/sandbox.js';
import { pathsNamedIn } from '../../sandbox/toolchains.js';
import { findProgram } from '../../system/process.js';
import { withAccount } from './accounts.js';
import type { Driver } from './driver.js';
import type { AgentCliOptions } from './options.js';

interface AgentCall {
  driver: Driver;
  options: AgentCliOptions;
  /** The start of its command line. */
  program: string;
  tempDir: string;
  write: boolean;
}

/** Runs an agent in a worktree's sandbox, with its own program, its own login, and the files that the user named for it. */
export function confined(sandbox: Sandbox, { driver, options, program, tempDir, write }: AgentCall) {
  const { args = [], env: given = {}, model } = options;
  const { read: alsoRead = [], write: alsoWrite = [] } = options.sandbox || {};
  return async (request: Request): Promise<ConfinedResult> => {
    const { env } = request;
    await sandbox.addToHome((home) => linkInHome(home, homedir(), namedPaths(options.sandbox)));
    const own = driver.account?.keys(model);
    // Skip variables that name a directory, which could expose the agent's whole state, including other conversations.
    const values = Object.keys(env).filter(
      (name) => (name in given || own?.test(name)) && !/(?:HOME|_DIR|PATH)$/.test(name),
    );
    const first = findProgram(program.split(/\s/)[0] ?? '', '/', env.PATH);
    const named = [program, ...(first ? [first] : []), ...args, ...values.map((name) => env[name] ?? '')];
    return withAccount(sandbox, driver.account, env, (account) =>
      sandbox.run(request, {
        programs: pathsNamedIn(named, homedir()),
        read: [...account.read, ...alsoRead],
        write: [tempDir, ...account.write, ...alsoWrite],
        isReadOnly: !write,
        needsNetwork: true,
        // The worktree's own `target` is for checks. Claude Code would use /tmp whatever TMPDIR says.
        env: { ...account.env, CARGO_TARGET_DIR: join(sandbox.home, 'target'), CLAUDE_CODE_TMPDIR: sandbox.tmp },
      }),
    );
  };
}
