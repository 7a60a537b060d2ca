import type { Plan, PlanItem } from '../plan.js';
import { matrixIn } from '../requirements.js';
import { readPage } from '../rows.js';
import { unreadMessage } from '../unread-tasks.js';
import { isFinished, isOpen, isSetup, sameId } from './ids.js';
import { parseStory } from './parse-story.js';
import type { PlannedEpic, PlannedStory } from './source.js';
import { checkboxesOf } from './story-tasks.js';

/** A plan item for a story. Its `key` is the story's key in the sprint status. */
export interface StoryItem extends PlanItem {
  /** The outline that holds the story's tasks, if it has no file yet. */
  outline?: PlannedStory['outline'];
}

const STAGES = new Map<string, PlanItem['stage']>([
  ['backlog', 'outline'],
  ['review', 'implemented'],
  ['done', 'implemented'],
]);

/** An epic as a plan, with one item for each story. */
export async function planOf(epic: PlannedEpic): Promise<Plan> {
  const { name, goal, files, background = epic.architecture && [epic.architecture] } = epic;
  const items: StoryItem[] = [];
  const warnings = [...epic.unplaced];
  for (const story of epic.stories) {
    const read = await itemOf(story, epic);
    items.push(read.item);
    warnings.push(...read.warnings);
  }
  return { name, goal, items, files, background, warnings };
}

async function itemOf(story: PlannedStory, epic: PlannedEpic): Promise<{ item: StoryItem; warnings: string[] }> {
  const { id, key, title, content, status, file, outline } = story;
  const document = await parseStory(content, file);
  const [told] = document.stories;
  const criteria = [...(told?.criteria.map(({ text }) => text) ?? []), ...matrixIn(readPage(file, content).rows)];
  const { tasks, strays, unread } = checkboxesOf(document, told);
  const isOwn = (need: string) => epic.stories.some((other) => other.id === need);
  const outside = story.needs
    .filter((need) => !isOwn(need))
    .map((need) => ({ need, status: Object.entries(epic.others).find(([other]) => sameId(other, need))?.[1] }));
  const place = (line: number) => (outline ? `${outline.file}:${outline.line + line - 1}` : `${file}:${line}`);

  const unmet = outside.filter((other) => other.status && !isFinished(other.status));
  const reasons = [
    unmet.length > 0 &&
      `It needs ${unmet.map((other) => `story ${other.need} (${other.status})`).join(', ')} of another epic to be done first.`,
    !content.trim() && (status === 'backlog' ? 'It has no story file, and is in no epics file.' : `${file} is empty.`),
    content.trim() &&
      criteria.length === 0 &&
      !isSetup(title) &&
      `It has no acceptance criteria, so nothing could show that it is done. Add them at ${place(told?.line ?? 1)}.`,
  ];
  const obstacle = story.obstacle ?? (isOpen(status) ? reasons.filter(Boolean).join(' ') : '');
  const unticked = strays.filter(({ done }) => !done);
  const warnings = [
    ...outside
      .filter((other) => !other.status)
      .map(({ need }) => `${place(told?.line ?? 1)}: story ${id} needs story ${need}, whose status was not found.`),
    ...unticked
      .slice(0, 1)
      .map(
        ({ row }) =>
          `${place(row.line)}: unticked checkboxes that are neither tasks nor criteria stay as they are (${unticked.length}).`,
      ),
  ];
  const leftOver = status === 'done' ? tasks.filter(({ done }) => !done) : [];
  const unfinished = leftOver
    .slice(0, 1)
    .map(({ row }) => `${place(row.line)}: story ${id} has unticked tasks (${leftOver.length}). It counts as done.`);
  return {
    item: {
      id,
      key,
      title,
      text: content,
      status,
      needs: story.needs.filter(isOwn),
      criteria,
      tasks: tasks.map(({ text, done }) => ({ text, done })),
      file,
      ...(STAGES.has(status) && { stage: STAGES.get(status) }),
      ...(status !== 'backlog' && !outline && content && { line: told?.line ?? 1 }),
      ...(outline && tasks.length > 0 && { outline }),
      ...(obstacle && { obstacle }),
    },
    warnings: [
      ...(isOpen(status) ? warnings : unfinished),
      ...unread.map((row) => `${place(row.line)}: ${unreadMessage(row)}`),
    ],
  };
}
