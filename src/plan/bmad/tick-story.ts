import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readText, writeText } from '../../core/files.js';
import type { Document, Story } from '../../document/document.js';
import { parseDocument } from '../../document/parse-document.js';
import { tickLines } from '../checkboxes.js';
import { sameId, stemOf } from './ids.js';
import { markOnBoards, rewrite } from './mark-done.js';
import { parseStory } from './parse-story.js';
import type { StoryItem } from './plan-of.js';
import { setStoryStatus } from './story-file.js';
import { checkboxesOf } from './story-tasks.js';

/**
 * Ticks a story's tasks, and sets its status to done in its file and the sprint status. Checkboxes among its criteria,
 * a definition of done or a QA section stay as they are.
 */
export async function tickStory(dir: string, { id, key, file, title, text, outline }: StoryItem): Promise<void> {
  const path = file && join(dir, file);
  const isWritten = path && existsSync(path);
  if (isWritten) await finish(path);
  if (outline) await tickOutline(join(dir, outline.file), id, title);
  if ((await markOnBoards(dir, key ?? stemOf(file ?? id))) || !path) return;
  // With no board, only the story file can record that the story is done, so add a status if it has none.
  if (isWritten) return rewrite(path, (text) => setStoryStatus(text, 'done'));

  // With no file and no board, write a file to record the status. Otherwise the story would be delivered again.
  const body = (text || `# ${title}`).replace(/^#+/, '#').trimEnd();
  await writeText(path, `---\nstatus: done\n---\n\n${body}\n`);
  await finish(path);
}

async function finish(path: string): Promise<void> {
  const document = await parseStory(await readText(path), path);
  await tickLines(path, openTasks(document, document.stories[0]));
  if (document.status !== undefined) await rewrite(path, (text) => setStoryStatus(text, 'done'));
}

async function tickOutline(path: string, id: string, title: string): Promise<void> {
  const document = await parseDocument(await readText(path), { name: path });
  const namesakes = document.stories.filter((each) => each.id && sameId(each.id, id));
  const story = namesakes.find((each) => each.title === title) ?? namesakes[0];
  if (story)
    await tickLines(
      path,
      openTasks(document, story).filter((line) => story.line <= line && line <= story.endLine),
    );
}

function openTasks(document: Document, story: Story | undefined): number[] {
  return checkboxesOf(document, story).tasks.flatMap(({ done, row }) => (done ? [] : row.line));
}
