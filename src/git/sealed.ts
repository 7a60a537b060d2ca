import { resolve } from 'node:path';
import { readTextIfPresent, replaceText } from '../core/files.js';
import { hash } from '../core/hash.js';
import { git, gitBytes } from './git.js';
import { updateRefs } from './refs.js';
import { resolveRevision } from './repository.js';

const SEALS = 'refs/countersign/seals';
const sealOf = (file: string) => `${SEALS}/${hash(resolve(file)).slice(0, 16)}`;

/** Writes a file that an author could reach, and keeps a copy in git by which an edit to it is seen. */
export async function writeSealed(dir: string, file: string, text: string): Promise<void> {
  await updateRefs(dir, { [sealOf(file)]: await git(dir, ['hash-object', '-w', '--stdin'], { input: text }) });
  await replaceText(file, text);
}

/** The text that was last written, whatever has been done to the file since. One that was never sealed is taken as it is. */
export async function readSealed(dir: string, file: string): Promise<{ text: string; wasEdited: boolean } | undefined> {
  const [text, seal] = await Promise.all([readTextIfPresent(file), resolveRevision(dir, sealOf(file))]);
  if (text === undefined) return undefined;
  const sealed = seal ? (await gitBytes(dir, ['cat-file', 'blob', seal])).toString() : text;
  if (sealed === text) return { text, wasEdited: false };
  // The user may have put another of our files in its place.
  const id = await git(dir, ['hash-object', '--stdin'], { input: text });
  const isOurs = (await git(dir, ['for-each-ref', '--format=%(objectname)', SEALS])).split('\n').includes(id);
  return isOurs ? { text, wasEdited: false } : { text: sealed, wasEdited: true };
}
