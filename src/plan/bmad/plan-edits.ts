import { posix } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { parseDocument } from '../../document/parse-document.js';
import { mayHoldStories, SPRINT_STATUS } from './layout.js';
import { parseStory } from './parse-story.js';
import type { PlannedStory } from './source.js';

/** Detects an edit that changes a status, criterion or dependency. An author may still tick tasks and add notes. */
export function changesPlan(stories: readonly Pick<PlannedStory, 'file'>[] = []) {
  const files = new Set(stories.map(({ file }) => file));
  const folders = new Set(Array.from(files, posix.dirname));
  return async ({ path, before, after }: { path: string; before?: string; after?: string }): Promise<boolean> => {
    if (/^(?:docs|_bmad-output)\//.test(path) && SPRINT_STATUS.test(path)) return true;
    if (!/\.md$/i.test(path)) return files.has(path);
    if (!folders.has(posix.dirname(path)) && !mayHoldStories(path)) return false;
    return (
      (files.has(path) && after === undefined) ||
      (await termsOf(before, files.has(path))) !== (await termsOf(after, files.has(path)))
    );
  };
}

async function termsOf(text: string | undefined, isStory: boolean): Promise<string> {
  try {
    const { status, stories } = await (isStory ? parseStory(text ?? '') : parseDocument(text ?? ''));
    const terms = stories.map(({ id, criteria, dependencies }) => [
      id,
      criteria.map((criterion) => criterion.text),
      dependencies.map(({ target }) => target),
    ]);
    return JSON.stringify([status, terms]);
  } catch (error) {
    if (!hasCode(error, 'limit-exceeded')) throw error;
    return text ?? '';
  }
}
