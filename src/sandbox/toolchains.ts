import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';

type Environment = Readonly<Record<string, string | undefined>>;

/** Programs and libraries that installers keep in the home folder. None holds a credential. */
export const TOOLCHAINS = [
  '.asdf .tool-versions .local/share/mise .config/mise .nix-profile .local/bin .local/lib .local/share/pipx',
  '.nvm .volta .fnm .local/share/fnm .nodenv .bun/bin .deno/bin',
  '.pyenv .local/share/uv/python .local/share/uv/tools .local/share/pypoetry/venv',
  '.rustup .cargo/bin sdk go/bin .sdkman .jdks .rbenv .rvm .gem/ruby .local/share/gem/ruby',
  '.cache/ms-playwright .cache/puppeteer .cache/Cypress Library/Caches/ms-playwright',
].flatMap((line) => line.split(' '));

/** Environment variables that locate a toolchain or the certificates that it trusts. */
const LOCATES =
  /^(?:(?:JAVA|RUSTUP|MAVEN|GRADLE|VOLTA|ANDROID|GEM)_HOME|(?:PYENV|RBENV|DOTNET)_ROOT|GOROOT|NVM_DIR|ASDF_DATA_DIR|CONDA_PREFIX|VIRTUAL_ENV|(?:NODE_|LD_LIBRARY_|PLAYWRIGHT_BROWSERS_|PYTHON)PATH|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|\w+_CA_BUNDLE|PIP_CERT|GIT_SSL_CAINFO)$/;
/** Install prefixes that hold other files of the user's besides programs, and so are not made readable whole. */
const SHARED_PREFIXES = ['.local', '.cargo', '.bun', '.deno', '.docker', '.config', 'go'];
const SCRIPT = /\.(?:[cm]?[jt]s|py|sh|rb)$/;

/** The paths of the programs that a command with this environment may start. */
export function toolchainsOf(env: Environment, home: string): string[] {
  const isShared = (folder: string) => SHARED_PREFIXES.some((name) => folder === join(home, name));
  const onPath = (env.PATH ?? '').split(delimiter).flatMap((folder) => {
    const isPrefix = ['bin', 'shims'].includes(basename(folder)) && !isShared(dirname(folder));
    return isPrefix || folder.endsWith('/node_modules/.bin') ? [folder, dirname(folder)] : folder;
  });
  const located = Object.entries(env).flatMap(([name, value = '']) =>
    LOCATES.test(name) ? value.split(delimiter) : [],
  );
  return [
    ...TOOLCHAINS.map((name) => join(home, name)),
    ...[...onPath, ...located].filter((path) => path.startsWith('/')),
    ...packagesAround(process.execPath),
  ];
}

/** The existing absolute paths in the user's command line or settings, plus the files that each script may load. */
export function pathsNamedIn(texts: readonly string[], home: string): string[] {
  const words = texts.flatMap((text) => [
    text,
    ...(text.match(/(?<=')[^']+(?=')|(?<=")[^"]+(?=")|[^\s'"=;|&<>()]+/g) ?? []),
  ]);
  return words
    .map((word) => word.replace(/^~(?=\/)/, home))
    .filter((path) => path.startsWith('/') && existsSync(path))
    .flatMap((path) => {
      const stats = statSync(path);
      return stats.isFile() && (SCRIPT.test(path) || stats.mode & 0o111) ? [path, ...packagesAround(path)] : path;
    });
}

/** A program's own folder, the prefix that it is installed under, and the packages that Node would look in. */
function packagesAround(program: string): string[] {
  const folder = dirname(realpathSync(program));
  const isPrefix = basename(folder) === 'bin' && !SHARED_PREFIXES.includes(basename(dirname(folder)));
  return [folder, ...(isPrefix ? [dirname(folder)] : []), ...packagesAbove(folder)];
}

/** Where Node looks for the packages of a file in a folder. */
export function packagesAbove(folder: string): string[] {
  const here = [join(folder, 'node_modules'), join(folder, 'package.json')];
  return dirname(folder) === folder ? here : [...here, ...packagesAbove(dirname(folder))];
}
