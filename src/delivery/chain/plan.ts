import { posix } from 'node:path';
import { stringify } from 'yaml';
import { invalid } from '../../core/errors.js';
import { orderByNeeds } from '../../core/graph.js';
import { expectOption } from '../../core/options.js';
import { epicOf, isClosed, isOpen, sameId } from '../../plan/bmad/ids.js';
import type { StorySource } from '../../plan/bmad/source.js';
import { expectEpicId } from '../epic/options.js';
import type { ChainInput } from './options.js';

export interface PlannedLink {
  id: string;
  name: string;
  /** The epics in the chain that this one depends on. */
  needs: string[];
  /** The unfinished epics outside the chain that this one depends on. */
  unmet: string[];
  stories: number;
  /** `accept` means that no story is left to deliver, so only the acceptance tests run. */
  action: 'deliver' | 'accept' | 'skip';
}

export interface ChainPlan {
  /** In the order of delivery. */
  epics: PlannedLink[];
  records: string;
}

export const planPath = (records: string) => posix.join(records, 'chain-plan.yaml');

export async function planChain(
  dir: string,
  source: StorySource,
  { epics, startFrom, skipDone }: ChainInput,
): Promise<ChainPlan> {
  expectOption(Array.isArray(epics) && epics.length > 0, 'epics', 'a list of ids, such as ["1", "2"]', epics);
  const links = new Map<string, PlannedLink>();
  let records = '';
  for (const id of new Set(epics)) {
    expectEpicId(id);
    const epic = await source.load(dir, id);
    const inChain = (other: string) => epics.find((each) => sameId(each, other));
    const isUnfinished = (other: string) =>
      Object.entries(epic.others).some(([story, status]) => sameId(epicOf(story), other) && !isClosed(status));
    links.set(id, {
      id,
      name: epic.name,
      needs: [...new Set(epic.needs?.flatMap((other) => inChain(other) ?? []))],
      unmet: epic.needs?.filter((other) => !inChain(other) && isUnfinished(other)) ?? [],
      stories: epic.stories.length,
      action: epic.stories.some(({ status }) => isOpen(status) || (status === 'done' && !skipDone))
        ? 'deliver'
        : 'accept',
    });
    records ||= epic.records;
  }
  const { order, cycles } = orderByNeeds([...links.keys()], (id) => links.get(id)?.needs ?? []);
  if (cycles[0]) throw invalid(`These epics need each other in a cycle: ${cycles[0].join(' → ')}.`);
  const first = startFrom === undefined ? 0 : order.findIndex((id) => sameId(id, startFrom));
  if (first < 0) throw invalid(`There is no epic "${startFrom}" to start from. The order is ${order.join(', ')}.`);
  const ordered = order.flatMap((id) => links.get(id) ?? []);
  return { epics: ordered.map((link, index) => (index < first ? { ...link, action: 'skip' } : link)), records };
}

export function formatPlan({ epics }: ChainPlan): string {
  return stringify({ execution_order: epics.map(({ id }) => id), epics }, { aliasDuplicateObjects: false });
}
