import { posix } from 'node:path';
import { idKey } from '../../document/dependencies.js';

/** 1.2 comes before 1.10, and 2.6 before 2.6a. */
export function compareIds(a: string, b: string): number {
  return a.localeCompare(b, 'en', { numeric: true });
}

export function epicOf(storyId: string): string {
  return storyId.replace(/[.-][^.-]*$/, '');
}

export function sameId(a: string, b: string): boolean {
  return idKey(a) === idKey(b);
}

/** Normalises an id: `1-2` becomes `1.2`. */
export function tidyId(written: string): string {
  return written.replace(/[-_]/g, '.').toLowerCase();
}

/** A file's name without its extension, and without the `spec-` or `story-` before an id. */
export function stemOf(path: string): string {
  return posix
    .basename(path)
    .replace(/\.md$/i, '')
    .replace(/^(?:spec|story)[-_ ]?(?=[a-z]*\d)/i, '');
}

/** The id in a name such as `1-2-slug.md`, `1.2.slug.md` or `spec-1-2-slug.md`, and the id in the title. */
export function idsOfFile(path: string, text: string): { id: string | undefined; titled: string | undefined } {
  const [titled, named] = [
    /^(?:#|title:)[^\S\r\n]+[^\w\r\n]*story\s+((?:[a-z]*\d+|[a-z]+)(?:[.-]\d+)+[a-z]?)\b/im.exec(
      text.slice(0, 2000),
    )?.[1],
    /^(?!\d{4}-)([a-z]*\d+(?:[._-]\d+)+[a-z]?)(?=[._ -]|$)/i.exec(stemOf(path))?.[1],
  ].map((id) => id && tidyId(id));
  // The file name wins, as tools find a story by it. But in `1-2-3d-view.md`, only the title shows where the id ends.
  const titleCounts = titled && (!named || sameId(named, titled) || named.startsWith(`${titled}.`));
  return { id: titleCounts ? titled : named, titled };
}

/** Normalises a status: `Draft → Ready for Dev` becomes `ready-for-dev`, and `✅ Completed` becomes `done`. */
export function tidyStatus(written: string | undefined): string {
  const status =
    (written?.split(/→|->/).at(-1) ?? '')
      .toLowerCase()
      .match(/[a-z]+/g)
      ?.join('-') ?? 'ready-for-dev';
  return /^(?:done|complete)/.test(status)
    ? 'done'
    : /^(?:(?:ready-for|in)-)?review/.test(status)
      ? 'review'
      : status
          .replace(/^(?:(?:merged|folded|absorbed)-into(?=-(?:story|epic))|replaced-by|obsolete)\b/, 'superseded')
          .replace(/^(?:canceled|dropped|won-?t-(?:do|fix))\b/, 'cancelled')
          .replace(/^(superseded|cancelled|deferred|blocked|awaiting-operator)-.*/, '$1');
}

/** Whether a story is done, or will never be. */
export function isClosed(status: string): boolean {
  return /^(?:done|superseded|cancelled|deferred)$/.test(status);
}

/** Whether a story is done or superseded, so that stories which depend on it can start. */
export function isFinished(status: string): boolean {
  return status === 'done' || status === 'superseded';
}

/** Whether a story is on hold or cancelled. */
export function isHeld(status: string): boolean {
  return /^(?:deferred|cancelled|blocked|awaiting-operator)$/.test(status);
}

/** Whether a story is still to be delivered. */
export function isOpen(status: string): boolean {
  return !isFinished(status) && !isHeld(status);
}

/** Whether a title names setup work or a chore, which needs no acceptance criteria. */
export function isSetup(title: string): boolean {
  return /\b(?:set[- ]?up|scaffold(?:ing)?|bootstrap(?:ping)?|initiali[sz](?:e|ation)|init|boilerplate|skeleton|tooling|chores?|housekeeping|clean[- ]?up|spike)\b/i.test(
    title,
  );
}
