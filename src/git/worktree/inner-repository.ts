import { existsSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { askGit, git } from '../git.js';
import type { OpenWorktree } from '../open-worktrees.js';
import type { Repository } from '../repository.js';
import { copyIndex } from '../status.js';

/** The files of a git directory, by their paths in it. */
export type Template = Record<string, string>;

/** The git settings copied to a worktree: content conversion, ignore rules and identity, but no remotes or hooks. */
const SHARED_SETTINGS =
  '^(core\\.(autocrlf|eol|filemode|symlinks|ignorecase|excludesfile|attributesfile)$|filter\\.|user\\.)';
const COPIED = ['shallow', 'info/exclude', 'info/attributes'];

/**
 * Builds a worktree's own repository, for agents and tools (such as husky) to query and write. It reads the user's
 * objects but cannot change their refs, hooks or settings. It is plain files, which git reads whatever its ref format.
 */
export async function readTemplate({ root }: Repository): Promise<Template> {
  const paths = ['objects', ...COPIED].flatMap((path) => ['--git-path', path]);
  const [found, tags, settings = ''] = await Promise.all([
    git(root, ['rev-parse', '--show-object-format', '--path-format=absolute', ...paths]),
    git(root, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']),
    askGit(root, ['config', '--includes', '-z', '--get-regexp', SHARED_SETTINGS]),
  ]);
  const [format, objects, ...copied] = found.split('\n');
  const config = [
    format === 'sha1' ? '' : `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${format}\n`,
    ...settings.split('\0').map((entry) => asSetting(entry)),
  ];
  const template: Template = {
    config: config.join(''),
    'objects/info/alternates': `${objects}\n`,
    'packed-refs': tags && `${tags}\n`,
    'refs/heads/.keep': '',
  };
  for (const [index, path] of COPIED.entries()) {
    const text = await readTextIfPresent(copied[index] ?? '');
    if (text) template[path] = text;
  }
  return template;
}

/**
 * Formats a config entry. Filters are stubbed, since their keys stay in the user's git directory: an agent's git sees
 * the plain text, and refuses to overwrite it with the stored form. Git LFS is omitted, as its pointers are harmless.
 */
function asSetting(entry: string): string {
  const [, section, subsection, key = '', value = 'true'] =
    /^(\w+)\.(?:([^\n]*)\.)?([\w-]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  if (!section || (section === 'filter' && subsection === 'lfs')) return '';
  const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = section === 'filter' ? 'clean = cat\nsmudge = false\nrequired = true' : `${key} = ${quote(value)}`;
  return `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n${lines}\n`;
}

/** The user's object directories that the worktree's repository reads through alternates. */
export function objectFolders(template: Template | undefined): string[] {
  const own = template?.['objects/info/alternates']?.trim();
  const file = `${own}/info/alternates`;
  const borrowed = own && existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  return own ? [own, ...borrowed.map((path) => resolve(own, path))] : [];
}

/** Whether a git filter may decrypt secrets into the worktree, whose plain text must not outlive the key. */
export function mayDecrypt(template: Template | undefined): boolean {
  return /^\[filter "(?!lfs")/m.test(template?.config ?? '');
}

/** Replaces whatever `.git` the worktree has. Without a commit, HEAD is unborn. */
export async function writeInnerRepository(worktree: OpenWorktree, template: Template, commit: string | undefined) {
  const gitDir = join(worktree.root, '.git');
  const exclude = [template['info/exclude'] ?? '', ...[...worktree.provided.paths].map(asRule), ''].join('\n');
  const files = { ...template, HEAD: `${commit ?? 'ref: refs/heads/main'}\n`, 'info/exclude': exclude };
  await rm(gitDir, { recursive: true, force: true });
  await Promise.all(Object.entries(files).map(([path, text]) => writeText(join(gitDir, path), text)));
  await copyIndex(worktree.index, join(gitDir, 'index'));
}

/** An ignore rule for exactly this path. */
export function asRule(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;
}
