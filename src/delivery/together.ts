import { bullets, paragraphs } from '../agent/prompt.js';
import { branchRef, commitsOn } from '../git/branch.js';
import { asTrailer } from '../git/commit.js';
import { headOf } from '../git/repository.js';
import type { CheckedItem, CheckedPlan } from '../plan/read-plan.js';
import type { Bookkeeping, PlanRun } from './assignment.js';
import { UPDATE } from './update.js';

/** The id of the round after a plan's last item. The round's title begins with this word, so reports omit the id. */
export const TOGETHER = '(together)';

const WHOLE =
  "The plan's items work together: whoever goes through the project's real entry points, such as its exports, its commands or its routes, can use each of them, also on what another has made.";

/** The `(together)` round as an item with no code to write. It has the criteria that no single item could prove. */
export function togetherItem({ items, criteria = [] }: CheckedPlan): CheckedItem {
  const described = items.map(({ title, criteria: own }) => paragraphs(`## ${title}`, bullets(own)));
  return {
    id: TOGETHER,
    title: 'Together, the items work',
    text: paragraphs(
      '# The whole plan',
      'Each of these items has been delivered, and has passed its own tests.',
      ...described,
    ),
    // A `done` item gets no empty commit, so the round commits nothing unless it adds a test or a fix.
    status: 'done',
    needs: [],
    tasks: [],
    criteria: [...criteria, ...(items.length > 1 ? [WHOLE] : [])],
  };
}

export function togetherBooks(books: Bookkeeping): Bookkeeping {
  return {
    ...books,
    headerOf: (_item, fixed) =>
      fixed.length > 0 ? "fix: make the plan's items work together" : "test: check the plan's items together",
    recordsOf: () => ({ write() {} }),
  };
}

/**
 * Whether to run the `(together)` round: an item has landed since the last such round, and some item passed hidden
 * tests.
 */
export async function isTogetherDue({ resources: { dir }, opening }: PlanRun): Promise<boolean> {
  const commits = (await commitsOn(dir, [branchRef(opening.branch)], [await headOf(dir)])).filter(
    ({ trailers }) => trailers.Plan === asTrailer(opening.mark) && trailers.Item && trailers.Item !== UPDATE,
  );
  return (
    commits[0]?.trailers.Item !== TOGETHER &&
    commits.some(({ trailers }) => trailers.Checks?.includes('hidden-tests passed'))
  );
}
