import { type Shape, shapeOf } from './shape.js';
import { after, type Language, type Token, tokenize } from './tokens.js';

export interface Piece {
  line: number;
  shape: Shape;
}

/** A test file, taken apart. */
export interface TestSource {
  /** `group` is the class around a method. */
  tests: (Piece & { title: string; group: string })[];
  /** What the tests share: helpers, hooks, constants and mocks. */
  shared: (Piece & { words: string[] })[];
  /** Where each imported name comes from. */
  imports: Map<string, string>;
}

const CONTINUES_LINE = /^(?:[.,=?:&|+*/<-]|=>)$/;
const CONTINUES_STATEMENT = /^(?:[.?:&|+*=)\]}{]|else|catch|finally)$/;
/**
 * Modifiers that are left out of a test's shape, since a test report shows skips. `failing` stays in the shape, since a
 * report may not show it.
 */
const REPORTED = /^(?:skip|only|todo|concurrent|sequential)$/;

export function readTestSource(text: string, language: Language): TestSource {
  const { tokens } = tokenize(text, language);
  const textAt = (index: number) => tokens[index]?.text ?? '';
  const source: TestSource = { tests: [], shared: [], imports: new Map() };
  const found = findTests(tokens, language);
  const classes = tokens.flatMap(({ text }, index) => (text === 'class' ? index : []));
  const ranges = new Map(found.map(({ from, to }) => [from, to]));
  for (const { title, from, body, to } of found) {
    const group = tokens[from]?.indent ? (classes.findLast((index) => index < from) ?? '') : '';
    source.tests.push({
      title,
      group: String(group),
      line: tokens[from]?.line ?? 1,
      shape: shapeOf(tokens, body, to, language, ranges),
    });
  }

  /** Reads the statements of a block, and goes into those that only group tests. */
  function readBlock(from: number, to: number, depth: number): void {
    for (let start = from, end = start; start < to; start = end) {
      end = ranges.get(start) ?? Math.min(endOfStatement(tokens, start, language), to);
      if (ranges.has(start) || textAt(start) === ';') continue;
      const words = tokens.slice(start, end).map((token) => token.text);
      const inner = depth < 64 ? bodyOfGroup(tokens, start, end, language) : undefined;
      if (inner) readBlock(...inner, depth + 1);
      else if (!readImport(words, source.imports)) {
        source.shared.push({
          words,
          line: tokens[start]?.line ?? 1,
          shape: shapeOf(tokens, start, end, language, ranges),
        });
      }
    }
  }
  readBlock(0, tokens.length, 0);
  return source;
}

function findTests(tokens: readonly Token[], language: Language) {
  const textAt = (index: number) => tokens[index]?.text ?? '';
  const found: { title: string; from: number; body: number; to: number }[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const text = textAt(index);
    const isSubtest = textAt(index - 1) === '.' && textAt(index - 2) === 't';
    if (
      language === 'js'
        ? /^(?:[xf]?it|x?test|specify)$/.test(text) && (isSubtest || textAt(index - 1) !== '.')
        : text === 'Run' && isSubtest
    ) {
      let body = index + 1;
      while (textAt(body) === '.' && REPORTED.test(textAt(body + 1))) body += 2;
      let call = body;
      while (textAt(call) === '.') call += 2;
      // In `test.each(table)(title, …)`, the first brackets are not the test's.
      if (textAt(after(tokens, call)) === '(' && tokens[after(tokens, call)]?.indent === undefined)
        call = after(tokens, call);
      const hasTitle = textAt(call + 1).startsWith('"');
      if (textAt(call) !== '(' || (!hasTitle && language === 'go')) continue;
      const from = index - (isSubtest ? 2 : 0);
      const title = hasTitle ? textAt(call + 1).slice(1) : textAt(call + 1);
      found.push({ title, from: from - Number(textAt(from - 1) === 'await'), body, to: after(tokens, call) });
    } else if (
      tokens[index]?.indent !== undefined &&
      language !== 'js' &&
      index >= (found.findLast(({ body, from }) => body === from)?.to ?? 0)
    ) {
      const name = nameOfTest(tokens, index, language);
      if (name) found.push({ title: name, from: index, body: index, to: endOfStatement(tokens, index, language) });
    }
  }
  return found;
}

/** The name of the test function that starts at `start`, with its decorators or attributes. */
function nameOfTest(tokens: readonly Token[], start: number, language: Language): string | undefined {
  const textAt = (index: number) => tokens[index]?.text ?? '';
  const index = afterDecorators(tokens, start);
  const keyword = index + Number(textAt(index) === 'async');
  const name = textAt(keyword + 1);
  if (language === 'python') return textAt(keyword) === 'def' && name.startsWith('test') ? name : undefined;
  if (language === 'go')
    return textAt(keyword) === 'func' && /^(?:Test(?!Main$)|Example|Fuzz)/.test(name) ? name : undefined;
  const isMarked = tokens
    .slice(start, index)
    .some(({ text }, at) => /^(?:rs)?test$/.test(text) && textAt(start + at - 1) !== '(');
  return textAt(keyword) === 'fn' && isMarked ? name : undefined;
}

function afterDecorators(tokens: readonly Token[], start: number): number {
  let index = start;
  for (;;) {
    if (tokens[index]?.text === '#' && tokens[index + 1]?.text === '[') index = after(tokens, index + 1);
    else if (tokens[index]?.text === '@') {
      do index = after(tokens, index);
      while (index < tokens.length && tokens[index]?.indent === undefined);
    } else return index;
  }
}

function endOfStatement(tokens: readonly Token[], start: number, language: Language): number {
  const indent = tokens[start]?.indent ?? 0;
  let index = after(tokens, afterDecorators(tokens, start));
  for (; index < tokens.length; index = after(tokens, index)) {
    const token = tokens[index];
    const previous = tokens[index - 1]?.text ?? '';
    if (previous === ';' || /^[)\]}]$/.test(token?.text ?? '')) break;
    if (token?.indent === undefined) continue;
    if (
      language === 'python'
        ? token.indent <= indent
        : !CONTINUES_LINE.test(previous) && !CONTINUES_STATEMENT.test(token.text)
    )
      break;
  }
  return Math.min(index, tokens.length);
}

/** The inside of a `describe`, a test class or a test module. */
function bodyOfGroup(
  tokens: readonly Token[],
  start: number,
  end: number,
  language: Language,
): [from: number, to: number] | undefined {
  const head = afterDecorators(tokens, start);
  const keyword = tokens[head]?.text ?? '';
  if (language === 'python') {
    if (keyword !== 'class' || !/^Test|Tests?$|TestCase$/.test(tokens[head + 1]?.text ?? '')) return undefined;
    let body = head + 1;
    while (body < end && tokens[body]?.indent === undefined) body = after(tokens, body);
    return [body, end];
  }
  if (!(language === 'rust' ? keyword === 'mod' : /^(?:[xf]?describe|suite|context)$/.test(keyword))) return undefined;
  const close = tokens.slice(start, end).findLastIndex(({ text }) => text === '}') + start;
  const open = tokens.slice(start, end).findIndex(({ span }, index) => span && start + index + span === close) + start;
  return open >= start ? [open + 1, close] : undefined;
}

/** Says whether the statement only imports, and notes the names that it binds. */
function readImport(words: readonly string[], imports: Map<string, string>): boolean {
  const [first = ''] = words;
  const loads = words.findIndex((word, index) => /^(?:require|import)$/.test(word) && words[index + 1] === '(');
  const isRequire = /^(?:const|let|var)$/.test(first) && /^(?:=|await)$/.test(words[loads - 1] ?? '');
  if (!isRequire && !/^(?:import|from|use|package)$/.test(first)) return false;
  const split = first === 'from' ? words.indexOf('import') : words.findIndex((word) => word.startsWith('"'));
  const from = first === 'from' ? words.slice(1, split).join('') : (words[split]?.slice(1) ?? '');
  const names = first === 'from' ? words.slice(split + 1) : words.slice(1, split < 0 ? undefined : split);
  for (const [index, name] of names.entries()) {
    const isBound =
      /^[\p{L}_$]/u.test(name) &&
      !/^(?:as|type|from|require|import|await)$/.test(name) &&
      !/^(?:as|:)$/.test(names[index + 1] ?? '');
    const original = names[index - 1] === 'as' && names[index - 2] !== '*' ? `#${names[index - 2]}` : '';
    if (isBound) imports.set(name, from + original);
  }
  return true;
}
