import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { invalid } from '../../core/errors.js';

/** A JSON file edited only by inserting text. Reserialising, or jsonc-parser's `modify`, would alter its layout. */
export class JsonSource {
  readonly root: Node;

  constructor(
    readonly text: string,
    private readonly options: { file: string; allowsComments?: boolean | undefined },
  ) {
    const errors: ParseError[] = [];
    // Replace a byte-order mark with a space, so that offsets stay the same.
    const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, { disallowComments: !options.allowsComments });
    const [first] = errors;
    if (first || !root) {
      const problem = first ? printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&') : 'Value expected';
      throw this.errorAt(first?.offset ?? 0, `This is not JSON: ${problem.toLowerCase()}.`);
    }
    this.root = root;
  }

  /** As in `JSON.parse`, the last of two equal names counts. */
  find(path: readonly string[]): Node | undefined {
    let node: Node | undefined = this.root;
    for (const name of path)
      node = node?.children?.findLast(({ type, children }) => type === 'property' && children?.[0]?.value === name)
        ?.children?.[1];
    return node;
  }

  /** A copy with one more child at the end of `parent`, laid out like the rest. An object's child needs a `key`. */
  append(parent: Node, value: unknown, key?: string): JsonSource {
    const { text } = this;
    const newline = /\r\n|\n|\r/.exec(text)?.[0] ?? '\n';
    const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
    const margin = newline + (/^[ \t]*/.exec(this.#linesBefore(parent.offset).at(-1) ?? '')?.[0] ?? '');
    const child = `\n${key === undefined ? '' : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, step)}`;
    // The comma goes before any comment on the last child, and the new child after it.
    const close = endOf(parent) - 1;
    const last = parent.children?.at(-1);
    const head = last ? `${text.slice(0, endOf(last))},${text.slice(endOf(last), close)}` : text.slice(0, close);
    const gap = head.search(/(?:[\r\n]\s*)?$/);
    const added = child.replaceAll('\n', margin + step);
    return new JsonSource(head.slice(0, gap) + added + (head.slice(gap) || margin) + text.slice(close), this.options);
  }

  errorAt(offset: number, problem: string): Error {
    const lines = this.#linesBefore(offset);
    const place = `${this.options.file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
    return invalid(`${place}: ${problem} The file was left as it is.`);
  }

  #linesBefore(offset: number): string[] {
    return this.text.slice(0, offset).split(/\r\n|\n|\r/);
  }
}

const endOf = ({ offset, length }: Node) => offset + length;
