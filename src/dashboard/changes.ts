import { createPatch } from 'diff';
import { textOf } from '../core/decision.js';
import { messageOf } from '../core/errors.js';
import { isSnapshot, type Snapshot } from '../git/snapshot.js';
import { diffOf } from '../git/trees.js';
import { diffView, type FileDiff, type Marker, readDiff } from './diff.js';
import { type Content, html } from './html.js';
import type { Shown } from './markdown.js';
import { type Site, shows } from './site.js';

const DIFF_LENGTH = 2_000_000;

export const unanchored = (content: Content): Shown => ({ content, anchorOf: () => undefined });
export const asText = (subject: unknown) => textOf(subject) ?? JSON.stringify(subject, null, 2);

/** Whether a subject is a snapshot with valid object ids. A subject may hold anything, and git must get only ids. */
export function isCode(subject: unknown): subject is Snapshot {
  return (
    isSnapshot(subject) &&
    typeof subject.dir === 'string' &&
    [subject.base, subject.tree].every((id) => /^[\da-f]{40,64}$/.test(id))
  );
}

/** The diff between two trees, read from the repository. `arrange` may order its files, and mark their lines. */
export async function showDiff(
  site: Site,
  change: Snapshot,
  prefix: string,
  arrange?: (files: FileDiff[]) => Promise<{ files: FileDiff[]; marker: Marker }>,
): Promise<Shown> {
  const elsewhere =
    shows(site, 'commands') && html`Read it with <code>git diff ${change.base} ${change.tree}</code> in ${change.dir}.`;
  try {
    const diff = await diffOf(change);
    if (diff.length > DIFF_LENGTH)
      return unanchored(html`<p class="notice wait">The change is too large for a page. ${elsewhere}</p>`);
    const arranged = await arrange?.(readDiff(diff));
    return diffView(arranged?.files ?? diff, prefix, arranged?.marker);
  } catch (error) {
    const why = elsewhere && [messageOf(error), ' ', elsewhere];
    return unanchored(html`<p class="notice bad">The change cannot be read on this machine. ${why}</p>`);
  }
}

/** Shows the diff between two subjects. If computing a text diff times out, shows the whole of `after`. */
export async function compare(site: Site, before: unknown, after: unknown, prefix: string): Promise<Content> {
  if (isCode(before) && isCode(after)) return (await showDiff(site, { ...after, base: before.tree }, prefix)).content;
  const [from = '', to = ''] = [before, after].map((each) => `${asText(each).replaceAll('\r\n', '\n')}\n`);
  const patch = createPatch('', from, to, '', '', { context: 2, timeout: 1000 });
  return patch
    ? diffView(patch, prefix).content
    : html`<p>Too much has changed to show line by line.</p><pre>${to}</pre>`;
}
