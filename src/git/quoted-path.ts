const ESCAPES: Readonly<Record<string, string>> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Git quotes a path that is not plain ASCII, and writes its bytes in octal. */
function unquoted(path: string): string {
  if (!path.startsWith('"')) return path;
  const byte = (code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code);
  const bytes = Buffer.from(path.slice(1, -1)).toString('latin1');
  return Buffer.from(
    bytes.replace(/\\([0-7]{3}|.)/g, (_, code: string) => byte(code)),
    'latin1',
  ).toString();
}

export const unquotedPath = (named: string) => unquoted(named.replace(/\t$/, ''));
