import { existsSync } from 'node:fs';
import { messageOf } from '../../core/errors.js';
import { headOf, headTree } from '../../git/repository.js';
import { currentTree } from '../../git/snapshot.js';
import { interruptibly } from '../action.js';
import { type BaselineFile, findBaselineFile, readBaseline } from '../baseline-file.js';
import { renewBaseline } from '../renew-baseline.js';
import { settingsOf, type ToolFlags } from '../tool-flags.js';
import { isInOwnCall, readEvent, send } from './exchange.js';
import type { HookEvent, Host } from './host.js';
import { type HookFlags, projectOf, withProject } from './place.js';

/** Ensures that a session has a baseline. Prints nothing on success, since hosts pass that output to the model. */
export async function runStartHook(host: Host, given: ToolFlags & HookFlags): Promise<number> {
  let event: HookEvent = {};
  try {
    event = await readEvent(host);
    if (isInOwnCall()) return send(host.quiet);
    await withProject(await projectOf(host, event, given.dir), given, async ({ config }, flags) => {
      const { dir } = flags;
      const file = flags.out ?? (await findBaselineFile(dir));
      const saved = existsSync(file) ? await readBaseline(dir, file) : undefined;
      if (saved && !(event.isNewSession && (await isOutdated(dir, saved)))) return;
      const settings = settingsOf(flags, { ...config.tooling, ...saved?.settings });
      // Take the baseline in a worktree of the last commit, which an agent that is already working cannot edit.
      const base = host.startsAtOnce ? await headOf(dir) : undefined;
      await interruptibly((signal) =>
        renewBaseline(dir, file, { checkout: config.checkout, ...settings }, { base, signal }),
      );
    });
    return send(host.quiet);
  } catch (error) {
    const message = `Countersign took NO BASELINE for this session. ${messageOf(error)}`;
    return send((host.tellAtStart ?? host.tell)(message, event));
  }
}

/** Only a clean checkout counts, since a new baseline would excuse the failures of an agent's uncommitted work. */
async function isOutdated(dir: string, saved: BaselineFile): Promise<boolean> {
  const [tree, committed] = await Promise.all([currentTree({ dir }), headTree(dir)]);
  return tree === committed && tree !== saved.tree;
}
