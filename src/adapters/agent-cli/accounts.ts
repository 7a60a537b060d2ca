import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readJsonIfPresent } from '../../core/files.js';
import { putLink, putText } from '../../sandbox/home.js';
import type { Access, Sandbox } from '../../sandbox/sandbox.js';

type Environment = Readonly<Record<string, string>>;

/** The user's keys, logins and settings that an agent needs for its provider. Paths are relative to `$HOME`. */
export interface Account {
  /** Matches the environment variables that the agent keeps. */
  keys(model: string | undefined): RegExp;
  /** Login files, which the agent may also write, as it does when it renews a login. */
  logins: readonly string[];
  /** Files that the agent gets copies of, and read-only directories, so it cannot alter the user's own sessions. */
  settings: readonly string[];
  /** The environment variables that relocate these paths, each mapped to the path prefix that it replaces. */
  movedBy: Readonly<Record<string, string>>;
}

const under = (folder: string, names: string) => names.split(' ').map((name) => `${folder}/${name}`);

export const ACCOUNTS = {
  claude: {
    keys: () => /^(?:ANTHROPIC_|CLAUDE_|AWS_BEARER_TOKEN_BEDROCK$)/,
    logins: ['.claude/.credentials.json'],
    settings: [
      '.claude.json',
      'Library/Keychains',
      ...under('.claude', 'settings.json CLAUDE.md agents commands hooks plugins rules skills'),
    ],
    movedBy: { CLAUDE_CONFIG_DIR: '.claude/' },
  },
  codex: {
    keys: () => /^(?:CODEX|OPENAI|AZURE_OPENAI)_/,
    logins: ['.codex/auth.json'],
    settings: under('.codex', 'config.toml AGENTS.md prompts rules'),
    movedBy: { CODEX_HOME: '.codex/' },
  },
  gemini: {
    keys: () => /^(?:GEMINI|GOOGLE)_/,
    logins: under('.gemini', 'oauth_creds.json'),
    settings: under(
      '.gemini',
      'settings.json google_accounts.json installation_id .env GEMINI.md commands extensions policies',
    ),
    movedBy: { GEMINI_CLI_HOME: '' },
  },
  opencode: {
    // A model's name begins with its provider's.
    keys(model) {
      const provider = /^(\w+)\//
        .exec(model ?? '')?.[1]
        ?.toUpperCase()
        .replace('GOOGLE', 'GOOGLE|GEMINI');
      return new RegExp(`^(?:OPENCODE${provider ? `|${provider}` : ''})_`);
    },
    logins: ['.local/share/opencode/auth.json'],
    settings: under(
      '.config/opencode',
      'opencode.json opencode.jsonc config.json AGENTS.md agent agents command commands',
    ),
    movedBy: { XDG_DATA_HOME: '.local/share/', XDG_CONFIG_HOME: '.config/' },
  },
} satisfies Record<string, Account>;

/** The account of a command line's program, if that is an agent that we know or a wrapper that is named after one. */
export function accountFor(line: string): Account | undefined {
  const program = line.split(/\s+/).find((word) => !/^(?:\w+=|-|(?:npx|bunx|exec|env)$)/.test(word)) ?? '';
  const name = /^[a-z]+/.exec(program.replace(/['"]/g, '').split('/').at(-1) ?? '')?.[0];
  return Object.entries(ACCOUNTS).find(([known]) => known === name)?.[1];
}

/** Puts an account's files in a sandbox's home for one call. `work` gets the sandbox access that they need. */
export async function withAccount<T>(
  sandbox: Sandbox,
  account: Account | undefined,
  env: Environment,
  work: (access: Required<Pick<Access, 'read' | 'write' | 'env'>>) => Promise<T>,
): Promise<T> {
  const { logins = [], settings = [], movedBy = {} } = account ?? {};
  function usersOwn(name: string): string {
    const [variable, start = ''] =
      Object.entries(movedBy).find(([key, from]) => env[key] && name.startsWith(from)) ?? [];
    return join((variable && env[variable]) || env.HOME || homedir(), name.slice(start.length));
  }
  const present = (names: readonly string[]) => names.filter((name) => existsSync(usersOwn(name)));
  const folders = present(settings).filter((name) => statSync(usersOwn(name)).isDirectory());
  await sandbox.addToHome(async (home) => {
    // Keep files that are already there, since a concurrent call may be using them.
    for (const name of present([...settings, ...logins]).filter((each) => !existsSync(join(home, each))))
      await (folders.includes(name) || logins.includes(name)
        ? putLink(home, name, usersOwn(name))
        : putText(home, name, readFileSync(usersOwn(name), 'utf8')));
  });
  const unmoved = Object.fromEntries(Object.keys(movedBy).map((key) => [key, undefined]));
  try {
    return await work({ read: folders.map(usersOwn), write: present(logins).map(usersOwn), env: unmoved });
  } finally {
    // Renewal invalidates the old login, and the agent may have replaced our symlink with the new one, so copy it back.
    for (const name of present(logins))
      await sandbox.addToHome(async (home) => {
        const own = join(home, name);
        const renewed =
          lstatSync(own, { throwIfNoEntry: false })?.isFile() && (await readJsonIfPresent(own).catch(() => {}));
        if (!renewed) return;
        await writeFile(usersOwn(name), JSON.stringify(renewed));
        await putLink(home, name, usersOwn(name));
      });
  }
}
