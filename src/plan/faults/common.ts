import { CountersignError } from '../../core/errors.js';
import type { Finding } from '../../core/gate.js';
import { excerpt, listed } from '../../core/text.js';
import { type Checkbox, readCheckboxes } from '../checkboxes.js';
import { conflictIn, type Page, plain } from '../rows.js';

const MARKER = /\[NEEDS CLARIFICATION\b[^\]]*\]?/;
/** Templates and checklists speak of the marker without asking anything. */
const ABOUT_MARKERS = /specific question|\bmarkers?\b|\b(?:no|any|all|use|resolved?)\s+\W?\[NEEDS|~~|\bRESOLVED\b/i;

export type Place = { file: string; line: number };

export const error = (rule: string, location: Place, message: string, fix: string): Finding => ({
  rule,
  severity: 'error',
  message,
  fix,
  location,
});
export const warning: typeof error = (...parts) => ({ ...error(...parts), severity: 'warning' });

export function openQuestions(page: Page | undefined): Finding[] {
  return (page?.rows ?? []).flatMap(({ line, text }) => {
    const marker = MARKER.exec(text.replace(/`[^`]*`/g, ''))?.[0];
    const isAsked = marker && !ABOUT_MARKERS.test(text.replace(/(?<=CLARIFICATION:)(?! specific question).*/, ''));
    if (!page || !isAsked) return [];
    const message = `A question is still open: ${excerpt(marker, 160)}`;
    return error('needs-clarification', { file: page.file, line }, message, 'Put the answer in its place.');
  });
}

/** What keeps any document from being built on. */
export function unfinished(page: Page): Finding[] {
  const conflict = conflictIn(page);
  if (!conflict) return openQuestions(page);
  return [
    error('plan-unreadable', { file: page.file, line: conflict.line }, 'A merge conflict begins here.', 'Resolve it.'),
  ];
}

/** For tasks that cite a file of requirements which is not there. */
export function missingSource({ file }: Page, name: string): Finding {
  return error(
    'unknown-requirement',
    { file, line: 1 },
    `The tasks cite ${name}, which does not exist.`,
    'Restore it.',
  );
}

/** Tasks that are ticked while work under them is not. */
export function earlyTicks({ file, rows }: Page): Finding[] {
  const open = new Map<Checkbox, string[]>();
  let parent: Checkbox | undefined;
  for (const box of readCheckboxes(rows)) {
    const [number, own] = [numberOf(box), parent && numberOf(parent)];
    // Unnumbered boxes under a task are often notes that nobody ticks.
    if (!parent || !own || !number?.startsWith(`${own}.`)) parent = number ? box : parent;
    else if (parent.done && !box.done && !box.optional && !box.withdrawn)
      open.set(parent, [...(open.get(parent) ?? []), number]);
  }
  return Array.from(open, ([box, numbers]) =>
    warning(
      'statuses-disagree',
      { file, line: box.row.line },
      `Task ${numberOf(box)} is ticked, but not ${listed(numbers)} under it.`,
      'Tick what is done, or untick the task.',
    ),
  );
}

const numberOf = ({ text }: Checkbox) => /^\d+(?:\.\d+)*/.exec(plain(text))?.[0];

/** Turns a reader's message, which begins with its file and line, into a finding. */
export function located(text: string, fault = error): Finding | undefined {
  const [, file, line, message] = /^(.+?):(\d+): (.*)/s.exec(text) ?? [];
  return file && message ? fault('plan-unreadable', { file, line: Number(line) }, message, '') : undefined;
}

/** Turns a reader's refusal into a finding, and rethrows any other error. */
export function asFault(cause: unknown): Finding[] {
  const fault = cause instanceof CountersignError && located(cause.message);
  if (!fault) throw cause;
  return [fault];
}
