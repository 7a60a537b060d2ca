import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { CountersignError, hasCode, invalid, messageOf } from './errors.js';

/** Reads a UTF-8 file, without its byte-order mark. */
export async function readText(path: string): Promise<string> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (cause) {
    if (hasCode(cause, 'ENOENT')) throw new CountersignError('not-found', `${path} does not exist.`, { cause });
    throw invalid(`${path} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

export async function readTextIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readText(path);
  } catch (error) {
    if (hasCode(error, 'not-found')) return undefined;
    throw error;
  }
}

/** Writes a file, creating its folder. */
export async function writeText(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}

/** Writes a file so that a crash leaves the old text or the new, and never half. */
export async function replaceText(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeText(draft, text);
  await rename(draft, path);
}

/** Does not validate the result, so use it only for the library's own files. */
export async function readJsonIfPresent<T>(path: string): Promise<T | undefined> {
  try {
    return (await readJson(path)) as T;
  } catch (error) {
    if (hasCode(error, 'not-found')) return undefined;
    throw error;
  }
}

export async function readJson(path: string): Promise<unknown> {
  const text = await readText(path);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw invalid(`${path} is not JSON: ${messageOf(cause)}`, { cause });
  }
}
