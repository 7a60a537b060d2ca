import { invalid } from '../../core/errors.js';
import { orderByNeeds } from '../../core/graph.js';
import type { Dependency, Story } from '../../document/document.js';
import { type Need, withoutFalseCycles } from '../false-cycles.js';
import { isFinished, tidyId } from './ids.js';
import type { PlannedStory } from './source.js';

/** Matches a label in a dependencies section that introduces later stories rather than prerequisites. */
const LATER =
  /^[#*_\s-]*(?:subsequent|next|future|follow[- ]?(?:up|on)|later|dependent|downstream)\b|depends? on this/i;
const NOT_YET = /\((?:future|later|not required|not blocking|non-blocking)\b/i;
/** An explicit dependency: a label or a verb, then story ids, followed by at most a title or a status. */
const OUTRIGHT =
  /^(?:\d+\. )?[^\p{L}\d]*(?:\[.\] )?(?:[^:\d]{1,30}:\W*)?(?:(?:depends on|requires|blocked by|blocks) )?(?:(?:and (?=\p{L}))?(?:\p{L}+[ -])?\d+(?:[.-]\d+)*[a-z]?(?![.-]?\d)[\s,&/*\]]*)+?(?:$|\.$|\.\s|[:(]|(?<=\s)[–—-]\s|must\b|(?:is |are )?(?:complete|done))/iu;

/** A story as read from its file or its outline. `text` starts at line `from`. */
interface StoryText {
  file: string;
  story: Story;
  text: string;
  from: number;
}

/** A statement that a story needs or blocks the story `target`, and its file and line. */
export interface Link {
  relation: Dependency['relation'];
  target: string;
  place: string;
  isInferred: boolean;
}

/** What a story depends on, without the later stories that it lists in the same section. */
export function statedNeeds({ story: { dependencies }, text, from }: StoryText): Dependency[] {
  const lines = text.split('\n');
  return dependencies.filter(({ relation, line }) => {
    const upTo = lines.slice(0, line - from + 1);
    const own = upTo.at(-1) ?? '';
    const label = upTo.findLast((each) => /^(?:#|[^\s\d+-])/.test(each) && !each.startsWith('* ')) ?? '';
    return relation === 'needs' && !LATER.test(label) && !LATER.test(own) && !NOT_YET.test(own);
  });
}

export function linksOf(account: StoryText): Link[] {
  const lines = account.text.split('\n');
  return [...statedNeeds(account), ...account.story.dependencies.filter(({ relation }) => relation === 'blocks')]
    .filter(({ kind }) => kind === 'story')
    .map(({ relation, target, line }) => ({
      relation,
      target: tidyId(target),
      place: `${account.file}:${line}`,
      isInferred: isProse(lines[line - account.from] ?? '', target),
    }));
}

/** Whether a line names `target` within a sentence or beside an arrow, where the direction is uncertain. */
function isProse(line: string, target: string): boolean {
  const lead = OUTRIGHT.exec(line.trim().slice(0, 200))?.[0];
  return !lead || /[→←]|->|<-|\b(?:this|will)\b/i.test(line) || (line.includes(target) && !lead.includes(target));
}

/** Sorts the stories so that each follows its dependencies. Throws on a cycle of explicitly stated dependencies. */
export function inOrder(
  stories: readonly Omit<PlannedStory, 'needs'>[],
  stated: readonly Need[],
  warnings: string[],
): PlannedStory[] {
  const open = new Set(stories.flatMap(({ id, status }) => (isFinished(status) ? [] : id)));
  const needs = [
    ...withoutFalseCycles(
      [...open],
      stated.filter(({ of }) => open.has(of)),
      warnings,
    ),
    ...stated.filter(({ of }) => !open.has(of)),
  ];
  const needsOf = (id: string) => [
    ...new Set(needs.filter(({ of, on }) => of === id && on !== id).map(({ on }) => on)),
  ];
  const byId = new Map(stories.map((story) => [story.id, { ...story, needs: needsOf(story.id) }]));
  for (;;) {
    const { order, cycles } = orderByNeeds([...byId.keys()], (id) => byId.get(id)?.needs ?? []);
    const [cycle] = cycles;
    if (!cycle) return order.flatMap((id) => byId.get(id) ?? []);
    const members = cycle.slice(0, -1).flatMap((id) => byId.get(id) ?? []);
    // A finished story waits for nothing, so a cycle through it is harmless and can be broken there.
    const done = members.find(({ status }) => isFinished(status));
    if (!done) {
      const places = members.map(
        ({ id }, index) => needs.find(({ of, on }) => of === id && on === cycle[index + 1])?.place,
      );
      throw invalid(`These stories need each other in a cycle: ${cycle.join(' → ')}. See ${places.join(', ')}.`);
    }
    byId.set(done.id, { ...done, needs: done.needs.filter((id) => !cycle.includes(id)) });
  }
}
