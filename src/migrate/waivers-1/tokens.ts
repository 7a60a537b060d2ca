export type Language = 'js' | 'python' | 'go' | 'rust';

export interface Token {
  /** A string is `"` and its content, however it was quoted. */
  text: string;
  line: number;
  /** The token's indentation, if it is the first on its line. */
  indent?: number | undefined;
  /** For an opening bracket, how many tokens further on it is closed. */
  span?: number;
}

export interface Comment {
  text: string;
  line: number;
}

export function languageOf(path: string): Language | undefined {
  const extension = /\.(\w+)$/.exec(path)?.[1] ?? '';
  return /^(?:[cm]?[jt]sx?|vue|svelte)$/.test(extension)
    ? 'js'
    : ({ py: 'python', go: 'go', rs: 'rust' } as const)[extension];
}

const QUOTED = (quote: string) => String.raw`${quote}(?:[^${quote}\\\n]|\\[^])*${quote}`;
const SLASHES = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
const SYNTAX = {
  js: { comment: SLASHES, string: `${QUOTED('"')}|${QUOTED("'")}` },
  python: { comment: '#.*', string: `[rbfuRBFU]{0,2}(?:"""[^]*?"""|'''[^]*?'''|${QUOTED('"')}|${QUOTED("'")})` },
  go: { comment: SLASHES, string: `${QUOTED('"')}|${QUOTED("'")}|\`[^\`]*\`` },
  rust: {
    comment: SLASHES,
    string: String.raw`b?r(?<hashes>#*)"[^]*?"\k<hashes>|"(?:[^"\\]|\\[^])*"|'(?:[^'\\\n]|\\.[^'\n]{0,8})'`,
  },
};
const REGEX = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\/\w*/y;
const BEFORE_REGEX = /^(?:[(,=:[!&|?{;]|=>|return)$/;

/** Enough of a lexer to tell code from comments and strings, and to see past what a formatter changes. */
export function tokenize(source: string, language: Language): { tokens: Token[]; comments: Comment[] } {
  const { comment, string } = SYNTAX[language];
  const pattern = new RegExp(
    String.raw`(?<space>\s+|\\\n)|(?<comment>${comment})|(?<string>${string})|[\p{L}\p{N}_$]+|=>|[^]`,
    'uy',
  );
  const text = source.replace(/\r\n?/g, '\n');
  const tokens: Token[] = [];
  const comments: Comment[] = [];
  let line = 1;
  let indent: number | undefined = 0;

  for (let offset = 0; offset < text.length; ) {
    pattern.lastIndex = REGEX.lastIndex = offset;
    const match = pattern.exec(text);
    let [raw = text.charAt(offset)] = match ?? [];
    if (language === 'js' && raw === '`') raw = text.slice(offset, endOfTemplate(text, offset));
    if (language === 'js' && raw === '/' && BEFORE_REGEX.test(tokens.at(-1)?.text ?? ';'))
      raw = REGEX.exec(text)?.[0] ?? raw;

    if (match?.groups?.comment) comments.push({ text: raw, line });
    else if (match?.groups?.space)
      indent = raw.includes('\n') && raw[0] !== '\\' ? raw.length - raw.lastIndexOf('\n') - 1 : indent;
    else {
      tokens.push({ text: match?.groups?.string || raw[0] === '`' ? unquote(raw) : raw, line, indent });
      indent = undefined;
    }
    for (const character of raw) if (character === '\n') line++;
    offset += raw.length;
  }
  return { tokens: matchBrackets(tokens), comments };
}

function endOfTemplate(text: string, start: number): number {
  const open = ['`'];
  let index = start + 1;
  for (; index < text.length && open.length > 0; index++) {
    const character = text[index];
    const inText = open.at(-1) === '`';
    if (character === '\\') index++;
    else if (character === (inText ? '`' : '}')) open.pop();
    else if (character === '`' || (character === '{' && (!inText || text[index - 1] === '$'))) open.push(character);
  }
  return index;
}

/** Normalises a string literal, since a formatter may swap quotes, and indent a docstring or an inline snapshot. */
function unquote(raw: string): string {
  const [, prefix = '', quote = ''] = /^(\w*#*)("""|'''|.)/.exec(raw) ?? [];
  const content = raw.slice(prefix.length + quote.length, -quote.length);
  return `"${content.replace(/\\(['"`])/g, '$1').replace(/\n[ \t]+/g, '\n')}`;
}

function matchBrackets(tokens: Token[]): Token[] {
  const open: number[] = [];
  for (const [index, { text }] of tokens.entries()) {
    if (text === '(' || text === '[' || text === '{') open.push(index);
    const start = text === ')' || text === ']' || text === '}' ? open.pop() : undefined;
    const opener = start === undefined ? undefined : tokens[start];
    if (opener && start !== undefined) opener.span = index - start;
  }
  return tokens;
}

/** The index after the token at `index`, and after all that it encloses. */
export function after(tokens: readonly Token[], index: number): number {
  return index + (tokens[index]?.span ?? 0) + 1;
}
