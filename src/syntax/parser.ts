import type { Parser, TreeCursor } from 'web-tree-sitter';
import { unpack } from '../core/embedded.js';
import { lazily } from '../core/lazily.js';
import { type Code, makeCode } from './code.js';
import type { Language } from './language.js';

export interface Parsed {
  root: Code;
  comments: Code[];
  /** The offset of the first syntax error. If there is one, the tree is only a guess. */
  errorAt: number | undefined;
}

/** A deeper syntax tree is not hand-written code, and would overflow the stack. */
const MAX_DEPTH = 400;
const PUNCTUATION = new Set([',', ';', ':', '(', ')', '[', ']', '{', '}', '\n', '${', '`']);

const loadRuntime = lazily(async () => {
  const [{ Parser, Language }, { default: wasm }] = await Promise.all([
    import('web-tree-sitter'),
    import('embedded:wasm'),
  ]);
  // Without `locateFile`, tree-sitter computes the file's URL despite having the bytes, which fails in CommonJS.
  await Parser.init({ wasmBinary: unpack(wasm, 'web-tree-sitter.wasm'), locateFile: (name: string) => name });
  return { Parser, Language, wasm };
});
const parsers = new Map<string, Promise<Parser>>();

async function createParser(grammar: string): Promise<Parser> {
  const { Parser, Language, wasm } = await loadRuntime();
  return new Parser().setLanguage(await Language.load(unpack(wasm, `tree-sitter-${grammar}.wasm`)));
}

export async function parse(text: string, grammar: string, language: Language): Promise<Parsed> {
  if (!parsers.has(grammar)) parsers.set(grammar, createParser(grammar));
  const tree = (await (parsers.get(grammar) as Promise<Parser>)).parse(text);
  if (!tree) throw new Error(`The ${grammar} parser gave no tree.`);
  const cursor = tree.walk();
  const comments: Code[] = [];
  let errorAt: number | undefined;
  const hasError = tree.rootNode.hasError;

  function read(depth: number): Code | undefined {
    const { nodeType: type, startIndex: start, endIndex: end } = cursor;
    if (depth > MAX_DEPTH || (hasError && (type === 'ERROR' || cursor.nodeIsMissing))) errorAt ??= start;
    if (type.endsWith('comment'))
      return void comments.push(makeCode({ type, text: text.slice(start, end), start, end }));
    if (PUNCTUATION.has(type)) return { type, text: type, children: [], id: 0, start, end };
    const field = cursor.currentFieldName ?? undefined;
    const literal = Object.hasOwn(language.literals, type) ? language.literals[type] : undefined;
    if (literal)
      return makeCode({ type: literal, field, text: spellingOf(literal, text.slice(start, end)), start, end });
    const children = depth > MAX_DEPTH ? undefined : readChildren(cursor, () => read(depth + 1));
    const raw = {
      type,
      field,
      text: children ? '' : text.slice(start, end),
      children: children ?? [],
      id: 0,
      start,
      end,
    };
    const code = language.normalise(raw);
    return code && makeCode({ ...code, field: field ?? code.field, children: withoutPunctuation(code.children) });
  }
  try {
    const root = read(0) ?? makeCode({ type: 'program', start: 0, end: 0 });
    return { root, comments, errorAt: errorAt ?? (hasError ? 0 : undefined) };
  } finally {
    cursor.delete();
    tree.delete();
  }
}

function readChildren(cursor: TreeCursor, read: () => Code | undefined): Code[] | undefined {
  if (!cursor.gotoFirstChild()) return undefined;
  const children: Code[] = [];
  do {
    const child = read();
    if (child) children.push(child);
  } while (cursor.gotoNextSibling());
  cursor.gotoParent();
  return children;
}

export function withoutPunctuation(children: readonly Code[]): Code[] {
  return children.filter(({ type }) => !PUNCTUATION.has(type));
}

/** A literal's canonical text, since a formatter may swap quotes, reindent an inline snapshot or respell a number. */
function spellingOf(kind: string, source: string): string {
  if (kind === 'number')
    return /^\d{16}/.test(source)
      ? source
      : String(Number(source.replaceAll('_', '')) || source.replace(/^0\.0*$/, '0'));
  if (kind !== 'string') return source;
  const [opening = '', hashes = '', quote = ''] = /^[a-zA-Z]*(#*)("""|'''|.)/s.exec(source) ?? [];
  return source
    .slice(opening.length, -(quote.length + hashes.length))
    .replace(/\\(['"`])/g, '$1')
    .replace(/\r?\n[ \t]*/g, '\n');
}
