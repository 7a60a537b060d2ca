import type { Artifact } from '../core/gate.js';
import { stems } from '../quality/wording.js';

/** In characters. A longer section is split into pieces, which are ranked and shown separately. */
const PIECE_LENGTH = 1500;
const MAX_LISTED = 40;

interface Piece {
  document: Artifact;
  line: number;
  /** The nearest heading above the piece. */
  title: string;
  text: string;
}

/**
 * The parts of `documents` most relevant to `work`, in about `limit` characters. Documents that fit are given whole.
 * Otherwise each excerpt names its file and line, so that an agent can read more.
 */
export function excerptsFor(work: string, documents: readonly Artifact[], limit: number): Artifact[] {
  if (documents.reduce((sum, { content }) => sum + content.length, 0) <= limit) return [...documents];
  const pieces = documents.flatMap(piecesOf);
  const chosen = new Set<Piece>();
  let room = limit;
  for (const piece of byRelevance(work, pieces)) {
    if (piece.text.length > room) continue;
    chosen.add(piece);
    room -= piece.text.length + piece.title.length;
  }
  const shown = pieces.filter((piece) => chosen.has(piece));
  const excerpts = [...new Set(shown.map(({ document }) => document))].map((document) => ({
    name: `excerpts from ${document.name}`,
    content: shown
      .filter((piece) => piece.document === document)
      .map(({ line, title, text }) => `[From line ${line}${text.startsWith('#') ? '' : `, under "${title}"`}]\n${text}`)
      .join('\n\n'),
  }));
  const paths = documents.slice(0, MAX_LISTED).map(({ name }) => name);
  return [{ name: 'documents that you can read in full', content: paths.join('\n') }, ...excerpts];
}

function piecesOf(document: Artifact): Piece[] {
  const pieces: Piece[] = [];
  let title = document.name;
  let isFenced = false;
  for (const [index, whole] of document.content.split(/\r?\n/).entries()) {
    const line = whole.slice(0, PIECE_LENGTH);
    if (/^\s*(?:```|~~~)/.test(line)) isFenced = !isFenced;
    const heading = isFenced ? undefined : /^#{1,4} +(.{1,100})/.exec(line)?.[1];
    title = heading ?? title;
    const open = pieces.at(-1);
    if (open && !heading && open.text.length + line.length < PIECE_LENGTH) open.text += `\n${line}`;
    else pieces.push({ document, line: index + 1, title, text: line });
  }
  return pieces.map((piece) => ({ ...piece, text: piece.text.trim() })).filter(({ text }) => /\n|^[^#]/.test(text));
}

/** Ranks pieces by the words that they share with `work`, weighting rare words and headings. Drops those with none. */
function byRelevance(work: string, pieces: readonly Piece[]): Piece[] {
  const wanted = stems(work);
  const sharedBy = (text: string) => [...stems(text)].filter((stem) => wanted.has(stem));
  const matches = pieces.map((piece) => ({ piece, inText: sharedBy(piece.text), inTitle: sharedBy(piece.title) }));
  const counts = new Map<string, number>();
  for (const { inText } of matches) for (const stem of inText) counts.set(stem, (counts.get(stem) ?? 0) + 1);
  const weigh = (shared: string[]) =>
    shared.reduce((sum, stem) => sum + Math.log(1 + pieces.length / (counts.get(stem) ?? 1)), 0);
  return matches
    .map(({ piece, inText, inTitle }) => ({
      piece,
      score: (weigh(inText) + 2 * weigh(inTitle)) / Math.sqrt(PIECE_LENGTH / 2 + piece.text.length),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ piece }) => piece);
}
