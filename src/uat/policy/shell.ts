/** Text, a variable, or the output of a command. `splits` is set where the shell would break the value into words. */
export type Piece = { text: string } | { variable: string; splits: boolean } | { script: Token[]; splits: boolean };

export type Token =
  | { kind: 'word'; pieces: Piece[] }
  | { kind: 'operator'; text: string; offset: number }
  | { kind: 'redirect'; text: string };

/** The script uses syntax that this reader does not know, so nothing can be said of what it runs. */
export class UnknownSyntax extends Error {}

const MAX_DEPTH = 16;
const OPERATOR = /&&|\|\||[;&|()\n]/y;
const REDIRECT = /&>>?|\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>])/y;
const VARIABLE = /\$(?:([A-Za-z_]\w*|[\d?!$#@*])|\{([A-Za-z_]\w*)\})/y;
const LITERAL = /[^\s;&|()<>'"\\$`]+/y;

/**
 * Tokenizes a common subset of `sh`: enough to tell which programs a command line starts, and their arguments.
 * tree-sitter's bash grammar is unsuitable: it silently misses some commands, such as backticks in a here-document.
 */
export function tokenize(source: string): Token[] {
  return new Reader(source, 0).script();
}

class Reader {
  #at = 0;
  #documents: { delimiter: string; expands: boolean; pieces: Piece[] }[] = [];

  constructor(
    private readonly source: string,
    private depth: number,
  ) {}

  script(isNested = false): Token[] {
    if (++this.depth > MAX_DEPTH) throw new UnknownSyntax('commands nested too deeply');
    const tokens: Token[] = [];
    for (let open = 0; this.#match(/(?:[ \t]|\\\n)*(?:#.*)?/y) && this.#at < this.source.length; ) {
      const redirect = this.#match(REDIRECT)?.[0];
      const operator = redirect ? undefined : this.#match(OPERATOR)?.[0];
      if (redirect) tokens.push({ kind: 'redirect', text: redirect });
      if (redirect && /^\d?<<-?$/.test(redirect)) tokens.push(this.#openDocument());
      if (operator === '\n') this.#readDocuments();
      if (operator === '(') open++;
      if (operator === ')' && open-- === 0 && isNested) {
        this.depth--;
        return tokens;
      }
      if (operator) tokens.push({ kind: 'operator', text: operator, offset: this.#at });
      else if (!redirect) tokens.push({ kind: 'word', pieces: this.#word() });
    }
    if (isNested) throw new UnknownSyntax('a $( that is not closed');
    return tokens;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.source);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  #word(): Piece[] {
    const pieces: Piece[] = [];
    for (;;) {
      const text =
        this.#match(LITERAL)?.[0] ?? this.#match(/'([^']*)'/y)?.[1] ?? this.#match(/\\(.?)/sy)?.[1]?.replace('\n', '');
      const next = this.source[this.#at];
      if (text !== undefined) pieces.push({ text });
      else if (this.#match(/"/y)) pieces.push({ text: '' }, ...this.#quoted('"'));
      else if (next === '$' || next === '`') pieces.push(this.#expansion(true));
      else if (pieces.length === 0 || next === "'")
        throw new UnknownSyntax(next === "'" ? 'a quote that is not closed' : 'an unusual space');
      else return pieces;
    }
  }

  /** The inside of double quotes, or with an empty `end` all of a here-document. */
  #quoted(end: string): Piece[] {
    const pieces: Piece[] = [];
    while (this.#at < this.source.length) {
      if (end && this.#match(/"/y)) return pieces;
      const text = this.#match(/\\(["$`\\])/y)?.[1] ?? this.#match(/[^"$`\\]+|[\\"]/y)?.[0];
      pieces.push(text === undefined ? this.#expansion(false) : { text });
    }
    if (end) throw new UnknownSyntax('a quote that is not closed');
    return pieces;
  }

  #expansion(splits: boolean): Piece {
    const [, bare, variable = bare] = this.#match(VARIABLE) ?? [];
    if (variable) return { variable, splits };
    if (this.#match(/\$\((?!\()/y)) return { script: this.script(true), splits };
    const ticked = this.#match(/`([^`\\]*)`/y)?.[1];
    if (ticked !== undefined) return { script: new Reader(ticked, this.depth).script(), splits };
    if (this.#match(splits ? /\$(?![{('"[])/y : /\$(?![{([])/y)) return { text: '$' };
    throw new UnknownSyntax(this.source.slice(this.#at, this.#at + 20));
  }

  #openDocument(): Token {
    const [, quote, delimiter] = this.#match(/[ \t]*(['"]?)(\w+)\1(?=[\s;&|<>)]|$)/y) ?? [];
    if (!delimiter) throw new UnknownSyntax('a here-document with an unusual delimiter');
    const pieces: Piece[] = [];
    this.#documents.push({ delimiter, expands: !quote, pieces });
    return { kind: 'word', pieces };
  }

  #readDocuments(): void {
    for (const { delimiter, expands, pieces } of this.#documents.splice(0)) {
      const body = this.#match(new RegExp(`((?:.*\\n)*?)\\t*${delimiter}(?:\\n|$)`, 'y'))?.[1];
      if (body === undefined) throw new UnknownSyntax(`a here-document without its ${delimiter}`);
      if (expands) for (const piece of new Reader(body, this.depth).#quoted('')) pieces.push(piece);
    }
  }
}

export function literalOf(token: Token | undefined): string | undefined {
  const [piece, more] = token?.kind === 'word' ? token.pieces : [];
  return piece && !more && 'text' in piece ? piece.text : undefined;
}

const NESTING: Readonly<Record<string, number>> = {
  if: 1,
  for: 1,
  while: 1,
  until: 1,
  '{': 1,
  fi: -1,
  done: -1,
  '}': -1,
};

/** The commands and comments of a script, each with its line. A script that cannot be read is one command. */
export function splitCommands(script: string): { text: string; line: number }[] {
  const parts: { text: string; line: number }[] = [];
  let [start, line] = [0, 1];
  for (const end of [...commandEnds(script), script.length]) {
    const text = script.slice(start, end);
    if (text.trim()) parts.push({ text: text.trim(), line });
    [start, line] = [end, line + text.split('\n').length - 1];
  }
  return parts;
}

function commandEnds(script: string): number[] {
  let tokens: Token[];
  try {
    // A placeholder in angle brackets would read as two redirections.
    tokens = tokenize(script.replace(/(?<!<)<[A-Za-z][\w -]{0,60}>/g, (found) => '_'.repeat(found.length)));
  } catch (error) {
    if (error instanceof UnknownSyntax) return [];
    throw error;
  }
  const ends: number[] = [];
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1];
    const opensCommand = !before || before.kind === 'operator' || /^(?:then|do|else)$/.test(literalOf(before) ?? '');
    const word = literalOf(token) ?? '';
    if (opensCommand && Object.hasOwn(NESTING, word)) depth += NESTING[word] ?? 0;
    if (token.kind !== 'operator') continue;
    depth += Number(token.text === '(') - Number(token.text === ')');
    const continues = before?.kind === 'operator' && /^(?:&&|\|\|?)$/.test(before.text);
    if (token.text === '\n' && depth <= 0 && !continues) ends.push(token.offset);
  }
  return ends;
}
