import { hash } from '../core/hash.js';
import { ascending, keyOf, newestFirst } from '../store/records.js';
import type { RunFields, RunState } from './run.js';

/** Where the parts of a run are stored. */
export const keys = {
  run: (id: string) => keyOf('run', id),
  lease: (id: string) => keyOf('lease', 'run', id),
  /** Everything under this prefix goes when the run is pruned. */
  journal: (id: string) => keyOf('journal', id, ''),
  log: (id: string, seq?: number) => keyOf('journal', id, 'log', seq === undefined ? '' : ascending(seq)),
  blob: (id: string, hash: string) => keyOf('journal', id, 'blob', hash),
  activity: (id: string) => keyOf('journal', id, 'activity'),
  signal: (id: string, name: string) => keyOf('journal', id, 'signal', hash(name)),
  child: (id: string, childId = '') => keyOf('journal', id, 'child', childId),
  listing: (run?: RunFields) => (run ? keyOf('runs', newestFirst(run.createdAt), run.id) : keyOf('runs', '')),
  /** Like `listing`, for the runs with one status. */
  byStatus: (status: string, run?: RunFields) =>
    keyOf('runs-by', status, ...(run ? [newestFirst(run.createdAt), run.id] : [''])),
  /** Like `listing`, for the runs with one metadata entry. */
  byMetadata: (entry: [string, string], run?: RunFields) =>
    keyOf('runs-with', hash(JSON.stringify(entry)), ...(run ? [newestFirst(run.createdAt), run.id] : [''])),
  /** Holds a key for each run that can make progress, and for each decision or signal that is not journalled yet. */
  readyRuns: (workflow: string) => keyOf('ready', workflow, ''),
  ready: ({ workflow, id }: Pick<RunFields, 'workflow' | 'id'>) => keyOf('ready', workflow, id),
  /** The key that wakes a run. A child's wake keys are nested under its parent's, so they wake the parent too. */
  wake: ({ workflow, id, lineage }: Pick<RunState, 'workflow' | 'id' | 'lineage'>, cause: string) =>
    keyOf('ready', lineage?.workflow ?? workflow, ...(lineage?.ids ?? []), id, cause),
  /** Holds a key for each run that waits for a time, the soonest first. */
  timers: (workflow: string) => keyOf('timers', workflow, ''),
  timer: ({ workflow, id }: RunFields, at: number) => keyOf('timers', workflow, ascending(at), id),
};

/** The value of a key under `readyRuns` or `timers`. */
export interface Ready {
  id: string;
  /** For a timer, in milliseconds since 1970. */
  at?: number;
}

/** The value of a key under `listing`. */
export type Listing = Pick<RunFields, 'id' | 'workflow' | 'status'>;
