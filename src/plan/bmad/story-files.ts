import { join, posix } from 'node:path';
import { readText } from '../../core/files.js';
import type { Document } from '../../document/document.js';
import { idsOfFile, stemOf } from './ids.js';
import { filesIn, isArchived } from './layout.js';
import { best, likeness } from './likeness.js';
import { parseStory } from './parse-story.js';

/** Matches files that are kept with the stories but are not stories, such as indexes and reviews. */
const NOT_A_STORY =
  /(?:^|\/)(?:readme|index|epics?[-_.](?![\d.]+[-_.]story)|tech-spec|validation|retro|chain-|deferred-work|sprint-change-proposal|bmad-|spec-(?![a-z]*\d+[-.]\d))[^/]*$|\/(?:handoffs|uat-fixes|traceability|validations|retrospectives|reviews|tests)\//i;

export interface StoryFile {
  path: string;
  text: string;
  id: string | undefined;
  /** The id in the file's title, which may differ from `id`. */
  titled: string | undefined;
}

export interface ParsedStoryFile extends StoryFile {
  document: Document;
}

/** The markdown files in `folders` that may be stories. */
export async function readStoryFiles(dir: string, folders: readonly string[]): Promise<StoryFile[]> {
  const files: StoryFile[] = [];
  for (const path of await filesIn(dir, folders)) {
    if (!/\.md$/i.test(path) || NOT_A_STORY.test(path)) continue;
    const text = await readText(join(dir, path));
    files.push({ path, text, ...idsOfFile(path, text) });
  }
  return files;
}

export async function parsed(file: StoryFile): Promise<ParsedStoryFile> {
  return { ...file, document: await parseStory(file.text, file.path) };
}

/** Narrows the files that have a story's id to the best matches. More than one result means that it is ambiguous. */
export function likeliest(
  files: readonly ParsedStoryFile[],
  { key, title, folder }: { key?: string; title?: string; folder?: string },
): ParsedStoryFile[] {
  const signs: ((file: ParsedStoryFile) => boolean)[] = [
    ({ path }) => posix.basename(path, '.md') === key,
    // A second attempt at a spec gets `-2` after its name.
    ({ path }) => [stemOf(path), stemOf(path).replace(/-\d$/, '')].includes(key ?? ''),
    ({ path }) => !isArchived(path),
    ({ path }) => posix.dirname(path) === folder,
    // A test plan or a review has the story's id, but no criteria or status.
    ({ document }) => Boolean(document.stories[0]?.criteria.length),
    ({ document }) => document.status !== undefined,
    ({ path }) => /[.-]story\.md$/i.test(path),
    (file) => likeness(nameOf(file), key ?? title ?? '') >= 0.5,
  ];
  const left = signs.reduce((candidates, sign) => best(candidates, sign), [...files]);
  return left.filter(({ text }, index) => left.findIndex((other) => other.text === text) === index);
}

/** A story file's name and title in one string, for fuzzy matching. */
export function nameOf({ path, document }: ParsedStoryFile): string {
  return `${stemOf(path)} ${document.stories[0]?.title ?? ''}`;
}
