import type { Root } from 'mdast';
import { parseDocument as parseYaml } from 'yaml';
import type { MetadataEntry, Position } from './document.js';
import { type Lexicon, normalise } from './lexicon.js';
import { type Line, positionOf } from './lines.js';
import type { Outline, Span } from './outline.js';

const KNOWN = ['status', 'version', 'author', 'date'] as const;

/** Reads the front matter, the labels at the top and any metadata section. A `Status:` elsewhere is about something else. */
export function readMetadata(tree: Root, lines: readonly Line[], outlines: readonly Outline[], lexicon: Lexicon) {
  const entries = new Map<string, MetadataEntry>();
  function add(key: string, value: string | undefined, position: Position): void {
    const known = KNOWN.find((term) => lexicon.is(term, key));
    for (const name of new Set([key, known])) {
      if (name && value && !entries.has(name)) entries.set(name, { value, ...positionOf(position) });
    }
  }
  function addLabels({ from, to }: Span): void {
    const body = lines.slice(from, to);
    for (const line of body) {
      // One line may hold several entries: "Version: 1.0 | Date: 2025-01-06".
      const [first, ...others] = line.value.split(/\s+[|·•]\s+(?=[^:]{1,30}:)/);
      add(line.key, first, line);
      for (const other of others)
        add(normalise(other.split(':')[0] ?? ''), other.slice(other.indexOf(':') + 1).trim(), line);
      if (line.cells?.length === 2 && !isLog(line)) add(normalise(line.cells[0] ?? ''), line.cells[1], line);
    }
    const latest = body.findLast(isLog);
    for (const [index, key] of latest?.header?.entries() ?? []) {
      if (latest && KNOWN.some((term) => lexicon.is(term, key))) add(key, latest.cells?.[index], latest);
    }
  }
  function isLog({ header = [] }: Line): boolean {
    return header.some((key) => lexicon.is('date', key) || lexicon.is('version', key));
  }

  const firstSection = outlines.find(
    ({ from, heading }) => from > 0 && (heading.depth > 1 || from > (outlines[0]?.from ?? 0)),
  );
  const status = statusIn(lines, { from: 0, to: firstSection?.from ?? Math.min(lines.length, 30) }, lexicon);
  if (status) entries.set('status', status);
  for (const [key, value, line] of frontMatter(tree))
    add(normalise(key.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')), value, { line, column: 1 });
  addLabels({ from: 0, to: firstSection?.from ?? Math.min(lines.length, 30) });

  for (const outline of outlines) {
    const { heading, from, to, parent } = outline;
    const isTopLevel = !parent || (!parent.parent && parent.heading.depth === 1);
    const headed = isTopLevel ? statusIn(lines, { from, to: from + 1 }, lexicon) : undefined;
    if (headed && !entries.has('status')) entries.set('status', headed);
    if (lexicon.mentions('metadata', heading.key) && heading.key.split(' ').length <= 3) addLabels({ from, to });
  }
  return Object.fromEntries(entries);
}

/** Reads `Status: done`, `## Status: done`, and `## Status` with the value below it. */
export function statusIn(lines: readonly Line[], { from, to }: Span, lexicon: Lexicon): MetadataEntry | undefined {
  for (let index = from; index < to; index++) {
    const line = lines[index];
    if (!line?.key || !lexicon.opens('status', line.key)) continue;
    const inline = lexicon.pattern('^\\W*<status>\\s*:\\s*(\\S.*)').exec(line.text)?.[1];
    if (inline) return { value: inline, ...positionOf(line) };
    const below = lines[index + 1];
    if (!lexicon.is('status', line.key) || below?.kind !== 'text') continue;
    if (lexicon.is('status', below.key) && below.value) return { value: below.value, ...positionOf(below) };
    if (line.kind === 'heading' || !below.value) return { value: below.text, ...positionOf(below) };
  }
  return undefined;
}

function frontMatter({ children: [first] }: Root): [key: string, value: string, line: number][] {
  if (first?.type !== 'yaml') return [];
  // The failsafe schema keeps `1.10` and dates as they were written.
  const { contents } = parseYaml(first.value, { schema: 'failsafe', uniqueKeys: false });
  const pairs = contents && 'items' in contents ? contents.items : [];
  let line = 2;
  let counted = 0;
  return pairs.flatMap((pair) => {
    if (!('key' in pair) || !pair.key || !pair.value) return [];
    for (; counted < pair.key.range[0]; counted++) if (first.value[counted] === '\n') line++;
    const value = 'items' in pair.value ? pair.value.items.join(', ') : String(pair.value);
    return [[String(pair.key), value, line]];
  });
}
