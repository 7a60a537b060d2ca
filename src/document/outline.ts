import type { Section } from './document.js';
import { type Line, positionOf } from './lines.js';

/** A range of lines: `from` is the index of the first, and `to` is the index after the last. */
export interface Span {
  from: number;
  to: number;
}

/** A heading's span, which starts at the heading itself. */
export interface Outline extends Span {
  heading: Line;
  parent: Outline | undefined;
}

/** The sections, and for each line the innermost section that it is in. */
export function readOutline(lines: readonly Line[]): { outlines: Outline[]; within: (Outline | undefined)[] } {
  const outlines: Outline[] = [];
  let current: Outline | undefined;
  const within = lines.map((line, index) => {
    if (line.kind !== 'heading') return current;
    for (; current && current.heading.depth >= line.depth; current = current.parent) current.to = index;
    current = { heading: line, from: index, to: lines.length, parent: current };
    outlines.push(current);
    return current;
  });
  return { outlines, within };
}

/** The innermost of a section and its parents that passes `test`. */
export function closest(outline: Outline | undefined, test: (outline: Outline) => boolean): Outline | undefined {
  let current = outline;
  while (current && !test(current)) current = current.parent;
  return current;
}

export function toSection({ heading, from, to }: Outline, lines: readonly Line[]): Section {
  const body = lines.slice(from + 1, to).filter((line) => line.kind !== 'rule');
  return {
    title: heading.text,
    depth: heading.depth,
    ...positionOf(heading),
    endLine: (body.at(-1) ?? heading).line,
    text: body.flatMap((line) => (line.kind === 'heading' ? [] : line.text)).join('\n'),
  };
}

/** The lines that a label introduces: the rest of its list item, or else all up to the next label, heading or rule. */
export function underLabel(lines: readonly Line[], index: number, limit: number): Line[] {
  const label = lines[index];
  const found: Line[] = [];
  for (let next = index + 1; label && next < limit; next++) {
    const line = lines[next];
    if (!line || line.kind === 'rule') break;
    if (label.kind === 'heading') {
      if (line.kind === 'heading' && line.depth <= label.depth) break;
    } else if (line.kind === 'heading' || (line.level <= label.level && (line.opensItem || line.key || label.value)))
      break;
    found.push(line);
  }
  return found;
}
