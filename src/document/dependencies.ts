import type { Dependency } from './document.js';
import type { Lexicon } from './lexicon.js';
import { type Line, positionOf } from './lines.js';
import { type Span, underLabel } from './outline.js';

const ID = String.raw`(?:[A-Za-z]+-)?\d+(?:[.-]\d+)*[a-z]?`;
const POINTS_FORWARD =
  /\b(?:depends? on this|(?:done|completed?|finished) before (?:story|epic))\b|^(?:blocks|enables|unblocks)\b/i;
const FILE = /(?<![\w./:-])[\w-][\w./-]{0,200}\.(?:md|markdown)\b/g;

/** The dependencies that are stated within `span`, apart from lines that `skip` rules out. */
export function readDependencies(
  lines: readonly Line[],
  span: Span,
  lexicon: Lexicon,
  skip = (_index: number) => false,
) {
  const relationOf = ({ key }: Line): Dependency['relation'] | undefined =>
    lexicon.is('dependencies', key) ? 'needs' : lexicon.is('blocks', key) ? 'blocks' : undefined;
  const dependencies: Dependency[] = [];

  for (let index = span.from; index < span.to; index++) {
    const label = lines[index];
    const stated = label?.key && !skip(index) && relationOf(label);
    if (!label || !stated) continue;
    const under = underLabel(lines, index, span.to);
    let relation: Dependency['relation'] | undefined = stated;
    for (const line of label.kind === 'heading' ? under : [label, ...under]) {
      const own = relationOf(line);
      if (own && !line.value) relation = own;
      const text = own ? line.value : line.text;
      const isAside = lexicon.mentions('related', line.key);
      if (!own && line.key && !line.value) relation = isAside ? undefined : stated;
      const direction = own ?? (POINTS_FORWARD.test(text) ? 'blocks' : relation);
      if (isAside || !direction) continue;
      if (line.struck || line.kind === 'code' || line.kind === 'heading' || !text) continue;
      for (const target of targetsIn(text, lexicon))
        dependencies.push({ ...target, relation: direction, ...positionOf(line) });
    }
    index += under.length;
  }
  return dependencies;
}

function targetsIn(text: string, lexicon: Lexicon): Pick<Dependency, 'kind' | 'target'>[] {
  if (lexicon.pattern('^\\W*(?:<none>|$)').test(text)) return [];
  // Text in parentheses or about related work is commentary: the stories that it mentions are not dependencies.
  const main = text.replace(/\([^()]*\)/g, '').replace(lexicon.pattern('(?:^|[,;]|\\. )[^,;]{0,60}?<related>.*'), '');
  const stated = [...idsAfter('story', main, lexicon), ...idsAfter('epic', main, lexicon)];
  const prefixed = main.match(/\bUS-?(?:[A-Z]+-)*\d+(?:\.\d+)*/g) ?? [];
  const bare = /^[\d.,\s]+(?:and [\d.]+)?$/.test(main) ? (main.match(/\d+(?:\.\d+)+/g) ?? []) : [];
  const targets = [
    ...stated,
    ...[...prefixed, ...bare]
      .filter((id) => !stated.some(({ target }) => target === id))
      .map((target) => ({ kind: 'story', target }) as const),
    ...(text.match(FILE) ?? []).map((target) => ({ kind: 'file', target }) as const),
  ];
  return targets.length > 0 ? targets : [{ kind: 'other', target: text }];
}

/** Reads "Story 1.1", "Stories 1.1, 1.2 and 1.3", "Stories 1.1-1.4" and "Epics 1-3". */
export function idsAfter(kind: 'story' | 'epic', text: string, lexicon: Lexicon) {
  const list = lexicon.pattern(`<${kind}>\\s+#?(${ID}(?:\\s*(?:,|&|/|–|-|,? and|through|to)\\s*${ID}){0,50})`, 'giu');
  return Array.from(text.matchAll(list)).flatMap(([, ids = '']) =>
    ids
      .replace(/\s*(?:–|through|to)\s*|\s+-\s+/g, '-')
      .split(/\s*(?:,? and|,|&|\/)\s*/)
      .flatMap((id) => expandRange(id, kind))
      .map((target) => ({ kind, target })),
  );
}

function expandRange(id: string, kind: 'story' | 'epic'): string[] {
  const range = (kind === 'epic' ? /^()(\d+)-(\d+)$/ : /^(\d+\.)(\d+)-\1(\d+)$/).exec(id);
  if (!range) return /^[\d.]+\.\d+-[\d.]+\.\d+$/.test(id) ? id.split('-') : [id];
  const [, prefix, first, last] = range;
  const length = Math.min(Math.max(Number(last) - Number(first) + 1, 1), 100);
  return Array.from({ length }, (_, index) => `${prefix}${Number(first) + index}`);
}

/** Normalises an id for comparison, so that `FR-001` equals `FR1`, and `1-2` equals `1.2`. */
export function idKey(id: string): string {
  return (id.toLowerCase().match(/\p{L}+|\d+/gu) ?? []).map((part) => part.replace(/^0+(?=\d)/, '')).join('.');
}
