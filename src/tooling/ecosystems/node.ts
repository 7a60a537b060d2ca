import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { invalid, messageOf } from '../../core/errors.js';
import { readJson, readTextIfPresent } from '../../core/files.js';
import { orderByNeeds } from '../../core/graph.js';
import { findProgram, shellQuote } from '../../system/process.js';
import { KINDS, type ToolCommand } from '../detect/command.js';
import { at, type Ecosystem } from './ecosystem.js';
import { reporter } from './reporters.js';

export interface Manifest {
  name?: string;
  packageManager?: string;
  scripts?: Record<string, string>;
  workspaces?: string[] | { packages?: string[] };
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
}

export interface Package {
  /** Relative to the project. */
  dir: string;
  manifest: Manifest;
  /** Set only on the root package. Under Plug'n'Play, a package's programs run only through Yarn. */
  usesPnp?: boolean;
}

const SCRIPTS = {
  build: ['build'],
  typecheck: ['typecheck', 'type-check', 'check-types', 'check:types', 'test:types', 'types', 'tsc'],
  lint: ['lint', 'lint:check'],
  test: ['test', 'test:ci', 'test:run'],
};
/** Matches a script that runs the scripts of a workspace's packages. */
const FANS_OUT = /\b(?:turbo|nx|lerna|workspaces?)\b|\b(?:pnpm|bun|npm)\b.* (?:-r|-F|-ws?|--recursive|--filter)\b/;
/** Keeps task runners from answering out of their caches, and from hiding our variables from the tests. */
export const NO_CACHES = { TURBO_FORCE: 'true', TURBO_ENV_MODE: 'loose', NX_SKIP_NX_CACHE: 'true', NX_DAEMON: 'false' };

export const node: Ecosystem = {
  /** For each kind, the root package's script. If the root has none, the scripts of the workspace's packages. */
  async commands({ root, packages, has }) {
    const [top, ...members] = packages;
    if (!top) return [];
    const { detect } = await import('package-manager-detector/detect');
    const stopDir = (dir: string) => existsSync(join(dir, '.git'));
    const manager =
      (await detect({ cwd: root, stopDir, strategies: ['packageManager-field', 'lockfile'] }))?.name ?? 'npm';

    function commandsOf({ dir, manifest }: Package, kind: ToolCommand['kind']): ToolCommand[] {
      const place = { kind, cwd: dir, package: dir === '.' ? undefined : (manifest.name ?? dir) };
      const names = scriptsFor(manifest, kind);
      if (names.length > 0) return names.map((name) => ({ ...place, command: `${manager} run ${shellQuote(name)}` }));
      if (
        kind === 'test' &&
        manager === 'bun' &&
        dir === '.' &&
        !members.some((each) => scriptsFor(each.manifest, kind).length)
      )
        return [{ ...place, command: 'bun test' }];
      const isUnchecked =
        kind === 'typecheck' && !/\btsc\b/.test(manifest.scripts?.build ?? '') && (dir !== '.' || members.length === 0);
      const hasCompiler = [manifest, top?.manifest ?? {}].some((each) => dependenciesOf(each).includes('typescript'));
      const tsc = top?.usesPnp ? `yarn run ${dependenciesOf(manifest).includes('typescript') ? '' : '-T '}tsc` : 'tsc';
      return isUnchecked && hasCompiler && has(join(dir, 'tsconfig.json'))
        ? [{ ...place, command: `${tsc} --noEmit` }]
        : [];
    }
    return KINDS.flatMap((kind) => {
      const own = commandsOf(top, kind);
      return own.length > 0 ? own : members.flatMap((member) => commandsOf(member, kind));
    });
  },
  ruleFiles: new RegExp(
    [
      String.raw`(?:vitest|vite|jest|babel|eslint|ava|nyc|c8|oxlint|prettier)\.(?:[\w-]+\.)*(?:config|workspace|setup)(?:\.[\w-]+)+`,
      String.raw`\.(?:mocharc|eslintrc|babelrc|swcrc|nycrc|c8rc|oxlintrc|prettierrc|taprc|borp)(?:\.\w+)?`,
      String.raw`[tj]sconfig(?:\.[\w-]+)*\.json|biome\.jsonc?|turbo\.jsonc?|nx\.json|bunfig\.toml`,
      String.raw`\.(?:eslint|prettier)ignore|eslint-suppressions\.json|\.npmrc|\.yarnrc(?:\.yml)?|setupTests\.\w+|__mocks__/.*`,
    ].join('|'),
  ),
  rulesIn: {
    files: /pnpm-workspace\.yaml/,
    async pick(_path, text) {
      const settings = (await import('yaml')).parseDocument(text).toJS();
      return ['packages', 'scriptShell', 'nodeOptions', 'enablePrePostScripts'].map((key) => at(settings, key));
    },
  },
  dependenciesIn: {
    files: /package\.json/,
    read: (_path, text) =>
      Object.entries(JSON.parse(text)).flatMap(([field, names]) =>
        /^(?:d|(?:dev|peer|optional)D)ependencies$/.test(field) ? Object.keys(names ?? {}) : [],
      ),
  },
  async withReports({ command, lines, env, folder, takesFlags }) {
    const preload = `--require ${JSON.stringify(reporter(folder, 'preload.cjs'))}`;
    const [bin, program] = [join(folder, 'bin'), findProgram('node', folder, env.PATH)];
    await mkdir(bin);
    const shim =
      program && nodeShim(program, preload, pathToFileURL(reporter(folder, 'node-test.mjs')).href, lines.join(' '));
    if (shim) await writeFile(join(bin, 'node'), shim, { mode: 0o755 });
    const isBun = takesFlags && /^bun test\b/.test(lines.at(-1) ?? '');
    const junit = `--reporter=junit --reporter-outfile=${shellQuote(join(folder, 'junit.xml'))}`;
    return {
      command: isBun ? `${command}${command.startsWith('npm') ? ' --' : ''} ${junit}` : command,
      env: { PATH: [bin, env.PATH].join(delimiter), NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} ${preload}` },
    };
  },
  missingIn: (output, { root, packages }) =>
    missingPackages(root, packages).filter((name) =>
      [`'${name}'`, `"${name}"`, `'${name}/`].some((quoted) => output.includes(quoted)),
    ),
};

/** The root package, and then the workspace's packages, each after those that it depends on. */
export async function readPackages(root: string, files: readonly string[]): Promise<Package[]> {
  if (!existsSync(join(root, 'package.json'))) return [];
  const manifest = ((await readJson(join(root, 'package.json'))) ?? {}) as Manifest;
  const top: Package = { dir: '.', manifest, usesPnp: existsSync(join(root, '.pnp.cjs')) };
  const isPnpm = /^packages:/m.test((await readTextIfPresent(join(root, 'pnpm-workspace.yaml'))) ?? '');
  if (!isPnpm && !top.manifest.workspaces) return [top];

  const { PnpmTool, YarnTool } = await import('@manypkg/tools');
  // npm and Bun list their packages as Yarn does.
  const { packages } = await (isPnpm ? PnpmTool : YarnTool).getPackages(root).catch((cause) => {
    throw invalid(`The workspace's packages cannot be read: ${messageOf(cause)}`, { cause });
  });
  const listed = new Set(files);
  const members = packages
    .map(({ relativeDir: dir, packageJson }) => ({ dir, manifest: packageJson as Manifest }))
    .filter(({ dir }) => listed.has(`${dir}/package.json`));
  const byDir = new Map(members.map((member) => [member.dir, member]));
  const dirOf = new Map(members.map(({ dir, manifest }) => [manifest.name, dir]));
  const needs = (dir: string) =>
    dependenciesOf(byDir.get(dir)?.manifest ?? {}).flatMap((name) => dirOf.get(name) ?? []);
  return [top, ...orderByNeeds([...byDir.keys()], needs).order.flatMap((dir) => byDir.get(dir) ?? [])];
}

/** Splits a step that tests a whole workspace into one step per package, since it would stop at the first failure. */
export function fannedOut(
  step: ToolCommand,
  whole: ToolCommand,
  packages: readonly Package[],
): ToolCommand[] | undefined {
  const manager = /^(\w+) run /.exec(whole.command)?.[1];
  if (!manager || (whole.cwd ?? '.') !== '.' || !FANS_OUT.test(step.command) || !/\btest\b/.test(step.command))
    return undefined;
  const tested = packages.filter(({ dir, manifest }) => dir !== '.' && manifest.scripts?.test);
  const steps = tested.map(({ dir, manifest }) => ({
    ...step,
    cwd: dir,
    package: manifest.name ?? dir,
    command: `${manager} run test`,
  }));
  return steps.length > 0 ? steps : undefined;
}

export function scriptsFor({ scripts = {} }: Manifest, kind: ToolCommand['kind']): string[] {
  const isReal = (name: string) => typeof scripts[name] === 'string' && !scripts[name].includes('no test specified');
  const main = SCRIPTS[kind].find(isReal);
  if (main || kind !== 'test') return main ? [main] : [];
  return Object.keys(scripts).filter((name) =>
    /^test:(?!.*(?:watch|e2e|cov|debug|ui\b|update|types|browser|dev\b))/.test(name),
  );
}

/** The declared packages that Node would not find. */
export function missingPackages(root: string, packages: readonly Package[]): string[] {
  if (packages[0]?.usesPnp) return [];
  const isInstalled = (dir: string, name: string) =>
    ancestors(join(root, dir)).some((above) => existsSync(join(above, 'node_modules', name)));
  return [
    ...new Set(
      packages.flatMap(({ dir, manifest }) => dependenciesOf(manifest).filter((name) => !isInstalled(dir, name))),
    ),
  ];
}

export function ancestors(dir: string): string[] {
  return dirname(dir) === dir ? [dir] : [dir, ...ancestors(dirname(dir))];
}

function dependenciesOf({ dependencies, devDependencies }: Manifest): string[] {
  return Object.keys({ ...dependencies, ...devDependencies });
}

/**
 * A script that shadows `node` on the PATH. It restores our options when a package script overwrites NODE_OPTIONS, and
 * gives node:test one destination per reporter, as Node requires, whichever reporters that script names.
 */
function nodeShim(node: string, preload: string, ours: string, script: string): string {
  return `#!/bin/sh
ours=${shellQuote(` ${preload}`)}
NODE_OPTIONS=\${NODE_OPTIONS%%"$ours"*}
if [ -n "$COUNTERSIGN_REPORTS" ]; then
  # Yarn puts a node of its own first, so a script's arguments never come through here.
  case "$1" in *yarn*|*corepack*) script=${shellQuote(script)} ;; *) script= ;; esac
  # Node 16 has no reporters, and refuses the flags.
  ${shellQuote(node)} --test-reporter=tap --version >/dev/null 2>&1 || NODE_OPTIONS="$NODE_OPTIONS$ours" exec ${shellQuote(node)} "$@"
  case "$NODE_OPTIONS $* $script" in
    *--test-reporter-destination*) theirs= ;;
    *--test-reporter*) theirs=--test-reporter-destination=stdout ;;
    *) theirs='--test-reporter=spec --test-reporter-destination=stdout' ;;
  esac
  NODE_OPTIONS="$NODE_OPTIONS$ours "${shellQuote(`--test-reporter=${ours}`)}" --test-reporter-destination=stdout $theirs"
fi
export NODE_OPTIONS
exec ${shellQuote(node)} "$@"
`;
}
