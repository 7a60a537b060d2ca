import { join } from 'node:path';
import { CommanderError } from 'commander';
import { messageOf } from '../core/errors.js';
import type { Verdict } from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import { plural } from '../core/text.js';
import { stampOf, statOf } from '../git/paths.js';
import { headOf } from '../git/repository.js';
import { readSealed, writeSealed } from '../git/sealed.js';
import { currentTree } from '../git/snapshot.js';
import { listIgnored } from '../git/status.js';
import { formatFeedback } from '../report/markdown.js';
import { lastVerdictFile } from './baseline-file.js';
import { isInOwnCall, nothingChecked, readEvent, send } from './hooks/exchange.js';
import type { HookEvent, Host, Reply } from './hooks/host.js';
import { hostIn } from './hooks/hosts.js';
import { type HookFlags, projectOf, withProject } from './hooks/place.js';
import { Streak } from './hooks/streak.js';
import type { Project } from './project.js';

export interface Check {
  /** Everything that the verdict depends on apart from the files, for the cache key. */
  settingsOf(): Promise<unknown>;
  verify(): Promise<Verdict>;
}

/** Reports every error through the host's protocol, since most hosts show nothing when a hook simply fails. */
export async function runStopHook<Flags extends HookFlags & { maxFixAttempts: number }>(
  host: Host,
  given: Flags,
  checkOf: (project: Project, flags: Flags) => Check,
  open: (flags: Flags) => Promise<Project>,
): Promise<number> {
  let event: HookEvent = {};
  let dir: string | undefined;
  try {
    event = await readEvent(host);
    if (isInOwnCall()) return send(host.quiet);
    if (event.isCutShort) return send((await Streak.open(host, event)).end());
    dir = await projectOf(host, event, given.dir);
    if (event.isPaused) return send(await (await Streak.open(host, event, dir)).pause());
    const verdict = await withProject(
      dir,
      given,
      (project, flags) => verifyOnce(flags.dir, checkOf(project, flags)),
      open,
    );
    const streak = await Streak.open(host, event, dir);
    return send(verdict.status === 'passed' ? streak.end() : await refuse(verdict, streak, given.maxFixAttempts));
  } catch (error) {
    return sendUnchecked(await Streak.open(host, event, dir), error);
  }
}

/** If `error` is a usage error in a stop hook's flags, reports it to the host and resolves to the exit code. */
export async function answerHookUsage(error: unknown, args: readonly string[]): Promise<number | undefined> {
  const host = args.includes('verify') && hostIn(` ${args.join(' ')}`);
  if (!host || !(error instanceof CommanderError) || error.exitCode === 0) return undefined;
  if (isInOwnCall()) return send(host.quiet);
  return sendUnchecked(await Streak.open(host, await readEvent(host).catch(() => ({}))), error);
}

async function sendUnchecked(streak: Streak, error: unknown): Promise<number> {
  return send(await streak.tell(nothingChecked(messageOf(error))));
}

async function refuse(verdict: Verdict, streak: Streak, maxFixAttempts: number): Promise<Reply> {
  // The feedback omits waiver ids, since the agent may not give waivers.
  const feedback = formatFeedback({ name: 'your change', verdict });
  if (verdict.status === 'inconclusive')
    return streak.tell(`${nothingChecked('The tools could not give a verdict.')}\n\n${feedback}`);
  const spent = `The work still fails after ${plural(streak.blocks, 'attempt')}, so the agent is allowed to stop.`;
  return (
    (await streak.block(feedback, maxFixAttempts)) ??
    streak.tell(`Countersign: ${spent} It has not passed.\n\n${feedback}`)
  );
}

/** Reuses the last verdict if nothing changed. An agent stops after every reply, and most replies change no file. */
async function verifyOnce(dir: string, { settingsOf, verify }: Check): Promise<Verdict> {
  const file = await lastVerdictFile(dir);
  async function stateOf(): Promise<string> {
    const [tree, head, ignored, settings] = await Promise.all([
      currentTree({ dir }),
      headOf(dir),
      listIgnored(dir),
      settingsOf(),
    ]);
    return fingerprint([tree, head, settings, ignored.map((path) => [path, stampOf(statOf(join(dir, path)))])]);
  }
  const last = JSON.parse((await readSealed(dir, file))?.text ?? 'null') as { state: string; verdict: Verdict } | null;
  if (last?.state === (await stateOf())) return last.verdict;
  const verdict = await verify();
  const isAboutThisTree = 'tree' in verdict && verdict.tree === (await currentTree({ dir }));
  if (verdict.status !== 'inconclusive' && isAboutThisTree)
    await writeSealed(dir, file, JSON.stringify({ state: await stateOf(), verdict }));
  return verdict;
}
