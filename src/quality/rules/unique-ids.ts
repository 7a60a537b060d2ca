import { idKey } from '../../document/dependencies.js';
import type { Position } from '../../document/document.js';
import { sectionFinder } from '../headings.js';
import { defineRule, type Examples } from '../rule.js';
import { at } from '../wording.js';

/** One id is given to two things. It only warns where numbering may start again, or a summary may restate. */
export const uniqueIds = defineRule({
  id: 'unique-ids',
  examines: 'ids',
  severity: 'error',
  *check({ stories, requirements, sections }) {
    const sectionAt = sectionFinder(sections);
    // A requirement that is itself a heading belongs to the section before it.
    const sectionOf = new Map(requirements.map(({ line }) => [line, sectionAt(line - 1)]));
    for (const [first, again] of repeats(stories)) {
      // Stories numbered 1, 2, 3 may start again under each epic.
      yield problem(`Story ${again.id}`, first, again, /^\d+$/.test(again.id ?? ''));
    }
    for (const [first, again] of repeats(requirements)) {
      // In another section, it may be a summary that restates the requirement.
      if (first.text !== again.text)
        yield problem(again.id, first, again, sectionOf.get(first.line) !== sectionOf.get(again.line));
    }
    for (const { criteria } of stories) {
      for (const [first, again] of repeats(criteria)) yield problem(again.id, first, again, true);
    }
  },
});

export const examples: Examples = {
  bad: ['## Story 1.1: A\n## Story 1.1: B', '## Requirements\n- FR1: It saves\n- FR-001: It logs'],
  minor: ['## Story 1: A\n## Story 1: B'],
  good: ['## Story 1.1: A\n## Story 1.10: B', '- FR1: It saves\n## Traceability\n- FR1: Story 1'],
};

function* repeats<T extends { id?: string | undefined }>(items: readonly T[]): Iterable<[first: T, again: T]> {
  const seen = new Map<string, T>();
  for (const item of items) {
    if (!item.id) continue;
    const first = seen.get(idKey(item.id));
    if (first) yield [first, item];
    else seen.set(idKey(item.id), item);
  }
}

function problem(id: string | undefined, first: Position, again: Position, minor: boolean) {
  return {
    message: `${id} is already defined on line ${first.line}.`,
    fix: 'Give each its own id.',
    minor,
    ...at(again),
  };
}
