import { newestFirst } from '../store/records.js';
import { transact } from '../store/transaction.js';
import type { StoredPattern } from './pattern.js';
import type { PatternStore } from './pattern-store.js';
import type { RunRecord } from './record.js';

/**
 * Deletes a run's record and every pattern that the run contributed to, since any of them may hold its text. Resolves
 * to the patterns' ids, or to undefined if the run is unknown.
 */
export async function eraseFrom(collection: PatternStore, runId: string): Promise<string[] | undefined> {
  // A workflow's run is recorded as ID@TIME.
  const endings = [...(await collection.all('seen', runId)).keys()].filter((rest) =>
    /^(?:@\d{4}-[\d:.TZ-]+)?$/.test(rest),
  );
  if (endings.length === 0) return undefined;
  const erased: string[] = [];
  for (const id of endings.map((ending) => runId + ending)) erased.push(...(await eraseRecord(collection, id)));
  return erased;
}

function eraseRecord(collection: PatternStore, id: string): Promise<string[]> {
  return transact(collection.store, async (transaction) => {
    const key = collection.key('seen', id);
    const record = (await transaction.get<{ record: RunRecord }>(key))?.record;
    if (!record) return [];
    const { endedAt, work } = record;
    // A blank record keeps a resume from recording the run again.
    const blank: RunRecord = {
      id,
      outcome: 'cancelled',
      endedAt,
      interventions: [],
      work: [],
      patterns: [],
      repeatedMistakes: 0,
    };
    transaction.set(key, { record: blank });
    for (const folder of ['run', 'ruling'])
      transaction.set(collection.key(folder, `${newestFirst(endedAt)} ${id}`), undefined);
    for (const type of new Set(work.map((each) => each.type)))
      await collection.changeProfile(transaction, type, (profile) => profile.runs--);
    const erased: string[] = [];
    for (const patternId of record.patterns) {
      const pattern = await transaction.get<StoredPattern>(collection.key('pattern', patternId));
      if (!pattern) continue;
      erased.push(await collection.delete(transaction, pattern));
      // Keep a forgotten pattern without its text, so that it stays forgotten if it recurs.
      if (pattern.mark === 'forgotten')
        await collection.save(transaction, { ...pattern, text: '', fixes: [], runs: [] });
    }
    return erased;
  });
}
