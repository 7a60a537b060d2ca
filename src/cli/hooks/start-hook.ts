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

/** Sees to it that a session has a baseline. It says nothing on success, since hosts give such output to the model. */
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
      // A private copy of the last commit is out of the reach of an agent that is already at work.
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

/** Uncommitted changes may be an agent's unfinished work, whose failures a new baseline would excuse. */
async function isOutdated(dir: string, saved: BaselineFile): Promise<boolean> {
  const [tree, committed] = await Promise.all([currentTree({ dir }), headTree(dir)]);
  return tree === committed && tree !== saved.tree;
}
