import { clearTimeout, setTimeout } from 'node:timers';
import { put, read } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { RunActivity } from './events.js';
import { keys } from './keys.js';

const SAVE_MS = 1000;
const TEXT_LENGTH = 200;

/** What each step's agent did last. With a store, it is saved once a second for a page in another process to show. */
export class LatestActivity {
  readonly #byPath = new Map<string, RunActivity>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly store?: Store) {}

  get all(): RunActivity[] {
    return [...this.#byPath.values()];
  }

  add(activity: RunActivity): void {
    const { kind, path, text, runId } = activity;
    const last = this.#byPath.get(path);
    const before = kind === 'text' && last?.kind === kind ? last.text : '';
    this.#byPath.set(path, { ...activity, text: kind === 'text' ? (before + text).slice(-TEXT_LENGTH) : text });
    if (this.store) this.#timer ??= setTimeout(() => this.#save(runId), SAVE_MS);
  }

  end(path: string): void {
    this.#byPath.delete(path);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  async #save(runId: string): Promise<void> {
    this.#timer = undefined;
    try {
      await this.store?.commit([put(keys.activity(runId), this.all)]);
    } catch {
      // The run's own commits report a store that is down.
    }
  }
}

/** The last saved activity of a run, which may include steps that have since ended. */
export async function readActivity(store: Store, runId: string): Promise<RunActivity[]> {
  return (await read<RunActivity[]>(store, keys.activity(runId)))?.value ?? [];
}
