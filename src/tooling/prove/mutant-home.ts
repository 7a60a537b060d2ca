import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

/**
 * Variables that give a mutant its own home folder even outside a sandbox, since it may write anywhere. Toolchains keep
 * their caches in the real home.
 */
export async function variablesForHome(home: string): Promise<Record<string, string>> {
  await mkdir(home, { recursive: true });
  const { env } = process;
  const cache =
    process.platform === 'darwin'
      ? join(homedir(), 'Library/Caches')
      : (env.XDG_CACHE_HOME ?? join(homedir(), '.cache'));
  const inHome = {
    CARGO_HOME: '.cargo',
    RUSTUP_HOME: '.rustup',
    GOPATH: 'go',
    GRADLE_USER_HOME: '.gradle',
    PYENV_ROOT: '.pyenv',
    PYTHONUSERBASE: '.local',
    ASDF_DATA_DIR: '.asdf',
    VOLTA_HOME: '.volta',
    npm_config_userconfig: '.npmrc',
  };
  const inCache = { GOCACHE: 'go-build', COREPACK_HOME: 'node/corepack', UV_CACHE_DIR: 'uv' };
  const kept = (folders: Record<string, string>, from: string) =>
    Object.entries(folders).map(([name, path]) => [name, env[name] ?? join(from, path)]);
  const own = ['HOME', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME'].map((name) => [
    name,
    home,
  ]);
  return Object.fromEntries([...own, ...kept(inHome, homedir()), ...kept(inCache, cache)]);
}
