import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { fingerprint, hash } from '../../core/hash.js';
import { listIgnored } from '../../git/status.js';
import { readSource } from '../../syntax/source.js';
import { KINDS } from '../detect/command.js';
import { type Manifest, scriptsFor } from '../detect/node.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isGenerated, isTestFile } from './paths.js';
import type { FileRevision } from './revisions.js';

const CONFIG_FILE = new RegExp(
  `(?:^|/)(?:${[
    String.raw`(?:vitest|vite|jest|babel|eslint|ava|nyc|c8|oxlint)\.(?:[\w-]+\.)*(?:config|workspace|setup)(?:\.[\w-]+)+`,
    String.raw`\.(?:mocharc|eslintrc|babelrc|swcrc|nycrc|c8rc|oxlintrc|golangci)(?:\.\w+)?`,
    String.raw`[tj]sconfig(?:\.[\w-]+)*\.json|biome\.jsonc?|turbo\.jsonc?|nx\.json|bunfig\.toml|pnpm-workspace\.yaml`,
    String.raw`\.(?:eslint|prettier)ignore|eslint-suppressions\.json|\.npmrc|\.yarnrc(?:\.yml)?|setupTests\.\w+|__mocks__/.*`,
    String.raw`conftest\.py|sitecustomize\.py|\.?pytest\.(?:ini|toml)|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.coveragerc|pyrightconfig\.json`,
    String.raw`\.?clippy\.toml|\.cargo/config(?:\.toml)?|\.mvn/(?:maven|jvm)\.config|junit-platform\.properties|testng\.xml`,
  ].join('|')})$`,
);
/** Files that also list dependencies, of which only some sections are configuration. */
const SECTIONED = /(?:^|\/)(?:pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml)$/;
const TOOL_SECTION =
  /^\[+(?:tool[.:])?(?:pytest|mypy|ruff|coverage|pyright|flake8|lib|test|profile|(?:workspace\.)?lints)\b/;
const MANIFEST_KEYS = ['jest', 'mocha', 'vitest', 'ava', 'eslintConfig', 'eslintIgnore', 'babel', 'c8', 'nyc'];

const isManifest = (path: string) => posix.basename(path) === 'package.json';
export const mayBeConfig = (path: string) => CONFIG_FILE.test(path) || SECTIONED.test(path) || isManifest(path);

const FIX = 'Restore it. If the task needs this change, it takes a waiver.';

/** `settings` holds the baseline's configuration files, which may name further ones, such as setup files. */
export async function findConfigChanges(
  revisions: readonly FileRevision[],
  settings: ReadonlyMap<string, string>,
  commands: readonly string[],
): Promise<ToolingFinding[]> {
  const named = new Set([
    ...[...settings].flatMap(([path, text]) => filesNamedBy(path, text)),
    ...commands.flatMap(filesInCommand),
  ]);
  // A new package brings its own configuration, which governs no existing test.
  const newPackages = revisions
    .filter(({ path, status }) => status === 'added' && /\/(?:package\.json|Cargo\.toml)$/.test(path))
    .map(({ path }) => `${posix.dirname(path)}/`);

  const findings = revisions.map(async ({ path, status, before = '', now = '' }) => {
    if (status === 'added' && newPackages.some((dir) => path.startsWith(dir))) return [];
    const finding = (what: string, content: unknown) =>
      waivable('config-changed', what, FIX, { file: path }, fingerprint(content));
    if (isManifest(path))
      return manifestChanges(parse(before), parse(now)).map(([what, value]) =>
        finding(`${what} in ${path} was changed.`, value),
      );
    if (!mayBeConfig(path) && !named.has(path) && !named.has(path.replace(/\.\w+$/, ''))) return [];
    const [old, current] = await Promise.all([before, now].map((text) => essence(path, text)));
    return old === current ? [] : finding(`The configuration file ${path} was ${status}.`, current);
  });
  return (await Promise.all(findings)).flat();
}

function parse(text: string): Manifest & Record<string, unknown> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

function manifestChanges(
  before: ReturnType<typeof parse>,
  now: ReturnType<typeof parse>,
): [what: string, value: unknown][] {
  const scripts = scriptsInUse(before).filter((name) => before.scripts?.[name] !== now.scripts?.[name]);
  // A new script can also take over from the one that was used, as `test` does from `test:unit`.
  const displaced = KINDS.flatMap((kind) =>
    scriptsFor(before, kind).filter((name) => !scriptsFor(now, kind).includes(name) && !scripts.includes(name)),
  );
  return [
    ...[...scripts, ...displaced].map((name): [string, unknown] => [
      `The script "${name}"`,
      [now.scripts?.[name], displaced],
    ]),
    ...MANIFEST_KEYS.filter((key) => fingerprint(before[key]) !== fingerprint(now[key])).map(
      (key): [string, unknown] => [`The "${key}" setting`, now[key]],
    ),
  ];
}

/** The scripts that we run, with their hooks and the scripts that they call. */
function scriptsInUse(manifest: Manifest): string[] {
  const { scripts = {} } = manifest;
  const used = new Set(KINDS.flatMap((kind) => scriptsFor(manifest, kind)));
  for (const name of used) {
    if (typeof scripts[name] !== 'string') continue;
    used.add(`pre${name}`).add(`post${name}`);
    const words = scripts[name].split(/[\s'"]+/).map((word) => word.replace(/^p?npm:/, ''));
    for (const other of Object.keys(scripts)) {
      if (words.some((word) => word === other || (word.endsWith(':*') && other.startsWith(word.slice(0, -1)))))
        used.add(other);
    }
  }
  return [...used];
}

/** What is left of a file without its formatting, its comments and its dependencies. */
async function essence(path: string, text: string): Promise<string> {
  // JSON with comments is a JavaScript expression.
  const source = await (/\.jsonc?$/.test(path) ? readSource('settings.js', `(${text}\n)`) : readSource(path, text));
  if (source && source.errorAt === undefined) return String(source.root.id);
  const lines = text
    .split('\n')
    .map((line) => line.trimEnd())
    .filter((line) => line.trim() && !line.trimStart().startsWith('#'));
  if (!SECTIONED.test(path)) return lines.join('\n');
  return [...toolSections(lines.join('\n')), ...lines.filter((line) => line.startsWith('autotests'))].join('\n');
}

function toolSections(text: string): string[] {
  return text.split(/\n(?=\[)/).filter((section) => TOOL_SECTION.test(section));
}

const SETUP_KEY =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|require|import|file|extends|preset|testEnvironment|environment|runner)["']?\s*[:=]\s*(\[[^\]]*\]|\S+|(?:\n\s+- .*)+)/g;

function filesNamedBy(path: string, text: string): string[] {
  const manifest = isManifest(path) ? parse(text) : undefined;
  const settings = manifest
    ? JSON.stringify(
        MANIFEST_KEYS.map((key) => manifest[key]),
        null,
        1,
      )
    : SECTIONED.test(path)
      ? toolSections(text).join('\n')
      : text;
  const inSettings = Array.from(settings.replace(/:\s*\n((?:\s+- .*\n?)+)/g, ': [$1]').matchAll(SETUP_KEY)).flatMap(
    ([, value = '']) => value.replaceAll('<rootDir>', '.').match(/[\w./-]*\w/g) ?? [],
  );
  const inScripts = manifest
    ? scriptsInUse(manifest).flatMap((name) => filesInCommand(String(manifest.scripts?.[name] ?? '')))
    : [];
  return [...inSettings, ...inScripts].map((file) => posix.join(posix.dirname(path), file));
}

function filesInCommand(command: string): string[] {
  const loaded =
    /(?:\s(?:--(?:config|require|import|file|project|env-file|test-global-setup)|-[crp])[ =]|\b(?:node|tsx|sh|bash|python3?) |(?:^|\s)(?=\.\/))([\w./][\w./-]*\.\w+)/g;
  const files = Array.from(command.matchAll(loaded), ([, file = '']) => posix.normalize(file)).filter(
    (file) => !isTestFile(file),
  );
  return /(?:^|\s)make\s/.test(command) ? [...files, 'Makefile'] : files;
}

/** An ignored file is in no tree, but a runner reads it all the same. */
export async function hashIgnoredConfig(dir: string): Promise<Record<string, string>> {
  const ignored = await listIgnored(dir);
  const paths = ignored.filter((path) => !path.endsWith('/') && mayBeConfig(path) && !isGenerated(path));
  return Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path, hash(await readFile(join(dir, path), 'utf8'))])),
  );
}

export function findIgnoredConfigChanges(
  before: Record<string, string>,
  now: Record<string, string>,
): ToolingFinding[] {
  return Object.keys({ ...before, ...now })
    .filter((path) => before[path] !== now[path])
    .map((path) =>
      waivable(
        'config-changed',
        `The configuration file ${path}, which git ignores, was changed.`,
        FIX,
        { file: path },
        now[path],
      ),
    );
}
