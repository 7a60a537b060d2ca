import { readdir, stat } from 'node:fs/promises';
import { join, posix, relative, resolve, sep } from 'node:path';
import { fdir } from 'fdir';
import { hasCode } from '../core/errors.js';
import { readText, readTextIfPresent } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { checkSize } from '../document/markdown/limits.js';
import { readCheckboxes } from './checkboxes.js';
import { conflictIn, type Page, readPage, refusal } from './rows.js';

const PLAN_FILE = /^(?:tasks|spec|plan|requirements|bugfix|design|proposal|research|quickstart|data-model)\.md$/;
const DOCUMENT = /\.(?:md|markdown|txt|ya?ml|json|graphql|proto|sql|ts)$/i;

/** A path as plans hold it: relative to the project, with forward slashes. */
export function projectPath(dir: string, path: string): string {
  return relative(dir, resolve(dir, path)).split(sep).join('/') || '.';
}

/** Whether the path, which must exist, is a folder. */
export async function isFolder(dir: string, path: string): Promise<boolean> {
  return (await stat(resolve(dir, path))).isDirectory();
}

/** The folder that a path names or is in, and its entries. No entries if the path is an unrelated checklist. */
export async function folderOf(dir: string, path: string): Promise<{ folder: string; names: Set<string> }> {
  const named = projectPath(dir, path);
  const isFile = !(await isFolder(dir, named));
  const folder = isFile ? posix.dirname(named) : named;
  const isApart = isFile && !PLAN_FILE.test(posix.basename(named)) && (await hasCheckboxes(dir, named));
  return { folder, names: new Set(isApart ? [] : await readdir(join(dir, folder))) };
}

/** Whether it is a markdown file with a checkbox. */
export async function hasCheckboxes(dir: string, file: string): Promise<boolean> {
  if (!/\.(?:md|markdown)$/i.test(file)) return false;
  return readCheckboxes(readPage(file, await readText(join(dir, file))).rows).length > 0;
}

/** Reads a file of the plan, if it is there. */
export async function pageIfPresent(dir: string, file: string): Promise<Page | undefined> {
  const text = await readTextIfPresent(join(dir, file));
  if (text === undefined) return undefined;
  if (text.includes('\0')) throw refusal(file, 1, 'It holds NUL bytes, so it is binary or UTF-16. Save it as UTF-8.');
  checkSize(text, `${file}:1: It`);
  const page = readPage(file, text);
  const conflict = conflictIn(page);
  if (conflict) throw refusal(file, conflict.line, 'A merge conflict begins here. Resolve it first.');
  if (page.unclosed)
    throw refusal(
      file,
      page.unclosed.line,
      'This code fence or comment is never closed, and hides the checkboxes after it.',
    );
  return page;
}

/** Reads the file of checkboxes. `remedy` says how to get one. */
export async function taskPage(dir: string, file: string, remedy: string): Promise<Page> {
  const page = await pageIfPresent(dir, file);
  if (!page) throw refusal(file, 1, `It does not exist. ${remedy}`);
  if (readCheckboxes(page.rows).length === 0)
    throw refusal(file, 1, 'It has no checkboxes. Write each task as a list item, such as "- [ ] Add a login page".');
  return page;
}

/** The documents in a folder and below it, sorted. None, if there is no such folder. */
export async function documentsUnder(dir: string, folder: string): Promise<string[]> {
  // Symlinks could lead outside the project. Errors are thrown so that an unreadable folder does not look empty.
  const walk = new fdir({ excludeSymlinks: true }).withRelativePaths().withErrors();
  const paths = await walk
    .crawl(resolve(dir, folder))
    .withPromise()
    .catch((error: unknown) => {
      if (hasCode(error, 'ENOENT') || hasCode(error, 'ENOTDIR')) return [];
      throw error;
    });
  return paths.flatMap((path) => (DOCUMENT.test(path) ? posix.join(folder, path) : [])).sort();
}

/** Reads the files as artifacts, skipping any that are missing or blank. */
export async function backgroundOf(dir: string, files: readonly string[]): Promise<Artifact[]> {
  const background: Artifact[] = [];
  for (const name of new Set(files)) {
    const content = await readTextIfPresent(join(dir, name));
    if (content?.trim()) background.push({ name, content });
  }
  return background;
}

/** A folder's base name. The path is resolved first, so that `.` gives the project's name. */
export function nameOf(dir: string, folder: string): string {
  return posix.basename(resolve(dir, folder).split(sep).join('/'));
}
