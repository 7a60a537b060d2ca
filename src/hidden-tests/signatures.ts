import { fingerprint } from '../core/hash.js';
import { oneLine } from '../core/text.js';
import type { Snapshot } from '../git/snapshot.js';
import { type Code, fieldOf, nameOf, walk } from '../syntax/code.js';
import type { Source } from '../syntax/source.js';
import { isProductCode } from '../tooling/shortcuts/fresh-code.js';
import { type FileRevision, readRevisions } from '../tooling/tampering/revisions.js';
import { isManifest, parseManifest } from '../tooling/tampering/rule-files.js';

/** What a test would need in order to call a draft, and nothing of how the draft works. */
export interface Exposure {
  /** The names of the draft's new functions. */
  names: string[];
  text: string;
  /** The names that the draft's Go tests newly declare. They are never shown to an agent. */
  takenNames: string[];
}

const MAX_LINES = 200;
const MAX_SIGNATURE = 400;
const SCRIPT = /\.[cm]?[jt]sx?$/;
const TYPE = /^(?:class|struct|enum|impl|type_spec)/;
/** The fields of package.json by which users reach the code. */
const ENTRY_FIELDS = ['main', 'exports', 'bin'];

export async function exposureOf({ dir, base, tree }: Snapshot): Promise<Exposure> {
  const [names, lines, takenNames]: [string[], string[], string[]] = [[], [], []];
  for (const revision of await readRevisions(dir, base, tree)) {
    const { path, status } = revision;
    if (isManifest(path)) lines.push(...entriesIn(revision));
    if (path.endsWith('_test.go'))
      takenNames.push(...declaredIn(revision.now).filter((name) => !declaredIn(revision.before).includes(name)));
    if (status === 'deleted' || !isProductCode(path)) continue;
    const [before = [], now = []] = (await revision.sources()).map((source) => source && signaturesIn(source));
    const fresh = now.filter(({ line }) => !before.some((old) => old.line === line));
    names.push(...fresh.flatMap(({ name }) => (before.some((old) => old.name === name) ? [] : (name ?? []))));
    if (status === 'added' || fresh.length > 0)
      lines.push(`${path}${status === 'added' ? ' (new)' : ''}`, ...fresh.map(({ line }) => `  ${line}`));
  }
  return { names, takenNames, text: lines.slice(0, MAX_LINES).join('\n') };
}

const declaredIn = (text = ''): string[] => text.match(/(?<=^(?:func|type|var|const) )\w+/gm) ?? [];

function signaturesIn(source: Source): { name?: string; line: string }[] {
  const { language, root, text, path } = source;
  const found: { name?: string; line: string }[] = [];
  const shown = (start: number, end: number) =>
    oneLine(text.slice(start, end).replace(/^\s*(?:#|\/\/).*$/gm, '')).slice(0, MAX_SIGNATURE);
  walk(root, (code, above) => {
    if (path.endsWith('.rs') && (language.suite(code) || language.testTitle(code))) return false;
    const isReexport = code.type === 'export_statement' && !fieldOf(code, 'declaration') && !fieldOf(code, 'value');
    if (isReexport || (path.endsWith('__init__.py') && language.imports(code)))
      found.push({ line: shown(code.start, code.end) });
    const own = language.function(code, above.at(-1), text);
    if (!own) return true;
    const head = shown(code.start, own.body.start);
    const owner = above.findLast(({ type }) => TYPE.test(type) && type !== 'class_body');
    const holder = nameOf(fieldOf(owner, 'name') ?? fieldOf(owner, 'type'));
    const lead = SCRIPT.test(path) ? exportOf(above[1] ?? code, holder || own.name, text) : '';
    const line = `${lead}${holder && `${holder}: `}${head.includes(own.name) ? head : `${own.name} = ${head}`}`;
    if (lead !== undefined && !isPrivate(own.name, head, path)) found.push({ name: own.name, line });
    return false;
  });
  return found;
}

/** The prefix that exports a name from a JS or TS file, such as `export default `. Absent if it is not exported. */
function exportOf({ start }: Code, name: string, text: string): string | undefined {
  const lineStart = text.lastIndexOf('\n', start) + 1;
  const [own] = /^(?:export (?:default )?|(?:module\.)?exports\b)/.exec(text.slice(lineStart, lineStart + 20)) ?? [];
  const [listing] = new RegExp(`\\bexports?\\b(?=[^;()]*\\b${name.replace(/\W/g, '\\$&')}\\b)`).exec(text) ?? [];
  return (own ?? listing)?.replace(/^(?:module\.)?exports$/, 'module.exports:').replace(/ ?$/, ' ');
}

function isPrivate(name: string, signature: string, path: string): boolean {
  if (path.endsWith('.go')) return /^[a-z]/.test(name);
  return (
    /^(?:#|_(?!_init__))/.test(name) ||
    /\bprivate\b/.test(signature) ||
    (path.endsWith('.rs') && !/\bpub\b/.test(signature))
  );
}

function entriesIn({ path, before = '', now = '' }: FileRevision): string[] {
  const [old, manifest] = [parseManifest(before), parseManifest(now)];
  return ENTRY_FIELDS.filter(
    (field) => field in manifest && fingerprint(old[field]) !== fingerprint(manifest[field]),
  ).map((field) => `${path} has "${field}": ${JSON.stringify(manifest[field])}`);
}
