import { resolve } from 'node:path';
import { readTextIfPresent, replaceText } from '../core/files.js';
import { hash } from '../core/hash.js';
import { git, gitBytes } from './git.js';
import { updateRefs } from './refs.js';
import { resolveRevision } from './repository.js';

const SEALS = 'refs/countersign/seals';
const sealOf = (file: string) => `${SEALS}/${hash(resolve(file)).slice(0, 16)}`;

/** Writes a file that an author could edit, and stores a copy in git (the seal) so that edits can be detected. */
export async function writeSealed(dir: string, file: string, text: string): Promise<void> {
  await updateRefs(dir, { [sealOf(file)]: await git(dir, ['hash-object', '-w', '--stdin'], { input: text }) });
  await replaceText(file, text);
}

/** Reads the text last written by {@link writeSealed}, ignoring later edits. A file with no seal is read as it is. */
export async function readSealed(dir: string, file: string): Promise<{ text: string; wasEdited: boolean } | undefined> {
  const [text, seal] = await Promise.all([readTextIfPresent(file), resolveRevision(dir, sealOf(file))]);
  if (text === undefined) return undefined;
  const sealed = seal ? (await gitBytes(dir, ['cat-file', 'blob', seal])).toString() : text;
  if (sealed === text) return { text, wasEdited: false };
  // The user may have replaced the file with another sealed file, which does not count as an edit.
  const id = await git(dir, ['hash-object', '--stdin'], { input: text });
  const isOurs = (await git(dir, ['for-each-ref', '--format=%(objectname)', SEALS])).split('\n').includes(id);
  return isOurs ? { text, wasEdited: false } : { text: sealed, wasEdited: true };
}
