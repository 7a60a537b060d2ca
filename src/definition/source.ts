import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type { ZodType } from 'zod';
import { type CountersignError, hasCode, invalid, messageOf } from '../core/errors.js';

export type Path = readonly PropertyKey[];

const MAX_LENGTH = 1024 * 1024;

/** A parsed YAML file that tracks the line of each value, for error messages. */
export class Source {
  readonly #lines = new LineCounter();
  readonly #document: Document;
  readonly #value: unknown;

  constructor(
    readonly file: string,
    text: string,
  ) {
    if (text.length > MAX_LENGTH) throw invalid(`${file} is larger than the limit of 1 MB.`);
    const damage = text.search(/[\0\uFFFD]/);
    if (damage >= 0)
      throw invalid(`${file}:${text.slice(0, damage).split('\n').length}: The file is not UTF-8. Save it as UTF-8.`);
    // Indentation that was pasted from a web page is made of no-break spaces.
    const clean = text
      .normalize()
      .replace(/^\uFEFF/, '')
      .replace(/\r\n?/g, '\n')
      .replaceAll('\u00A0', ' ');
    this.#document = parseDocument(clean, { lineCounter: this.#lines, prettyErrors: false, merge: true });
    const [error] = this.#document.errors;
    if (error) throw invalid(`${file}:${this.#lines.linePos(error.pos[0]).line}: ${error.message}`);
    try {
      this.#value = this.#document.toJS();
    } catch (cause) {
      throw invalid(`${file}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Validates the whole file against `schema`. The error lists up to 20 problems, each with its line. */
  read<T>(schema: ZodType<T>): T {
    const parsed = schema.safeParse(this.#value ?? {}, { reportInput: true });
    if (parsed.success) return parsed.data;
    const problems = parsed.error.issues.map((issue) => {
      const name = issue.path.findLast((key) => typeof key === 'string');
      if (issue.code === 'unrecognized_keys') return this.locate([...issue.path, issue.keys[0] ?? ''], issue.message);
      const isMissing = issue.input === undefined && name;
      return this.locate(
        issue.path,
        isMissing ? `"${name}" is missing.` : `${name ? `"${name}": ` : ''}${issue.message}`,
      );
    });
    throw invalid(problems.slice(0, 20).join('\n'));
  }

  /** The source text of a scalar, which distinguishes `2.10` from `2.1`. */
  typed(path: Path): string | undefined {
    const node = this.#document.getIn(path, true);
    return isScalar(node) ? node.source : undefined;
  }

  error(path: Path, message: string): CountersignError {
    return invalid(this.locate(path, message));
  }

  /** Calls `build`, and prefixes any `invalid-input` error that it throws with the file and line of `path`. */
  at<T>(path: Path, build: () => T): T {
    try {
      return build();
    } catch (error) {
      throw hasCode(error, 'invalid-input') && !messageOf(error).startsWith(this.file)
        ? this.error(path, messageOf(error))
        : error;
    }
  }

  locate(path: Path, message: string): string {
    return `${this.file}:${this.#lines.linePos(this.#offsetOf(path)).line}: ${message}`;
  }

  #offsetOf(path: Path): number {
    if (path.length === 0) return 0;
    const parent = this.#document.getIn(path.slice(0, -1), true);
    const pair = isMap(parent) ? parent.items.find(({ key }) => String(key) === path.at(-1)) : undefined;
    const node = pair?.key ?? this.#document.getIn(path, true);
    return isNode(node) && node.range ? node.range[0] : this.#offsetOf(path.slice(0, -1));
  }
}
