import type { Lease } from '../store/lease.js';
import { Journal, type JournalOptions } from './journal.js';
import { newsOf, notice } from './notices.js';

/** A journal that commits under a run's lease, and queues a notification with each event that people should hear of. */
export function leasedJournal(lease: Lease, options: Omit<JournalOptions, 'commit' | 'alongWith'>): Journal {
  const { isNotified, waiting } = options.state;
  return new Journal({
    ...options,
    commit: (writes, isLast) => (isLast ? lease.release(writes) : lease.commit(writes)),
    alongWith: isNotified
      ? (event, seq, now) => {
          const news = newsOf(event, now, waiting);
          return news && notice(now, seq, news);
        }
      : undefined,
  });
}
