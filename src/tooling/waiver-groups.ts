import { hash } from '../core/hash.js';
import type { Snapshot } from '../git/snapshot.js';
import type { ToolingFinding } from './findings.js';
import type { Waiver } from './waivers.js';

/** One waiver id for several findings. Like a finding's own id, it covers only that exact change. */
export interface WaiverGroup {
  id: string;
  /** A file's path, a rule, or `everything`. */
  covers: string;
  count: number;
}

function groupsOf(findings: readonly ToolingFinding[]) {
  const members = new Map<string, Set<string>>();
  for (const { waiverId, rule, location, severity } of findings) {
    if (!waiverId || severity !== 'error') continue;
    for (const covers of ['everything', rule, location?.file ?? rule])
      members.set(covers, (members.get(covers) ?? new Set()).add(waiverId));
  }
  return Array.from(members, ([covers, ids]) => ({ id: hash([...ids].sort().join()).slice(0, 10), covers, ids }));
}

/**
 * The groups that still have several open findings. Ids are computed from all findings, so that waiving one finding
 * does not change its group's id.
 */
export function groupWaivers(
  all: readonly ToolingFinding[],
  now: readonly ToolingFinding[],
): WaiverGroup[] | undefined {
  const open = new Set(now.flatMap(({ severity, waiverId }) => (severity === 'error' ? (waiverId ?? []) : [])));
  const groups = groupsOf(all).map(({ id, covers, ids }) => ({
    id,
    covers,
    count: [...ids].filter((each) => open.has(each)).length,
  }));
  const distinct = [...new Map(groups.toReversed().map((group) => [group.id, group])).values()]
    .reverse()
    .filter(({ count }) => count > 1);
  return distinct.length > 0 ? distinct : undefined;
}

/** Expands a group's waiver, or a waiver in an earlier release's format, into one waiver per finding that it covers. */
export async function expandWaivers(
  waivers: readonly Waiver[],
  findings: readonly ToolingFinding[],
  change: Snapshot,
): Promise<Waiver[]> {
  const groups = new Map(groupsOf(findings).map(({ id, ids }) => [id, [...ids]]));
  const spelt = waivers.flatMap((waiver) => groups.get(waiver.id)?.map((id) => ({ ...waiver, id })) ?? waiver);
  const ids = new Set(spelt.map(({ id }) => id));
  const open = findings.filter(({ waiverId, severity }) => severity === 'error' && waiverId && !ids.has(waiverId));
  const unused = spelt.filter(({ id }) => !findings.some(({ waiverId }) => waiverId === id));
  if (open.length === 0 || unused.length === 0) return spelt;

  const { upgradeWaivers } = await import('../migrate/waivers-1/waivers.js');
  return [...spelt, ...(await upgradeWaivers(unused, open, change))];
}
