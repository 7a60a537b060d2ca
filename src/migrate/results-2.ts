import { type ItemResult, untouched } from '../delivery/result.js';

/** A story's result, from when epics had an engine of their own. */
export interface StoryResult extends Omit<Partial<ItemResult>, 'status'> {
  id: string;
  key: string;
  status: 'completed' | 'failed' | 'blocked' | 'skipped';
}

interface EpicResult {
  epic: string;
  stories: StoryResult[];
  traceability?: { story: string; criterion: string; tests: string[] }[];
  withoutCriteria?: string[];
}

const has = (value: unknown, ...lists: string[]): value is Record<string, unknown[]> =>
  lists.every((name) => Array.isArray((value as Record<string, unknown> | undefined)?.[name]));

export function upgradeItem(item: Pick<ItemResult, 'id' | 'title' | 'status'>): ItemResult {
  return { ...untouched(item, item.status), ...item };
}

export function upgradeStory({ status, ...story }: StoryResult): ItemResult {
  return upgradeItem({ ...story, title: story.key, status: status === 'completed' ? 'landed' : status });
}

function upgradeEpic({ stories, traceability = [], withoutCriteria = [], ...epic }: EpicResult) {
  const items = stories.map((story) => ({
    ...upgradeStory(story),
    proofs: traceability.flatMap(({ story: id, ...proof }) => (id === story.id ? proof : [])),
    unverified: withoutCriteria.includes(story.id)
      ? ['It has no criteria, and was checked by tools and review alone.']
      : [],
  }));
  // Epics were committed to whichever branch the user was on.
  return { ...epic, name: `Epic ${epic.epic}`, branch: 'HEAD', items, warnings: [] };
}

/**
 * Upgrades the result of a plan, an epic, a chain or a chain's link. The kind is detected by shape, since a user's
 * workflow may have the name of a built-in one.
 */
export function upgradeOutput(output: unknown): unknown {
  if (has(output, 'stories', 'issues') && 'epic' in output) return upgradeEpic(output as unknown as EpicResult);
  if (has(output, 'items', 'warnings') && 'branch' in output)
    return { ...output, items: (output.items as ItemResult[]).map(upgradeItem) };
  const { delivery, epics, status } = (output ?? {}) as Record<string, unknown>;
  if (has(delivery, 'stories', 'issues')) return { ...(output as object), delivery: upgradeOutput(delivery) };
  const isChain = status && Array.isArray(epics) && epics.every((link) => link?.epic && link.status);
  return isChain ? { warnings: [], ...(output as object), epics: epics.map(upgradeOutput) } : output;
}

/** `maxFixAttempts` had two older names. */
export function upgradeInput(input: unknown): unknown {
  if (typeof input !== 'object' || !input || !('epics' in input || 'epicOrFile' in input)) return input;
  const { uatRetries, maxRetries = uatRetries, ...rest } = input as Record<string, unknown>;
  return maxRetries === undefined ? input : { maxFixAttempts: maxRetries, ...rest };
}
