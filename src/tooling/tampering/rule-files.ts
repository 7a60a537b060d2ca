import { posix } from 'node:path';
import picomatch from 'picomatch';
import { parseJson } from '../../core/json.js';
import { KINDS, type ToolCommand } from '../detect/command.js';
import { captured } from '../ecosystems/ecosystem.js';
import { ECOSYSTEMS } from '../ecosystems/index.js';
import { type Manifest, scriptsFor } from '../ecosystems/node.js';
import { isTestFile, isTestPath } from './paths.js';

const named = (...patterns: (RegExp | undefined)[]) =>
  new RegExp(`(?:^|/)(?:${patterns.flatMap((each) => each?.source ?? []).join('|')})$`);
/** Countersign's own configuration file, which says how the change itself is judged. */
export const OUR_SETTINGS = /(?:^|\/)countersign\.config\.\w+$/;
const CONFIG_FILE = named(...ECOSYSTEMS.map(({ ruleFiles }) => ruleFiles));
/** Files that also list dependencies, of which only some parts are configuration. */
const MIXED = ECOSYSTEMS.flatMap(({ rulesIn }) => (rulesIn ? { ...rulesIn, files: named(rulesIn.files) } : []));
export const mixedFor = (path: string) => MIXED.find(({ files }) => files.test(path));
export const MANIFEST_KEYS = ['jest', 'mocha', 'vitest', 'ava', 'eslintConfig', 'eslintIgnore', 'babel', 'c8', 'nyc'];

export const isManifest = (path: string) => posix.basename(path) === 'package.json';
export const mayBeConfig = (path: string) =>
  CONFIG_FILE.test(path) || OUR_SETTINGS.test(path) || mixedFor(path) !== undefined || isManifest(path);

const MAX_DEPTH = 4;

/**
 * Finds the files that configure the commands: those that the commands and the configuration name, and those that these
 * include in turn. A name may lack its extension. `read` gives the base's text. A shell script that contains one of the
 * test `titles` is a test script instead, and the non-test files that it loads are product code.
 */
export async function findRuleFiles(
  starts: readonly string[],
  commands: readonly ToolCommand[],
  read: (paths: string[]) => Promise<Map<string, string>>,
  files: readonly string[],
  titles: readonly string[],
): Promise<{ rules: Set<string>; testScripts: string[] }> {
  const testScripts: string[] = [];
  const rules = new Set(
    commands.flatMap(({ command, cwd = '.' }) => filesInCommand(command).map((file) => posix.join(cwd, file))),
  );
  const seen = new Set<string>();
  for (let next = [...starts, ...rules], depth = 0; next.length > 0 && depth < MAX_DEPTH; depth++) {
    for (const path of next) seen.add(path);
    for (const [path, text] of await read(next)) {
      const holdsTests = /\.(?:ba)?sh$/.test(path) && titles.some((title) => title.length > 3 && text.includes(title));
      if (holdsTests) testScripts.push(path);
      for (const file of await filesNamedBy(path, text, files)) if (!holdsTests || isTestPath(file)) rules.add(file);
    }
    next = files.filter((file) => !seen.has(file) && isAmong(rules, file));
  }
  for (const path of testScripts) rules.delete(path);
  return { rules, testScripts };
}

export const isAmong = (names: ReadonlySet<string>, path: string) =>
  names.has(path) || names.has(path.replace(/\.\w+$/, ''));

export function parseManifest(text: string): Manifest & Record<string, unknown> {
  return (parseJson(text) ?? {}) as Manifest & Record<string, unknown>;
}

/** The scripts that we run, with their hooks and the scripts that they call. */
export function scriptsInUse(manifest: Manifest): string[] {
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

const SETUP_KEY =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|require|import|file|extends|preset|testEnvironment|environment|runner)["']?\s*[:=]\s*(\[[^\]]*\]|\S+|(?:\n\s+- .*)+)/g;

/** What a makefile includes, what a shell script reads in or starts, and what a configuration in code imports. */
function filesIncludedBy(path: string, text: string, files: readonly string[]): string[] {
  const beside = (file: string) => posix.join(posix.dirname(path), file);
  if (/\.[cm]?[jt]s$/.test(path))
    // A configuration may import the product, whose changes are the work itself.
    return mayBeConfig(path)
      ? captured(text, /(?:from|import|require)[ (]*['"](\.[^'"]+)['"]/g)
          .map(beside)
          .filter((file) => !/(?:^|\/)(?:src|lib)(?:\/|$)/.test(file))
      : [];
  if (!/(?:^|\/)(?:[Mm]akefile|GNUmakefile|justfile|[^./]+)$|\.(?:mk|make|sh|bash)$/.test(path)) return [];
  const words = captured(text, /^[ \t]*(?:[-s]?include|source|import|\.)[ \t]+(.+)/gm).flatMap((line) =>
    line.replace(/\$\((?:dirname|CURDIR)[^)]*\)\/|\$\{?\w+\}?\/|\$\(wildcard|["')]/g, '').split(/\s+/),
  );
  const wanted = [...words, ...filesInCommand(text).filter((file) => /\.(?:ba)?sh$/.test(file))]
    .filter(Boolean)
    .flatMap((word) => [posix.normalize(word), beside(word)]);
  const found = wanted.flatMap((word) =>
    word.includes('*') ? files.filter((file) => picomatch.isMatch(file, word)) : word,
  );
  // A file outside the tests that a test script starts is product code, not configuration.
  return isTestPath(path) ? found.filter(isTestPath) : found;
}

async function filesNamedBy(path: string, text: string, files: readonly string[]): Promise<string[]> {
  const mixed = mixedFor(path);
  if (!mayBeConfig(path)) return filesIncludedBy(path, text, files);
  const manifest = isManifest(path) ? parseManifest(text) : undefined;
  const settings = manifest
    ? JSON.stringify(
        MANIFEST_KEYS.map((key) => manifest[key]),
        null,
        1,
      )
    : mixed
      ? (JSON.stringify(await mixed.pick(path, text), null, 1) ?? '')
      : text;
  const inSettings = Array.from(settings.replace(/:\s*\n((?:\s+- .*\n?)+)/g, ': [$1]').matchAll(SETUP_KEY)).flatMap(
    ([, value = '']) => value.replaceAll('<rootDir>', '.').match(/[\w./-]*\w/g) ?? [],
  );
  const inScripts = manifest
    ? scriptsInUse(manifest).flatMap((name) => filesInCommand(String(manifest.scripts?.[name] ?? '')))
    : [];
  return [
    ...[...inSettings, ...inScripts].map((file) => posix.join(posix.dirname(path), file)),
    ...filesIncludedBy(path, text, files),
  ];
}

const TASK_FILES = {
  make: ['Makefile', 'GNUmakefile', 'makefile'],
  just: ['justfile'],
  task: ['Taskfile.yml'],
  rake: ['Rakefile'],
  nox: ['noxfile.py'],
};

function filesInCommand(command: string): string[] {
  const loaded =
    /(?:\s(?:--(?:config|require|import|file|project|env-file|test-global-setup)|-[crp])[ =]|\b(?:node|tsx|sh|bash|python3?) |(?:^|\s)(?=\.\/))([\w./][\w./-]*\.\w+)/g;
  const files = Array.from(command.matchAll(loaded), ([, file = '']) => posix.normalize(file)).filter(
    (file) => !isTestFile(file),
  );
  const script = /^(?:(?:ba)?sh )?(\.{0,2}[\w./-]*\/[\w-]+)(?:\s|$)/.exec(command)?.[1];
  const tasks = Object.entries(TASK_FILES).flatMap(([program, names]) =>
    new RegExp(`(?:^|\\s)${program}(?:\\s|$)`).test(command) ? names : [],
  );
  const folder = /\bmake .*?-C ?(\S+)/.exec(command)?.[1] ?? '.';
  return [
    ...files,
    ...(script ? [posix.normalize(script)] : []),
    ...captured(command, /\bmake .*?-f ?(\S+)/g),
    ...tasks.map((name) => posix.join(folder, name)),
  ];
}
