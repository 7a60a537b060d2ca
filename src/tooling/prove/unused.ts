import { posix } from 'node:path';
import { matcherOf } from '../../core/globs.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding, readFromTree } from '../../git/trees.js';
import { type Code, callOf, findAll, nameOf, walk } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { type ToolingFinding, warningAt } from '../findings.js';
import type { ChangedSource } from '../shortcuts/fresh-code.js';
import { isCode, isTestPath } from '../tampering/paths.js';

const MAX_OF_A_KIND = 20;
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;
/** Files that a framework or a runtime loads by their location or name, without an import. */
const FOUND_BY_PLACE =
  /(?:^|\/)(?:pages|routes|app|api|migrations|plugins|bin)\/|^(?:(?:src|lib)\/)?(?:index|main|cli|server|app)\.\w+$|(?:^|\/)__(?:main|init)__\.py$|\.(?:go|rs)$/;
const WIRE_IT = 'Call it from where users start, or export it.';

/** Finds new code that tests may cover but no user would run. It is static analysis, so it gives only warnings. */
export async function findUnused(snapshot: Snapshot, sources: readonly ChangedSource[]): Promise<ToolingFinding[]> {
  const added = sources.flatMap(({ source, before }) => (before ? [] : source)).slice(0, MAX_OF_A_KIND);
  const importers = new Map(
    await Promise.all(added.map(async (source) => [source, await importersOf(snapshot, source)] as const)),
  );
  const unreached = new Set(added.filter(({ path }) => !FOUND_BY_PLACE.test(path)).map(({ path }) => path));
  const isUser = (path: string) => !isTestPath(path) && !unreached.has(path);
  for (const _round of added) for (const [{ path }, users] of importers) if (users.some(isUser)) unreached.delete(path);

  const findings = added
    .filter((source) => unreached.has(source.path) && importers.get(source)?.some(isTestPath))
    .map((source) =>
      warningAt(
        source,
        0,
        'only-tests-reach',
        `Only tests import the new file ${source.path}, so it is not wired in.`,
        WIRE_IT,
      ),
    );
  for (const [source, users] of importers) findings.push(...(await findUnshipped(snapshot, source, users)));
  const reached = sources.filter(({ source }) => !unreached.has(source.path));
  for (const each of reached.flatMap(newFunctions).slice(0, MAX_OF_A_KIND))
    findings.push(...(await judgeUse(snapshot, each, sources)));
  return findings;
}

function moduleNameOf(path: string): string {
  const { name, dir } = posix.parse(path);
  return (/^(?:index|__init__)$/.test(name) && posix.basename(dir)) || name;
}

/** The code files and manifests that refer to a file. Mentions in documentation do not count. */
async function importersOf({ dir, tree }: Snapshot, { path }: Source): Promise<string[]> {
  const name = moduleNameOf(path);
  const naming = (await filesHolding(dir, tree, name, true)).filter(
    (file) => file !== path && !/\.(?:md|rst|txt)$/.test(file),
  );
  const texts = await readFromTree(dir, tree, [...naming.slice(0, 200), 'package.json']);
  const word = name.replace(/\W/g, '\\$&');
  const imports = SCRIPT.test(path)
    ? new RegExp(`/${word}(?:/index)?(?:\\.\\w+)?['"\`]|\\b${word}\\.\\w*[jt]s`)
    : new RegExp(
        path.endsWith('.py') ? `\\b(?:import|from)\\b.*\\b${word}\\b|[.'"]${word}[.:'"]|^\\s+${word},` : word,
        'm',
      );
  const isAllPublic = SCRIPT.test(path) && /"\.\/[^"]*\*[^"]*"\s*:/.test(texts.get('package.json') ?? '');
  return [
    ...naming.filter((file) => imports.test(texts.get(file) ?? `/${name}'`)),
    ...(isAllPublic ? ['package.json'] : []),
  ];
}

interface NewFunction {
  name: string;
  code: Code;
  body: Code;
  source: Source;
}

/** A file's new functions, except methods and decorated functions, which can be called without being named. */
function newFunctions({ source, before }: ChangedSource): NewFunction[] {
  const functionsIn = ({ root, language, text }: Source) => {
    const found: Omit<NewFunction, 'source'>[] = [];
    walk(root, (code, above) => {
      const own = language.function(code, above.at(-1), text);
      if (own && /^\w+$/.test(own.name) && !code.children.some(({ type }) => type === 'decorator'))
        found.push({ ...own, code });
      return !own && !/^(?:class|object$|method_declaration|impl_item)/.test(code.type);
    });
    return found.filter(({ code }) => code.type !== 'method_declaration');
  };
  const old = new Set(before ? functionsIn(before).map(({ name }) => name) : []);
  return source.path.endsWith('.rs')
    ? []
    : functionsIn(source).flatMap((each) => (old.has(each.name) ? [] : { ...each, source }));
}

async function judgeUse(
  snapshot: Snapshot,
  own: NewFunction,
  sources: readonly ChangedSource[],
): Promise<ToolingFinding[]> {
  const { name, code, body, source } = own;
  const holding = await filesHolding(snapshot.dir, snapshot.tree, name, true);
  const uses: { source: Source; code: Code; isDropped: boolean }[] = [];
  for (const { source: user } of sources)
    walk(user.root, (each, above) => {
      const [parent] = above.slice(-1);
      const isDeclared =
        /^(?:name|left)$/.test(each.field ?? '') && parent && (parent === code || parent.children.includes(code));
      const isCall = callOf(each)?.callee.split('.').at(-1) === name;
      const holder = above.findLast(({ type }) => !/^await/.test(type));
      if (isCall) uses.push({ source: user, code: each, isDropped: user.language.blocks.includes(holder?.type ?? '') });
      const isListing =
        user.language.imports(each) ||
        (user === source &&
          each.end - each.start < 400 &&
          /^(?:export\{|module\.exports=\{?\w*$)/.test(nameOf(each)) &&
          !findAll(each, callOf).length);
      if (each.text === name && !isDeclared && !above.some((up) => callOf(up)?.callee.split('.').at(-1) === name))
        uses.push({ source: user, code: each, isDropped: false });
      return !isListing;
    });

  const [first] = uses;
  const hasEffects =
    findAll(body, (each) => source.language.blocks.includes(each.type) && each.children.some(isEffect)).length > 0;
  const answers = body.children.at(-1)?.type === 'return_statement' || !source.language.blocks.includes(body.type);
  if (first && uses.every(({ isDropped }) => isDropped) && answers && !hasEffects) {
    const message = `${first.source.path} calls the new function ${name}, and drops its result.`;
    return [warningAt(first.source, first.code.start, 'result-dropped', message, 'Use what it gives.')];
  }
  const isNamedElsewhere = holding.some(
    (file) => file !== source.path && !isTestPath(file) && !/change(?:log|s)|todo|tasks|plan|spec/i.test(file),
  );
  if (first || isNamedElsewhere || !holding.some(isTestPath) || (await isPublic(snapshot, own))) return [];
  const message = `Only tests call the new function ${name} of ${source.path}, so it is not wired in.`;
  return [warningAt(source, code.start, 'only-tests-reach', message, WIRE_IT)];
}

const isEffect = (code: Code) =>
  /^(?:call|await\w*|throw_statement|raise_statement)$/.test(code.type) ||
  (/assignment/.test(code.type) && code.children[0]?.type !== 'identifier');

/** Whether the package exposes a function without naming it, as through `export *`. */
async function isPublic(snapshot: Snapshot, { name, source }: NewFunction): Promise<boolean> {
  const { path, text } = source;
  if (path.endsWith('.go'))
    return /^[A-Z]/.test(name) && !/(?:^|\/)internal\//.test(path) && !/^package main/m.test(text);
  if (FOUND_BY_PLACE.test(path)) return true;
  const users = (await importersOf(snapshot, source)).filter((file) => !isTestPath(file));
  const texts = await readFromTree(snapshot.dir, snapshot.tree, users);
  const module = moduleNameOf(path);
  const takesAll = (line: string) =>
    line.includes(module) && /export \*|import \*(?! as)|\.\.\.require|exports = require/.test(line);
  return users.some((file) => !isCode(file) || texts.get(file)?.split('\n').some(takesAll));
}

/** A file that shipped code needs, and that the package's list of files leaves out. */
async function findUnshipped(
  { dir, tree }: Snapshot,
  source: Source,
  users: readonly string[],
): Promise<ToolingFinding[]> {
  const { path } = source;
  const folders = path
    .split('/')
    .map((_, index, parts) => parts.slice(0, index).join('/'))
    .reverse();
  const names = SCRIPT.test(path) ? ['package.json'] : path.endsWith('.py') ? ['pyproject.toml', 'setup.py'] : [];
  const manifests = await readFromTree(
    dir,
    tree,
    folders.flatMap((folder) => names.map((name) => posix.join(folder, name))),
  );
  const home = posix.dirname([...manifests.keys()][0] ?? '');
  for (const [manifest, text] of manifests) {
    const lists = [...text.matchAll(/(?:"files"\s*:|\b(?:packages|py[-_]modules)\s*=)\s*\[([^\]{]*)\]/g)];
    const listed = lists.flatMap(([, list = '']) =>
      Array.from(list.matchAll(/["']([^"'!][^"']*)["']/g), ([, each = '']) => each),
    );
    if (posix.dirname(manifest) !== home || listed.length === 0) continue;
    const globs = listed.flatMap((entry) => {
      const bare = entry.replace(/^\.?\/|\/$/g, '');
      const folder = bare.replaceAll('.', '/');
      return SCRIPT.test(path)
        ? [bare, `${bare}/**`]
        : [`{,src/}${folder}.py`, bare.includes('/') ? `${bare}/**` : `{,src/}${folder}/*.py`];
    });
    const matches = await matcherOf(globs);
    const isShipped = (file: string) => {
      const inside = posix.relative(home, file);
      return matches(inside) || (SCRIPT.test(path) && /"main"\s*:\s*"(?:\.\/)?([^"]*)"/.exec(text)?.[1] === inside);
    };
    const user = users.find((file) => isCode(file) && !isTestPath(file) && isShipped(file));
    if (!user || isShipped(path)) continue;
    const message = `${user} needs the new file ${path}, which ${manifest} leaves out of the package.`;
    return [warningAt(source, 0, 'not-shipped', message, 'Add it to the list of what is shipped.')];
  }
  return [];
}
