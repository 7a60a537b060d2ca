import type { Root } from 'mdast';
import remarkFrontmatter from 'remark-frontmatter';
import remarkGfm from 'remark-gfm';
import remarkParse from 'remark-parse';
import { unified } from 'unified';
import { type Cut, cutTree, endOf } from './cut.js';
import { countLines, graft, placement } from './graft.js';
import { definedLabels, definitionsFor, guessLabels } from './labels.js';
import { checkNestingQuickly, findTooDeep, tooDeep } from './limits.js';

const processor = unified().use(remarkParse).use(remarkGfm).use(remarkFrontmatter).freeze();

const PIECE_LENGTH = 4096;

/**
 * Parses markdown with LF line ends in linear time. The parser is quadratic on long lists, tables and paragraphs, so
 * it is given a piece at a time. The tree is that of a whole parse, except that markup which spans a cut in a paragraph,
 * heading or table row longer than a piece stays text.
 */
export function parseMarkdown(text: string, name: string, pieceLength = PIECE_LENGTH): Root {
  checkNestingQuickly(text, name);
  const guessed = guessLabels(text);
  const tree = parseInPieces(text, name, pieceLength, guessed);
  if (text.length <= pieceLength) return tree;
  const defined = new Set(definedLabels(tree));
  const guessedRight = defined.size === guessed.size && [...defined].every((label) => guessed.has(label));
  return guessedRight ? tree : parseInPieces(text, name, pieceLength, defined);
}

function parseInPieces(text: string, name: string, pieceLength: number, labels: Set<string>): Root {
  if (text.length <= pieceLength) return parsePiece(text, name, 0);
  const frontMatter = /^---[ \t]*\n[\s\S]*?^---[ \t]*$/m.exec(text);
  let length = pieceLength + (frontMatter?.index === 0 ? frontMatter[0].length : 0);
  let root: Root = { type: 'root', children: [] };
  let cut: Cut = { offset: 0, stubs: '' };
  let line = 1;

  for (;;) {
    const end = endOfPiece(text, cut.offset, length, pieceLength);
    const body = text.slice(cut.offset, end);
    // The leading line break keeps a rule from being read as front matter.
    const prefix = cut.offset === 0 ? '' : `\n${definitionsFor(body, labels)}${cut.stubs}`;
    const piece =
      cut.offset === 0
        ? parseFirstPiece(body, name, labels)
        : parsePiece(prefix + body, name, line - countLines(prefix) - 1);
    const undo = cut.offset === 0 ? undefined : graft(root, piece, placement(text, prefix, cut.offset, line));
    if (cut.offset === 0) root = piece;
    if (end === text.length) return root;

    const next = cutTree(root, text, cut.offset, end, name);
    if (next) {
      line += countLines(text.slice(cut.offset, next.offset));
      cut = next;
      length = pieceLength;
    } else {
      // One block, such as a code fence, fills the piece. Such blocks are cheap to parse, so retry with a longer piece.
      undo?.();
      length *= 4;
    }
  }
}

/** Front matter must come first, so the first piece gets its stub definitions after it. Grafting removes them. */
function parseFirstPiece(body: string, name: string, labels: Set<string>): Root {
  const definitions = definitionsFor(body, labels);
  const root = parsePiece(body, name, 0);
  if (!definitions) return root;
  const [first] = root.children;
  const offset = first?.type === 'yaml' ? Math.min(endOf(first) + 1, body.length) : 0;
  root.children = first?.type === 'yaml' ? [first] : [];
  const prefix = `\n${definitions}`;
  const line = countLines(body.slice(0, offset)) + 1;
  graft(root, parsePiece(prefix + body.slice(offset), name, 0), placement(body, prefix, offset, line));
  return root;
}

function parsePiece(text: string, name: string, lineShift: number): Root {
  let tree: Root;
  try {
    tree = processor.parse(text);
  } catch (error) {
    throw error instanceof RangeError ? tooDeep(name, Math.max(1, lineShift)) : error;
  }
  const deep = findTooDeep(tree);
  if (deep) throw tooDeep(name, (deep.position?.start.line ?? 1) + lineShift);
  return tree;
}

/** Where a piece ends: after a line break if one is close enough, and otherwise between two words. */
function endOfPiece(text: string, from: number, length: number, pieceLength: number): number {
  if (from + length >= text.length) return text.length;
  const window = text.slice(from, from + length);
  const lineBreak = window.lastIndexOf('\n');
  if (lineBreak > 0 && length - lineBreak <= pieceLength) return from + lineBreak + 1;
  // An enlarged piece takes only the start of a long line, or it would keep growing until it held the whole line.
  const lineStart = lineBreak > 0 ? lineBreak + 1 : 0;
  const line = window.slice(lineStart, lineStart > 0 ? lineStart + pieceLength : length);
  const words = /^.*[^\s|#\\](?= [^\s|])/s.exec(line)?.[0] ?? line.replace(/[\s|#\\\uD800-\uDBFF]{1,8}$/, '');
  return from + lineStart + (words.length || line.length);
}
