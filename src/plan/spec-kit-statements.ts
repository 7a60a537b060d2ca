import type { Group } from './groups.js';
import { type Page, plain, type Row, sectionsOf } from './rows.js';

const NEEDS =
  /\b(?:depend(?:s|ent|ing)? (?:up)?on|dependenc(?:y|ies):|depends:|prerequisites?:|requires?|needs|after|blocked by|builds? (?:up)?on|extends)(?![a-z])|依赖|依賴/i;
/** In Japanese and Chinese, these follow what is needed. */
const NEEDS_LAST = /に依存|完了後|が必要|完成后|完成後/;
const DOUBT =
  /\b(?:no|not|none|never|may|might|optional(?:ly)?|without|ideally)\b|n't\b|依存(?:なし|しない)|[無无不]$/i;
const CLAUSE_END = /\s[-–—]\s|[;。]|\.\s|\bbut\b|(?=[,(]\s?(?:can|may|no|independent)\b)/i;
/** The text before these words is a dependency of the text after them. */
const BLOCKS = /\b(?:blocks|must (?:be )?(?:complete|finish|done)\w* before)\b/i;
/** A node in a text diagram, with a dependency note in brackets. */
const NOTED = /([^│|→>►▶]*?)[[(]((?:depends on|after|requires|needs) [^()[\]]*)/gi;
/** A clause that starts with these words states a dependency explicitly. */
const OUTRIGHT =
  /^(?:\W*(?:depends? (?:up)?on|dependenc(?:y|ies):|depends:|prerequisites?:|requires?|needs|blocked by)|\(after)/i;
const NAME = String.raw`(?:(?:user )?stor(?:y|ies)|US|phases?|(?:tasks? )?T)?[ -]?\d+(?:\.\d+)?[a-z]?\b(?!['’])(?:\s*\([^()]*\))?`;
const NAMES = new RegExp(String.raw`^[\s:(\x60]*(?:${NAME}(?:[\s,&+/–\x60-]|and\b)*)+`, 'i');
const ARROW = /→|[-─=]{1,3}[>►▶]/;
/** Arrows on a line with these words suggest an order of work, and are not dependencies. */
const ADVICE = /\b(?:or|priority order|recommend|suggest|team|developer)/i;
const ORDER_HEADING = /dependenc|execution order|依存|依赖|依賴|相依/i;

/** A statement in the plan that `subject` depends on `needed`. Strings name phases by story, number or task. */
export interface Statement<T> {
  subject: T | string;
  needed: string;
  /** The part of `needed` that names phases explicitly. The rest is prose, and may be misread. */
  stated?: string;
  isArrow?: boolean;
  line: number;
}

/**
 * Yields the dependency statements inside the story phases, then those in the sections about dependencies. Besides
 * sentences and arrows, it reads `US1 blocks US3`, a table's "Depends on" column, and `(depends on T012)` on a task.
 */
export function* statementsIn<T extends Group>(
  page: Page,
  stories: readonly T[],
  all: readonly T[],
): Generator<Statement<T>> {
  for (const subject of stories)
    for (const { text, line } of subject.rows) {
      const isLabel = /^(?:depend|prerequisite|requires|blocked by)/i.test(plain(text));
      const stated = isLabel
        ? [plain(text)]
        : (text.match(/(?:[(,;–—-] ?depends on|\((?:after|requires)) [^()]*/gi) ?? []);
      for (const need of stated.flatMap(neededIn)) yield { subject, ...need, line };
    }
  const inPhase = new Set(all.flatMap(({ rows }) => rows));
  const sections = sectionsOf(page.rows).filter(
    ({ heading }) => !inPhase.has(heading) && ORDER_HEADING.test(heading.text),
  );
  yield* listedIn(new Set(sections.flatMap(({ rows }) => rows)));
}

function* listedIn(rows: Iterable<Row>): Generator<Statement<never>> {
  let topic = '';
  let column = -1;
  for (const row of rows) {
    const { line } = row;
    const text = plain(row.kind === 'hidden' ? row.raw : row.text).slice(0, 1000);
    if (!text.startsWith('|')) column = -1;
    else {
      const cells = text.split('|');
      const needed = cells[column] ?? '';
      if (column < 0) column = cells.findIndex((cell) => /depend|requires|blocked by|prerequisite/i.test(cell));
      else if (!DOUBT.test(needed)) yield { subject: cells[1] ?? '', needed, stated: namesAtStart(needed), line };
      continue;
    }
    const verb = text.search(NEEDS);
    const steps = text.split(ARROW);
    if (verb < 0 && steps.length > 1) {
      for (const [index, subject] of ADVICE.test(text) ? [] : steps.slice(1).entries())
        yield {
          subject: firstName(subject),
          needed: firstName(steps[index]?.split(':').at(-1) ?? ''),
          isArrow: true,
          line,
        };
      continue;
    }
    if (row.kind === 'hidden') {
      for (const [, subject = '', note = ''] of text.matchAll(NOTED))
        for (const { needed } of neededIn(note)) yield { subject, needed, line };
      continue;
    }
    const colon = text.search(/[:：]/);
    const cut = colon > 0 && (verb < 0 || colon < verb) ? colon : verb;
    // A line that starts with "Depends on" keeps the subject of the line above it.
    if (text && cut !== 0) topic = cut > 0 ? text.slice(0, cut) : text;
    if (cut >= 0 && !DOUBT.test(topic))
      for (const { needed, stated } of neededIn(text.slice(cut)))
        yield { subject: topic, needed, stated: isName(topic) ? stated : '', line };
    for (const clause of text.split(CLAUSE_END)) {
      const [before = '', after] = clause.split(BLOCKS);
      if (after === undefined || DOUBT.test(before)) continue;
      const [subject, needed] = [firstName(after), before.trim() || topic];
      yield { subject, needed, stated: isName(subject) && isName(needed) ? needed : '', line };
    }
  }
}

/** A step in a chain of arrows, without the remarks after it. */
function firstName(step: string): string {
  return step.trim().split(/(?<=\S)\s*[(;]|\s[-–—]\s|\.\s/, 1)[0] ?? '';
}

function namesAtStart(text: string): string {
  return NAMES.exec(text)?.[0] ?? '';
}

/** Whether a text only names phases, as "User Story 2 (P2)" does and "The docs of US2" does not. */
function isName(text: string): boolean {
  const names = namesAtStart(text);
  return names !== '' && (/[–-] $/.test(names) || !/\p{L}/u.test(text.slice(names.length)));
}

/** The clauses of a sentence that name a dependency, excluding negated or hedged ones. */
function neededIn(text: string): { needed: string; stated: string }[] {
  return text.split(CLAUSE_END).flatMap((clause) => {
    const verb = clause.search(NEEDS);
    if (verb >= 0) {
      if (DOUBT.test(clause.slice(0, verb))) return [];
      const [needed = ''] = clause.slice(verb).split(/parallel|independent|\b(?:blocks|before|not|none)\b/i, 1);
      return { needed, stated: OUTRIGHT.test(clause) ? namesAtStart(needed.replace(NEEDS, '')) : '' };
    }
    const end = clause.search(NEEDS_LAST);
    const needed = clause.slice(0, end);
    return end < 0 || DOUBT.test(clause) ? [] : { needed, stated: isName(needed) ? needed : '' };
  });
}
