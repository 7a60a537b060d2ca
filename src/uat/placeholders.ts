import { shellQuote } from '../system/process.js';

const NAME = String.raw`[A-Za-z][\w -]{0,60}`;
const TOKEN = new RegExp(
  String.raw`\\.|['"]|\{\{ ?(${NAME}) ?\}\}|<(${NAME})(?<! )>|(?<![\w$%@])[[{](${NAME})[\]}]|(?<![\w$])(your[-_][\w.@-]*\w)`,
  'gi',
);
/** Names that count as placeholders even inside quotes, where `<b>` is markup and `[abc]` is a pattern. */
const READS_LIKE_ONE =
  /^[A-Z][A-Z_]{2,}$|[A-Za-z]{2}[-_][A-Za-z]{2}|(?:^|\s)(?:id|token|key|url|name|email|password|port|host|user(?:name)?)$|^your/;

const keyOf = (name: string) => name.toLowerCase().replace(/[^a-z\d]/g, '');

/** Substitutes shell-quoted values for `<name>`, `[name]`, `{name}`, `{{name}}` and `YOUR_NAME`. */
export function fillPlaceholders(
  command: string,
  values: Readonly<Record<string, string>> = {},
): { text: string; missing: string[] } {
  const known = new Map(Object.entries(values).map(([name, value]) => [keyOf(name), value]));
  const missing: string[] = [];
  let quote = '';
  const text = command.replace(TOKEN, (found, double?: string, angled?: string, other?: string, yours?: string) => {
    if (found === quote) quote = '';
    else if (!quote && (found === "'" || found === '"')) quote = found;
    const name = (double ?? angled ?? other ?? yours)?.trim();
    if (!name) return found;
    const value = known.get(keyOf(name));
    if (value !== undefined) return quoted(value, quote);
    const isSyntax = quote
      ? !double && (!READS_LIKE_ONE.test(name) || (other && (/^[A-Z]+$/.test(name) || /\b(?:jq|awk) /.test(command))))
      : other && /^(?:\w-\w)+$|^.$/.test(name);
    if (!isSyntax) missing.push(name);
    return found;
  });
  return { text, missing };
}

function quoted(value: string, quote: string): string {
  if (quote === "'") return value.replaceAll("'", String.raw`'\''`);
  return quote ? value.replace(/["$`\\]/g, '\\$&') : shellQuote(value);
}

/** Fills placeholders in expected output. Values are not quoted, and a placeholder with no value is left as it is. */
export function fillText(text: string, values: Readonly<Record<string, string>> = {}): string {
  const lookUp = (name: string | undefined) =>
    Object.entries(values).find(([key]) => name && keyOf(key) === keyOf(name))?.[1];
  return text.replace(
    TOKEN,
    (found, ...groups: (string | undefined)[]) => lookUp(groups.slice(0, 4).find(Boolean)) ?? found,
  );
}
