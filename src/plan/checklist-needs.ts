import { excerpt } from '../core/text.js';
import { statementsOf, type Umbrella } from './checklist-statements.js';
import { targetsIn } from './checklist-targets.js';
import { type Need, withoutFalseCycles } from './false-cycles.js';
import { type Group, slug } from './groups.js';
import { at, type Page, plain } from './rows.js';

const PHRASE =
  /\b(?:(^depend on|depends (?:up)?on|blocked by|(?:dependenc(?:y|ies)|depends|prerequisites?)(?=:))|after|requires|needs)\b:?\s*/gi;
/** What may follow a bare number that names an item. In "after 2 failures", the number is a count instead. */
const ENDS = /^\s*(?:$|[).;\]_*]|(?:is|are) (?:done|merged|finished|complete)|lands?\b)/;
const GLOSS = /^\s+(?:\(|[-–—]\s)/;
/** Matches the text before a phrase that starts a line, a note or a clause. */
const OPENS = /(?:^|[([\],;:.|–—-])[\s_*]*$/;
const DENIED = /(?:\bno|\bnot|n't|\bnever|\bno longer) $/i;

/** A group's dependencies, and the reason if they are ambiguous. */
export interface Stated {
  needs: Set<string>;
  obstacle?: string;
}

/**
 * Each group's stated dependencies, by group id. An unknown id is kept, so that `checkPlan` rejects the plan. The forms
 * are `(depends on 1 and 2)`, `(after task 1)`, `blocked by SHOP-12`, `depends on tasks 1-3`, `Depends on: TITLE`, and
 * `Task 3 depends on task 1` on a line of its own.
 */
export function statedNeeds(
  { file, rows }: Page,
  groups: readonly Group[],
  umbrellas: readonly Umbrella[],
  warnings: string[],
): Map<string, Stated> {
  const read = needsReader(groups, umbrellas);
  const byId = new Map(umbrellas.map(({ id, members }) => [id, members]));
  const ids = new Set(groups.map(({ id }) => id));
  const stated = new Map(groups.map(({ id }): [string, Stated] => [id, { needs: new Set() }]));
  const found: Need[] = [];
  for (const { subjects, text, line, isTitle } of statementsOf(rows, groups, umbrellas)) {
    const { needs, unclear, doubts } = read(text, isTitle);
    for (const doubt of doubts) warnings.push(at(file, line, doubt));
    for (const subject of subjects) {
      const own = stated.get(subject.id);
      if (own && unclear) own.obstacle ??= at(file, line, unclear);
      for (const { id, isInferred } of needs) {
        const add = (on: string) => found.push({ of: subject.id, on, place: `${file}:${line}`, isInferred });
        const members = byId.get(id);
        // A needed section expands to its members, unless the subject is one of them and would wait for itself.
        if (members && !members.includes(subject)) for (const member of members) add(member.id);
        else if (id !== subject.id && (!members || ids.has(id))) add(id);
      }
    }
  }
  for (const { of, on } of withoutFalseCycles([...ids], found, warnings)) stated.get(of)?.needs.add(on);
  return stated;
}

/** Makes the function that finds, in one line, the ids of the groups and umbrellas that are needed. */
function needsReader(groups: readonly Group[], umbrellas: readonly Umbrella[]) {
  const named = [...umbrellas, ...groups];
  const ids = new Set(named.map(({ id }) => id));
  const repeated = new Set(groups.map(({ repeats }) => repeats));
  const byTitle = new Map(named.map(({ id, title }) => [slug(title.replace(/\([^()]*\)/g, '')), id]));
  const projects = new Set(groups.map(({ id }) => projectOf(id)));
  const isNumbered = named.some(({ id }) => /^[\d.]+$/.test(id));
  const holders = new Map(
    groups.flatMap(({ id, boxes }) => boxes.map(({ text }) => [plain(text).split(/[:\s]|\.\s/, 1)[0], id])),
  );

  return (text: string, isTitle: boolean) => {
    const needs: { id: string; isInferred: boolean }[] = [];
    const doubts: string[] = [];
    let unclear: string | undefined;
    for (const { 0: phrase, 1: isPlain, index } of text.matchAll(PHRASE)) {
      const before = text.slice(Math.max(index - 12, 0), index);
      if (DENIED.test(before)) continue;
      const rest = text.slice(index + phrase.length, index + phrase.length + 500);
      const { targets: all, after } = targetsIn(rest);
      const targets = all.filter(({ isBare }) => !isBare || ENDS.test(after) || (isPlain && GLOSS.test(after)));
      const isClosed = targets.length === 0 || ENDS.test(after);
      const isStated = OPENS.test(before) ? isPlain || isClosed : isPlain && isClosed && isTitle;
      const need = (id: string) => needs.push({ id, isInferred: !isStated });
      for (const { id, label, isTicket } of targets) {
        const byPlace = isTicket || isNumbered ? undefined : groups[Number(id) - 1]?.id;
        const found = ids.has(id) ? id : holders.get(id);
        if (ids.has(label)) need(label);
        else if (repeated.has(id)) unclear ??= `More than one item is numbered ${id}, so what this needs is unclear.`;
        else if (found) need(found);
        else if (byPlace) {
          need(byPlace);
          doubts.push(`The items have no numbers, so ${id} is read as a place in the list: "${byPlace}".`);
        } else if (isTicket ? projects.has(projectOf(id)) : isPlain && isNumbered) need(id);
        else doubts.push(`${id} is not in this plan, so nothing waits for it.`);
      }
      if (targets.length > 0 || /^\W*(?:none|nothing|n\/a|$)/i.test(rest)) continue;
      const name = /^["“]([^"”]+)/.exec(rest)?.[1] ?? rest.split(/[).;]/, 1)[0] ?? '';
      const names = byTitle.has(slug(name)) ? [name] : name.split(/,|\band\b/);
      const titled = names.map((each) => byTitle.get(slug(each)));
      if (isPlain || /^["“]/.test(rest) || text[index - 1] === '(') for (const id of titled) if (id) need(id);
      if (isPlain && titled.includes(undefined))
        doubts.push(`"${excerpt(name)}" names no item, so nothing waits for it.`);
    }
    return { needs, unclear, doubts };
  };
}

function projectOf(ticket: string): string | undefined {
  return /^[A-Z][A-Z\d]*?(?=-|\d+$)/.exec(ticket)?.[0];
}
