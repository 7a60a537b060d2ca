import { existsSync, lstatSync } from 'node:fs';
import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readTextIfPresent } from '../core/files.js';
import { withoutSecretLines } from '../system/secret-files.js';
import { isWithin } from './policy.js';
import { TOOLCHAINS } from './toolchains.js';

type Environment = Readonly<Record<string, string>>;

/** Tools' settings files, which say which registries to use. Each is copied without its credentials. */
const SETTINGS = [
  '.npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml',
  '.config/go/env .cargo/config.toml .cargo/config .m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties',
  '.gradle/init.gradle .bundle/config .gemrc .config/git/ignore',
].flatMap((line) => line.split(' '));

/** Environment variables that would point a tool back to the user's own cache or settings. */
const HOME_PATH_VARIABLES =
  /^(?:XDG_\w+_(?:HOME|DIR)|(?:CARGO|GRADLE_USER|COREPACK|PNPM|HF|COMPOSER|MAVEN_USER)_HOME|\w+_CACHE(?:_DIR|_FOLDER)?|npm_config_(?:userconfig|store_dir|prefix|local_prefix)|BUN_INSTALL|RUSTC_WRAPPER|GOENV|GOBIN|YARN_GLOBAL_FOLDER)$/i;

/** Fills a private home with the user's registry settings, and links to their toolchains and `allowed` paths. */
export async function furnishHome(home: string, users: string, allowed: readonly string[]): Promise<void> {
  for (const name of SETTINGS) {
    const cargo = name.startsWith('.cargo/') && process.env.CARGO_HOME;
    const text = await readTextIfPresent(cargo ? join(cargo, name.slice('.cargo/'.length)) : join(users, name));
    if (text) await putText(home, name, withoutSecretLines(text).replace(/<localRepository>.*<\/localRepository>/, ''));
  }
  // Tests that commit need git's [user] section. The other sections may name keys and files that are hidden.
  const identity = /^\[user\][^[]*/m.exec((await readTextIfPresent(join(users, '.gitconfig'))) ?? '')?.[0];
  if (identity) await putText(home, '.gitconfig', identity);
  await linkInHome(home, users, [...TOOLCHAINS.map((name) => join(users, name)), ...allowed]);
}

/** Symlinks each path that is in the user's home (`users`) at the same relative place in the private home. */
export async function linkInHome(home: string, users: string, paths: readonly string[]): Promise<void> {
  const linked = paths.flatMap((path) => (isWithin(path, users) && path !== users ? path.slice(users.length + 1) : []));
  for (const name of linked)
    if (!linked.some((other) => other !== name && isWithin(name, other))) await putLink(home, name, join(users, name));
}

/** Clears a path for a new file. A symlink along the path is removed, since it could lead out of the sandbox. */
async function cleared(home: string, name: string): Promise<string> {
  let path = home;
  for (const part of name.split('/')) {
    path = join(path, part);
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === false) await rm(path);
  }
  await rm(path, { recursive: true, force: true });
  await mkdir(dirname(path), { recursive: true });
  return path;
}

export async function putText(home: string, name: string, text: string): Promise<void> {
  await writeFile(await cleared(home, name), text, { mode: 0o600 });
}

export async function putLink(home: string, name: string, target: string): Promise<void> {
  if (existsSync(target)) await symlink(target, await cleared(home, name));
}

/**
 * The user's files that a command failed to find in its private home. A folder that exists in both homes is a tool's
 * cache, and is ignored.
 */
export function missedInHome(output: string, home: string, users: string): string[] {
  const lines = output.split('\n').filter((line) => /ENOENT|no such file|FileNotFound|NoSuchFile/i.test(line));
  const names = lines.flatMap((line) => /^[^\s'"`:,;()]+/.exec(line.split(`${home}/`)[1] ?? '')?.[0] ?? []);
  const isMissed = (name: string) => existsSync(join(users, name)) && !existsSync(join(home, name.split('/')[0] ?? ''));
  return [...new Set(names)].filter(isMissed).map((name) => join(users, name));
}

/** The user's caches that a tool can take downloads from without writing to them. */
export function readOnlyCaches(env: Environment, users: string) {
  const existing = (path: string) => (existsSync(path) ? path : undefined);
  return {
    go: existing(
      join(env.GOMODCACHE ?? join(env.GOPATH?.split(':')[0] ?? join(users, 'go'), 'pkg/mod'), 'cache/download'),
    ),
    maven: existing(join(users, '.m2/repository')),
    yarn: existing(
      join(
        env.YARN_GLOBAL_FOLDER ?? join(env.XDG_DATA_HOME ?? users, env.XDG_DATA_HOME ? 'yarn' : '.yarn', 'berry'),
        'cache',
      ),
    ),
  };
}

/** An environment in which every tool keeps its caches and its temporary files in the sandbox's own folders. */
export async function movedHome(
  env: Environment,
  users: string,
  home: string,
  tmp: string,
): Promise<Record<string, string>> {
  const { go, maven } = readOnlyCaches(env, users);
  const goSettings = (await readTextIfPresent(join(users, '.config/go/env'))) ?? '';
  const goSetting = (name: string) =>
    env[name] ?? new RegExp(`^${name}=(.*)$`, 'm').exec(withoutSecretLines(goSettings))?.[1];
  const words = (...all: (string | undefined)[]) => all.filter(Boolean).join(' ');
  return {
    ...Object.fromEntries(
      Object.entries(env).filter(([name]) => !HOME_PATH_VARIABLES.test(name) || /^(?:NX|TURBO)_/.test(name)),
    ),
    HOME: home,
    // Without XDG_RUNTIME_DIR, pnpm 12 keeps its locks in /tmp.
    ...Object.fromEntries(['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR'].map((name) => [name, tmp])),
    // Without XDG_CACHE_HOME, Yarn 1 puts root's cache in /usr/local.
    XDG_CACHE_HOME: join(home, '.cache'),
    GOPATH: join(home, 'go'),
    GOMODCACHE: join(home, 'go/pkg/mod'),
    GOCACHE: join(home, '.cache/go-build'),
    // By default Go makes its modules read-only, and a user other than root could then not delete them.
    GOFLAGS: words(goSetting('GOFLAGS'), '-modcacherw'),
    ...(go && { GOPROXY: `file://${go},${goSetting('GOPROXY') ?? 'https://proxy.golang.org,direct'}` }),
    // Java reads neither HOME nor TMPDIR.
    JAVA_TOOL_OPTIONS: words(
      env.JAVA_TOOL_OPTIONS,
      `"-Duser.home=${home}" "-Djava.io.tmpdir=${tmp}"`,
      maven && `"-Dmaven.repo.local.tail=${maven}"`,
    ),
  };
}
