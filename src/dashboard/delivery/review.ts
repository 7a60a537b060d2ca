import { branchOfRun } from '../../delivery/branch-names.js';
import { entryKey } from '../../delivery/record/branch-record.js';
import type { Review } from '../../delivery/record/review.js';
import { read } from '../../store/records.js';
import type { Run } from '../../workflow/run.js';
import type { Site } from '../site.js';

/** A key in the record of the branch that a run lands on. */
export const keyFor = (run: Run, kind: 'review' | 'waiver', id?: string) =>
  entryKey(run.affinity ?? '', branchOfRun(run), kind, id);

/** The latest summary of the run's branch, which another run may have saved. */
export async function readReview({ store }: Site, run: Run): Promise<Review | undefined> {
  return (await read<Review>(store, keyFor(run, 'review')))?.value;
}
