import type { Nodes, Parents, RootContent } from 'mdast';
import { endOf, startOf, startOfLine } from './cut.js';

/** Turns positions in a piece into positions in the whole text. */
interface Placement {
  prefixLength: number;
  move(point: { line: number; column: number; offset?: number | undefined }): void;
}

export function placement(text: string, prefix: string, offset: number, line: number): Placement {
  const firstLine = countLines(prefix) + 1;
  const columnShift = offset - startOfLine(text, offset) - (prefix.length - startOfLine(prefix, prefix.length));
  return {
    prefixLength: prefix.length,
    move(point) {
      if (point.line === firstLine) point.column += columnShift;
      point.line += line - firstLine;
      point.offset = (point.offset ?? 0) + offset - prefix.length;
    },
  };
}

/**
 * Appends a parsed piece to the tree, and returns a function that undoes this. A node that began in the stubs continues
 * the tree's last node at that depth.
 */
export function graft(target: Parents, piece: Parents, place: Placement): () => void {
  const children = target.children as RootContent[];
  const { length } = children;
  const before = { ...target };
  const lastBefore = children.slice(-1);
  let undoInner = () => {};
  for (const child of piece.children) {
    const last = children.at(-1);
    if (startOf(child) >= place.prefixLength || !child.position) {
      moveAll(child, place);
      children.push(child);
    } else if (endOf(child) <= place.prefixLength || !last) {
      // The node lies entirely within the stubs, so it is dropped.
    } else if ('children' in child && 'children' in last) {
      undoInner = graft(last, child, place);
    } else if (child.type === 'text') {
      const joined = last.type === 'text' ? last : undefined;
      const start = joined?.position?.start ?? target.position?.end ?? child.position.start;
      const value = (joined?.value ?? '') + child.value.slice(1);
      place.move(child.position.end);
      children[children.length - Number(Boolean(joined))] = {
        ...child,
        value,
        position: { start, end: child.position.end },
      };
    }
  }
  if ('spread' in target && 'spread' in piece) target.spread ||= piece.spread;
  if (target.position && piece.position) {
    place.move(piece.position.end);
    target.position = { start: target.position.start, end: piece.position.end };
  }
  return () => {
    undoInner();
    children.splice(length - lastBefore.length, Infinity, ...lastBefore);
    Object.assign(target, before);
  };
}

function moveAll(node: Nodes, place: Placement): void {
  if (node.position) {
    place.move(node.position.start);
    place.move(node.position.end);
  }
  if ('children' in node) for (const child of node.children) moveAll(child, place);
}

export function countLines(text: string): number {
  let count = 0;
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) count++;
  return count;
}
