import { z } from 'zod';
import { invalid } from '../core/errors.js';
import { transact } from '../store/transaction.js';
import type { MemoryExport, MemoryProfile, StoredPattern } from './pattern.js';
import type { PatternStore } from './pattern-store.js';

const tally = z.int().min(0);
const sentence = z.string().max(1000);

const exportSchema = z.object({
  format: z.literal(1),
  profiles: z.record(
    z.string(),
    z.object({ runs: tally, verified: tally, stories: tally, criteria: tally, scored: tally, score: z.number() }),
  ),
  patterns: z.array(
    z.object({
      id: z.string().min(1),
      type: z.string(),
      facet: z.string().optional(),
      text: sentence,
      role: z.string().optional(),
      kind: z.enum(['structure', 'decision', 'concern', 'quality', 'failure', 'intervention']),
      fixes: z.array(z.object({ text: sentence, count: tally })),
      context: z.array(z.string()),
      runs: z.array(z.string()),
      count: z.int().min(1),
      successes: tally,
      usageCount: tally,
      recurrences: tally,
      lastSeenAt: z.iso.datetime(),
      lastUsedAt: z.iso.datetime().optional(),
      position: z.number().optional(),
      mark: z.enum(['pinned', 'forgotten']).optional(),
    }),
  ),
});

export async function exportFrom(collection: PatternStore): Promise<MemoryExport> {
  const profiles = Array.from(
    await collection.all<MemoryProfile>('type'),
    ([type, { shortlist: _shortlist, ...counts }]) => [type, counts],
  );
  return {
    format: 1,
    profiles: Object.fromEntries(profiles),
    patterns: [...(await collection.all<StoredPattern>('pattern')).values()],
  };
}

/** Of two copies of a pattern or profile, the one seen in more runs is kept, so importing twice changes nothing. */
export async function importInto(collection: PatternStore, given: unknown): Promise<number> {
  const { data, error } = exportSchema.safeParse(given);
  if (!data) throw invalid(`This is not a memory export of format 1:\n${z.prettifyError(error).slice(0, 500)}`);
  for (const [type, counts] of Object.entries(data.profiles)) {
    await transact(collection.store, (transaction) =>
      collection.changeProfile(
        transaction,
        type,
        (profile) => counts.runs > profile.runs && Object.assign(profile, counts),
      ),
    );
  }
  let taken = 0;
  for (const pattern of data.patterns) {
    taken += await transact(collection.store, async (transaction) => {
      const own = await transaction.get<StoredPattern>(collection.key('pattern', pattern.id));
      if (own && own.count >= pattern.count) return 0;
      await collection.save(transaction, { ...pattern, mark: own?.mark ?? pattern.mark });
      return 1;
    });
  }
  return taken;
}
