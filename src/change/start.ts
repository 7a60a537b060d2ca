import { expectClean, expectReady } from '../checkout/readiness.js';
import { branchOf, headOf, type Tolerance } from '../checkout/repository.js';
import { noteUserFiles, type Site, snapshotOf } from '../checkout/snapshot.js';
import { markLeft } from '../checkout/turn/left.js';
import { hash } from '../core/hash.js';
import type { Start } from './options.js';

/** Refuses a checkout that a change could harm, and notes which of its files are the user's. */
export async function claimCheckout(site: Required<Site>, { tolerate }: { tolerate?: Tolerance } = {}): Promise<void> {
  await expectReady(site.dir);
  await expectClean(site.dir, { untracked: 'allowed', tolerate });
  await noteUserFiles(site, tolerate);
}

/** The list of the user's files goes by the id of the change, or of the run, so that it is found after a crash. */
export function siteOf(dir: string, id: string): Required<Site> {
  return { dir, userFiles: hash(id) };
}

export async function startChange(dir: string, id: string): Promise<Start> {
  const site = siteOf(dir, id);
  await claimCheckout(site);
  const [draft, branch, head] = await Promise.all([snapshotOf(site), branchOf(dir), headOf(dir)]);
  await markLeft(draft);
  return { id, draft, branch, head };
}
