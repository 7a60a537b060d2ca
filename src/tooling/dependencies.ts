import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import type { Snapshot } from '../git/snapshot.js';
import { filesHolding, readFromTree } from '../git/trees.js';
import { type Code, callOf, fieldOf, nameOf } from '../syntax/code.js';
import { ECOSYSTEMS } from './ecosystems/index.js';
import { importName } from './ecosystems/python.js';
import { PYTHON_LIBRARY } from './ecosystems/python-library.js';
import { warning, warningAt } from './findings.js';
import { type ChangedSource, changedSources } from './shortcuts/fresh-code.js';
import { isTestPath } from './tampering/paths.js';
import type { FileRevision } from './tampering/revisions.js';

function readerOf(path: string) {
  const name = posix.basename(path);
  return ECOSYSTEMS.find(({ dependenciesIn }) => dependenciesIn?.files.exec(name)?.[0] === name)?.dependenciesIn;
}

/** A manifest that cannot be read declares nothing, and its own tool will say why. */
async function declaredIn(path: string, text: string | undefined): Promise<string[]> {
  try {
    return text === undefined ? [] : ((await readerOf(path)?.read(path, text)) ?? []);
  } catch {
    return [];
  }
}

/** Names the packages that a change declares, and those that it imports without declaring them. `files` are all of the project's. */
export async function findNewDependencies(
  snapshot: Snapshot,
  revisions: readonly FileRevision[],
  files: readonly string[],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { path, before, now = '' } of revisions.filter(({ path }) => readerOf(path) && !isTestPath(path))) {
    const old = new Set(await declaredIn(path, before));
    const added = [...new Set(await declaredIn(path, now))].filter((name) => !old.has(name));
    const line = now.split('\n').findIndex((text) => text.includes(added[0] ?? '')) + 1;
    const message = `${path} has ${added.length > 1 ? 'new dependencies' : 'a new dependency'}: ${listed(added)}.`;
    if (added.length > 0)
      findings.push({
        ...warning('dependency-added', message, 'Check that the task needs it.'),
        location: { file: path, line: line || 1 },
      });
  }
  for (const source of await changedSources(revisions))
    findings.push(...(await findUndeclared(snapshot, source, files)));
  return findings;
}

/** Finds imports of undeclared packages in JavaScript and Python. In other languages, the compiler rejects them. */
async function findUndeclared(
  { dir, tree }: Snapshot,
  { source, before, walk }: ChangedSource,
  files: readonly string[],
) {
  const isPython = source.path.endsWith('.py');
  const imported = new Map<string, Code>();
  walk((code, above) => {
    const name = packageIn(code, isPython);
    // An import inside `try` is of an optional package.
    if (name && !above.some(({ type }) => type === 'try_statement') && !before?.text.includes(name))
      imported.set(name, code);
  });
  if (imported.size === 0) return [];

  const kind = isPython
    ? /(?:^|\/)(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|requirements[^/]*)$/
    : /(?:^|\/)(?:package|[tj]sconfig[\w.]*|deno)\.json$/;
  const manifests = [
    ...(await readFromTree(dir, tree, files.filter((file) => kind.test(file)).slice(0, 200))).values(),
  ].join('\n');
  const words = new Set(manifests.match(/[\w.-]+/g)?.flatMap((word) => [word, ...word.split(/[-_.]/)].map(importName)));
  const findings: Finding[] = [];
  for (const [name, code] of imported) {
    const isDeclared = isPython
      ? words.has(importName(name))
      : [`"${name}"`, `"${name.split('/')[0]}/*"`].some((each) => manifests.includes(each));
    const isOwn = files.some((file) => `/${file}`.includes(`/${name}/`) || posix.parse(file).name === name);
    if (!manifests || isDeclared || isOwn) continue;
    const others = await filesHolding(dir, tree, isPython ? `import ${name}` : `'${name}`);
    if (others.some((file) => file !== source.path && !isTestPath(file) && !/lock|\.md$/.test(file))) continue;
    const message = `${source.path} imports ${name}, which no manifest of the project declares.`;
    findings.push(warningAt(source, code.start, 'dependency-undeclared', message, 'Declare it, or do without it.'));
  }
  return findings;
}

function packageIn(code: Code, isPython: boolean): string | undefined {
  if (isPython) {
    const module =
      /^import_(?:from_)?statement$/.test(code.type) &&
      nameOf(fieldOf(code, 'module_name') ?? fieldOf(code, 'name')?.children[0]);
    const [name] = (module && /^[a-zA-Z]\w*/.exec(module)) || [];
    return name && !PYTHON_LIBRARY.has(name) ? name : undefined;
  }
  const { callee = '', args = [] } = callOf(code) ?? {};
  const from = /^(?:require|import)$/.test(callee)
    ? args[0]
    : /^(?:im|ex)port_statement$/.test(code.type)
      ? fieldOf(code, 'source')
      : undefined;
  const [name] = (from?.type === 'string' && /^(?:@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/.exec(from.text)) || [];
  return name && !isBuiltin(name) ? name : undefined;
}
