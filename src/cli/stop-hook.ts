import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stampOf, statOf } from '../checkout/paths.js';
import { findRepository, headOf, repositoryOf } from '../checkout/repository.js';
import { readWork } from '../checkout/snapshot.js';
import { listIgnored } from '../checkout/status.js';
import { readJsonIfPresent, readTextIfPresent, replaceText, writeText } from '../core/files.js';
import type { Verdict } from '../core/gate.js';
import { fingerprint, hash } from '../core/hash.js';
import { plural } from '../core/text.js';
import { formatFeedback } from '../report/markdown.js';
import { note } from './output.js';

export interface Hook {
  /** The project, if a flag names it. */
  dir: string | undefined;
  maxBlocks: number;
  /** All besides the files that a verdict on this project depends on. */
  settingsOf(dir: string): Promise<unknown>;
  verify(dir: string): Promise<Verdict>;
}

/** Exit code 2 sends stderr back to the agent. Any other code but 0 lets it stop, and shows stderr to the person. */
export async function runAsHook(hook: Hook): Promise<number> {
  const event = process.stdin.isTTY ? {} : JSON.parse((await text(process.stdin)).trim() || '{}');
  const dir = await inWorkTreeOf(event.cwd, resolve(hook.dir ?? process.env.CLAUDE_PROJECT_DIR ?? event.cwd ?? '.'));
  const { stateDir } = await repositoryOf(dir);
  const verdict = await verifyOnce(hook, dir, join(stateDir, `verdict-${hash(dir).slice(0, 10)}.json`));
  const counter = join(stateDir, `blocks-${hash(String(event.session_id))}`);
  const blocks = event.stop_hook_active ? Number((await readTextIfPresent(counter)) ?? 0) : 0;
  await rm(counter, { force: true });
  if (verdict.status === 'passed') return 0;

  // The ids are left out, since waivers are not the agent's to give.
  note(formatFeedback({ name: 'your change', verdict }));
  if (verdict.status === 'inconclusive') return 1;
  if (blocks >= hook.maxBlocks) {
    note(
      `The work still fails after ${plural(blocks, 'attempt')}, so the agent is allowed to stop. It has not passed.`,
    );
    return 1;
  }
  await writeText(counter, String(blocks + 1));
  return 2;
}

/** A host's project folder stays on the main checkout while its agent works in another work tree of it. */
async function inWorkTreeOf(cwd: unknown, project: string): Promise<string> {
  const [main, used] = await Promise.all([
    findRepository(project),
    typeof cwd === 'string' ? findRepository(cwd) : undefined,
  ]);
  const commonOf = ({ gitDir }: { gitDir: string }) => gitDir.replace(/\/worktrees\/[^/]+$/, '');
  return main && used && main.root !== used.root && commonOf(main) === commonOf(used)
    ? join(used.root, main.prefix)
    : project;
}

/** An agent stops after every reply, and most replies change no file. */
async function verifyOnce({ settingsOf, verify }: Hook, dir: string, file: string): Promise<Verdict> {
  async function stateOf(): Promise<string> {
    const [{ tree }, head, ignored, settings] = await Promise.all([
      readWork({ dir }),
      headOf(dir),
      listIgnored(dir),
      settingsOf(dir),
    ]);
    return fingerprint([tree, head, settings, ignored.map((path) => [path, stampOf(statOf(join(dir, path)))])]);
  }
  const last = await readJsonIfPresent<{ state: string; verdict: Verdict }>(file);
  if (last?.state === (await stateOf())) return last.verdict;
  const verdict = await verify(dir);
  const isAboutThisTree = 'tree' in verdict && verdict.tree === (await readWork({ dir })).tree;
  if (verdict.status !== 'inconclusive' && isAboutThisTree)
    await replaceText(file, JSON.stringify({ state: await stateOf(), verdict }));
  return verdict;
}
