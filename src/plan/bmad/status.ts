import { isFinished, isHeld, tidyStatus } from './ids.js';

/** Statuses that clearly mean not done. An unrecognised status, such as `Shipped`, contradicts nothing. */
const UNFINISHED = /^(?:backlog|to-?do|draft|ready|approved|proposed|in-progress|not-started|review|blocked)/;

/** What one file says of a story. */
export interface Claim {
  file: string;
  status: string;
}

/** Reconciles the statuses that different files give a story. The first claim takes precedence. */
export function settleStatus(
  id: string,
  claims: readonly Claim[],
): { status: string; obstacle?: string; warning?: string } {
  const [lead, ...others] = claims;
  if (!lead) return { status: tidyStatus(undefined) };
  if (isHeld(lead.status)) return { status: lead.status };
  const says = (other: Claim) =>
    `${lead.file} has story ${id} as ${lead.status}, but ${other.file} has it as ${other.status}.`;
  const refuse = (other: Claim, status: string) => ({ status, obstacle: `${says(other)} Correct one of them.` });

  if (!isFinished(lead.status)) {
    const finished = others.find(({ status }) => isFinished(status));
    return finished
      ? refuse(finished, lead.status)
      : { status: (others.find(({ status }) => isHeld(status)) ?? lead).status };
  }
  const unfinished = lead.status === 'done' ? others.filter(({ status }) => UNFINISHED.test(status)) : [];
  // A passed review often updates only the board. A file still in review is no conflict: both say that the work exists.
  const unbuilt = unfinished.find(({ status }) => !/^(?:review|ready-for-(?:done|qa|merge))/.test(status));
  if (unbuilt) return refuse(unbuilt, unbuilt.status);
  return { status: lead.status, warning: unfinished[0] && `${says(unfinished[0])} It counts as done.` };
}
