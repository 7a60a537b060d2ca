/** What {@link schedule} needs of a piece of work. */
interface Job {
  id: string;
  needs: readonly string[];
}

/** Whether a job succeeded, or else a promise of whether to run it again. The job holds no slot while it waits. */
export type Outcome = boolean | { retry: Promise<boolean> };

interface Options {
  slots: number;
  /** The ids that count as succeeded already. */
  met: Iterable<string>;
  /** Called whenever all that is left is to wait for a retry. */
  onIdle?(): Promise<unknown>;
}

/**
 * Runs each job in one of `slots` numbered slots, once its dependencies have succeeded. After an error it starts no
 * more jobs, and throws once the running ones finish. It does no I/O, so a replay gives each job the same slot.
 */
export async function schedule<T extends Job>(
  jobs: readonly T[],
  { slots, met, onIdle }: Options,
  run: (job: T, slot: number) => Promise<Outcome>,
): Promise<void> {
  const succeeded = new Set(met);
  const queued = new Set(jobs);
  const running = new Map<number, Promise<unknown>>();
  const waiting = new Map<T, Promise<unknown>>();
  const errors: unknown[] = [];
  const noteError = (error: unknown) => errors.push(error);

  function settle(job: T, outcome: Outcome): void {
    if (outcome === true) succeeded.add(job.id);
    if (typeof outcome === 'boolean') return;
    const answered = outcome.retry.then((again) => again && queued.add(job), noteError);
    waiting.set(
      job,
      answered.then(() => waiting.delete(job)),
    );
  }

  function startReady(): void {
    for (let slot = 1; slot <= slots && errors.length === 0; slot++) {
      if (running.has(slot)) continue;
      const job = [...queued].find(({ needs }) => needs.every((id) => succeeded.has(id)));
      if (!job) return;
      queued.delete(job);
      const ended = run(job, slot).then((outcome) => settle(job, outcome), noteError);
      running.set(
        slot,
        ended.then(() => running.delete(slot)),
      );
    }
  }

  for (startReady(); running.size > 0 || (waiting.size > 0 && errors.length === 0); startReady()) {
    const next = Promise.race([...running.values(), ...waiting.values()]);
    if (running.size === 0) await onIdle?.();
    await next;
  }
  if (errors.length > 0) throw errors[0];
}
