import { join } from 'node:path';
import { readLayout } from './layout.js';
import { loadEpic, recordsBeside } from './load-epic.js';
import { markOnBoards, rewrite } from './mark-done.js';
import type { StorySource } from './source.js';
import { addToSection, setStoryStatus } from './story-file.js';

/** Where metrics, handoffs and reports are kept, relative to the project. */
export async function recordsFolder(dir: string): Promise<string> {
  return recordsBeside((await readLayout(dir)).boards[0]);
}

/**
 * The BMad Method's story source: story files, an epics file and, if there is one, `sprint-status.yaml`. Stories run in
 * the order of the sprint status, or else of their ids. `Depends on: Story 1.2` and `Blocks: Story 1.4` override that
 * order.
 */
export const projectFiles: StorySource = {
  load: (dir, epic) => loadEpic(dir, epic),

  async complete(dir, { file, key }, { work, review }) {
    await rewrite(join(dir, file), async (text) =>
      addToSection(
        await addToSection(await setStoryStatus(text, 'done'), 'Dev Agent Record', work),
        'Code Review Record',
        review,
      ),
    );
    await markOnBoards(dir, key);
  },
};
