const FENCE = /^ {0,3}(`{3,}|~{3,})\s*([\w+-]*)\s*$/;
const DOCUMENT_START = /^(?:#{1,6}\s|---\s*$)/;
const GREETING =
  /^\W*(?:sure|certainly|of course|absolutely|okay|ok|great|understood|got it|thanks|thank you|here(?:['’]s| is| are)|below is|i['’](?:ve|ll)|i (?:have|will))\b/i;
const FAREWELL =
  /^\W*(?:let me know|please let me know|would you like|do you want|feel free|i hope|hope this|want me to)\b/i;
const CHAT_LIMIT = 600;

/** The document in a model's reply, without a fence around it or chat before and after it. */
export function unwrapReply(reply: string, name = 'document.md'): string {
  const lines = reply.replace(/^\uFEFF/, '').split(/\r?\n/);
  const isMarkdown = !/\.\w+$/.test(name) || /\.(?:md|markdown|mdx|txt)$/i.test(name);
  const inner = insideFence(lines, isMarkdown) ?? (isMarkdown ? withoutChat(lines) : lines);
  return inner.length === lines.length
    ? reply
    : `${inner
        .join('\n')
        .replace(/^\s*\n/, '')
        .trimEnd()}\n`;
}

/** The lines inside a wrapping fence. Models often nest fences of equal length, so the last fence closes it. */
function insideFence(lines: string[], isMarkdown: boolean): string[] | undefined {
  const open = lines.findIndex((line) => FENCE.test(line));
  const close = lines.findLastIndex((line) => FENCE.test(line));
  if (open === close) return undefined;
  const language = FENCE.exec(lines[open] ?? '')?.[2]?.toLowerCase() ?? '';
  const inner = lines.slice(open + 1, close);
  const startsAsDocument = DOCUMENT_START.test(inner.find((line) => line.trim()) ?? '');
  const holdsDocument = !isMarkdown || ['markdown', 'md'].includes(language) || (language === '' && startsAsDocument);
  const isAside = (outside: string[]) =>
    outside.join('').length <= CHAT_LIMIT && !outside.some((line) => /^#{1,6}\s/.test(line));
  return holdsDocument && isAside(lines.slice(0, open)) && isAside(lines.slice(close + 1)) ? inner : undefined;
}

function withoutChat(lines: string[]): string[] {
  let start = Math.max(
    0,
    lines.findIndex((line) => DOCUMENT_START.test(line)),
  );
  const preface = lines.slice(0, start).join('\n').trim();
  if (preface.length > CHAT_LIMIT || !(GREETING.test(preface) || /^[^\n]*:$/.test(preface))) start = 0;
  // A `---` rule after the preface is removed too, unless it opens front matter.
  if (start > 0 && lines[start]?.startsWith('---') && !/^[\w-]+\s*:/.test(lines[start + 1] ?? '')) start++;

  const last = lines.findLastIndex((line) => line.trim());
  const hasFarewell = last > start && FAREWELL.test(lines[last] ?? '') && !lines[last - 1]?.trim();
  const end = hasFarewell
    ? lines.slice(0, last).findLastIndex((line) => !/^\s*(?:---)?\s*$/.test(line)) + 1
    : undefined;
  return lines.slice(start, end);
}
