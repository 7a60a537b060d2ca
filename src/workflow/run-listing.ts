import { keyOf, newestFirst } from '../store/records.js';
import { wordPrefixes } from '../store/words.js';
import { keys } from './keys.js';
import type { RunFields, RunWait } from './run.js';

/** The most words indexed for a run. Each costs a write when the run is created. */
const WORDS = 16;
/** The metadata keys that the CLI sets for its own use. */
const OWN_METADATA = ['command', 'definition', 'delivery'];

/** The prefix under which runs that wait for one kind of thing are listed. */
export const waitingFor = (reason: RunWait['reason']) => keys.byStatus(`waiting-for-${reason}`);

/** The suffix of a run's key in every index. */
const placeOf = ({ createdAt, id }: RunFields) => keyOf(newestFirst(createdAt), id);

export function waitKeys(run: RunFields): string[] {
  return [...new Set(run.waiting.map(({ reason }) => reason))].map((reason) => waitingFor(reason) + placeOf(run));
}

/** The short values at the top of a run's input and metadata, which tell it from others of its workflow. */
export function labelsOf({ input, metadata = {} }: RunFields): string[] {
  const given = typeof input === 'object' && input !== null ? Object.values(input).slice(0, WORDS) : [input];
  const noted = Object.entries(metadata).flatMap(([name, value]) => (OWN_METADATA.includes(name) ? [] : value));
  return [...noted, ...given.flatMap((value) => (Array.isArray(value) ? value.slice(0, WORDS) : value))].flatMap(
    (value) => (typeof value === 'string' || typeof value === 'number' ? String(value).slice(0, 200) : []),
  );
}

export function wordKeys(run: RunFields): string[] {
  return wordPrefixes('runs', [run.workflow, run.id, ...labelsOf(run)], WORDS).map((prefix) => prefix + placeOf(run));
}
