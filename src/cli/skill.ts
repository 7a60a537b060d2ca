import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { readText, readTextIfPresent, writeText } from '../core/files.js';

const SKILL = 'skills/countersign/SKILL.md';
/** Claude Code reads `.claude`. Codex, Gemini CLI, OpenCode, Cursor and Copilot read `.agents`. */
const PLACES = ['.agents', '.claude'].map((folder) => `${folder}/${SKILL}`);
const OFFER = 'A skill teaches your coding agent to write plans that can be checked, and to call verify and deliver.';

/** Installs the skill if `isWanted`, or if the user agrees at a prompt. Resolves to the new files and a message. */
export async function offerSkill(
  isWanted: boolean | undefined,
  mayAsk: boolean,
): Promise<{ created: string[]; message: string }> {
  if (!isWanted && PLACES.some(existsSync)) return { created: [], message: '' };
  if (!isWanted && !(mayAsk && (await agrees())))
    return { created: [], message: `${OFFER} To install it:\n  countersign init --skill` };
  const text = await readText(join(dirname(createRequire(import.meta.url).resolve('countersign/package.json')), SKILL));
  const created: string[] = [];
  const lines: string[] = [];
  for (const path of PLACES) {
    const existing = await readTextIfPresent(path);
    if (existing === undefined) await writeText(path, text).then(() => created.push(path));
    const differs =
      existing !== undefined && existing !== text && ", which differs from this release's. Delete it to get that";
    lines.push(`${existing === undefined ? 'Created' : 'Kept'} ${path}${differs || ''}`);
  }
  return { created, message: lines.join('\n') };
}

async function agrees(): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(`${OFFER}\nInstall it in .agents/skills and .claude/skills? [y/N] `)
    .catch(() => '');
  terminal.close();
  return /^y/i.test(answer.trim());
}
