import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readText, writeText } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { redactorAt } from '../git/commands.js';
import { statOf } from '../git/paths.js';
import { repositoryOf } from '../git/repository.js';
import { readStatus } from '../git/status.js';
import { readFromTree } from '../git/trees.js';
import { outlineOf } from '../syntax/outline.js';
import { readSource } from '../syntax/source.js';
import { isGenerated, isTestFile, isTestPath } from '../tooling/tampering/paths.js';

const MAX_FILES = 20;
const MAX_BYTES = 200_000;

/**
 * Reads the tests that the writer left in a worktree of the tree `base`. They are kept as text, not in git, where an
 * author could read them. Tests that were added to an existing file become a file of their own. Only files that are
 * named or placed like tests are taken.
 */
export async function readNewTests(dir: string, base: string): Promise<Artifact[]> {
  const { root, prefix } = await repositoryOf(dir);
  const isWanted = (path: string) => {
    const stats = statOf(join(dir, path));
    return isTestPath(path) && !isGenerated(path) && stats?.isFile() && stats.size <= MAX_BYTES;
  };
  const paths = (await readStatus(root))
    .flatMap(({ path, unstaged }) => (unstaged !== ' ' && path.startsWith(prefix) ? path.slice(prefix.length) : []))
    .filter(isWanted)
    .slice(0, MAX_FILES);
  const [old, redact] = [await readFromTree(dir, base, paths), redactorAt(dir)];
  const files: Artifact[] = [];
  for (const name of paths) {
    const [before, content] = [old.get(name), redact(await readText(join(dir, name)))];
    if (before === undefined) files.push({ name, content });
    else if (isTestFile(name)) {
      const known = await titlesIn({ name, content: before });
      const file = await withoutTests({ name: markedName(name), content }, (title) => known.includes(title));
      if (file) files.push(file);
    }
  }
  return files;
}

/** Renames identifiers that the author's tests also declare, since the files of a Go package share one namespace. */
export function avoidingNames(text: string, taken: readonly string[]): string {
  return text.replace(/\w+/g, (word) => (taken.includes(word) ? `${word}Hidden` : word));
}

/** Writes test files into a project, each under another name if its own is taken, and resolves to them as written. */
export async function addTests(dir: string, files: readonly Artifact[]): Promise<Artifact[]> {
  const written: Artifact[] = [];
  for (const file of files) {
    let { name, content } = file;
    const isTaken = () => existsSync(join(dir, name));
    // A fixture or a helper cannot be renamed, since tests refer to it by name.
    if (isTaken() && !isTestFile(name)) continue;
    while (isTaken()) name = markedName(name);
    if (name.endsWith('.java')) content = content.replaceAll(stemOf(file.name), stemOf(name));
    await writeText(join(dir, name), content);
    written.push({ name, content });
  }
  return written;
}

const stemOf = (path: string) => path.replace(/^.*\/|\.\w+$/g, '');

/** Adds "hidden" to a file's name, keeping the prefix and the suffix by which runners find test files. */
function markedName(path: string): string {
  return path.replace(/(?:([._-])(?:test|spec)|(Tests?|IT))?\.\w+$/, (end, joint = '_', suffix) =>
    suffix ? `Hidden${end}` : `${joint}hidden${end}`,
  );
}

export async function titlesIn({ name, content }: Artifact): Promise<string[]> {
  const source = await readSource(name, content);
  return source ? outlineOf(source).tests.map(({ title }) => title) : [];
}

/** A file without some of its tests. Absent if that leaves it none. One that we cannot parse is returned as it is. */
export async function withoutTests(file: Artifact, isOut: (title: string) => boolean): Promise<Artifact | undefined> {
  const source = await readSource(file.name, file.content);
  const tests = source ? outlineOf(source).tests : [];
  const out = tests.filter(({ title }) => isOut(title)).map(({ code }) => code);
  if (out.length > 0 && out.length === tests.length) return undefined;
  const outermost = out.filter((code) => !out.some((other) => other.start < code.start && other.end >= code.end));
  const content = outermost.reduceRight(
    (text, { start, end }) => text.slice(0, start).replace(/(?:await)?\s*$/, '') + text.slice(end),
    file.content,
  );
  return { ...file, content };
}
