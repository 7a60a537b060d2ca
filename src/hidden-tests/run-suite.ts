import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, messageOf } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { COULD_NOT_RUN, isTitled, type TestCase, WHOLE_COMMAND } from '../tooling/reports/test-case.js';
import { inTestWorktree, type TestWorktree, type TestWorktreeOptions } from '../tooling/test-worktree.js';
import { addTests, titlesIn } from './test-files.js';

/** The results of some test files on a tree, in a worktree that no author can read. Skipped tests are left out. */
export async function runSuite(dir: string, tree: string, files: readonly Artifact[], options: TestWorktreeOptions) {
  if (files.length === 0) return [];
  const run = () => inTestWorktree(dir, tree, options, (worktree) => runIn(worktree, files));
  return options.queue ? options.queue(run) : run();
}

async function runIn(worktree: TestWorktree, files: readonly Artifact[]): Promise<TestCase[]> {
  const written = await addTests(worktree.dir, files);
  const names = written.map(({ name }) => name);
  const titles = (await Promise.all(written.map(titlesIn))).flat();
  const results = await worktree.runWhole(names).catch(async (error): Promise<TestCase[]> => {
    if (!hasCode(error, 'inconclusive')) throw error;
    // Run without the hidden tests, to see whether they broke the run or the command only gives an exit code.
    for (const name of names) await rm(join(worktree.dir, name));
    const without = await worktree.runWhole();
    if (!without.some(({ name }) => name === WHOLE_COMMAND))
      return [{ name: COULD_NOT_RUN, status: 'failed', message: messageOf(error) }];
    await addTests(worktree.dir, files);
    return worktree.runWhole();
  });
  const isOwn = (test: TestCase) =>
    test.file
      ? names.includes(test.file)
      : [COULD_NOT_RUN, WHOLE_COMMAND].includes(test.name) ||
        titles.some((title) => isTitled(test, title)) ||
        (titles.length === 0 && written.some(({ content }) => content.includes(test.name)));
  return results.filter((test) => test.status !== 'skipped' && isOwn(test));
}
