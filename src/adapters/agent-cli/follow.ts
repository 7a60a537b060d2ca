import type { ConfinedResult, Request } from '../../sandbox/sandbox.js';
import type { Session } from './driver.js';

/** How long an agent gets to exit by itself once it has given its result. */
const LINGER_MS = 1500;

/** Runs the process until it exits, falls silent, or lingers after its result. */
export async function follow(
  session: Session,
  request: Request,
  idleMs: number | undefined,
  run: (request: Request) => Promise<ConfinedResult>,
) {
  const stop = new AbortController();
  let [isSilent, hasResult, isOver] = [false, false, false];
  let linger: NodeJS.Timeout | undefined;
  const onSilence = () => {
    isSilent = true;
    stop.abort();
  };
  const idle = idleMs === undefined ? undefined : setTimeout(onSilence, idleMs);
  const onResult = () => {
    // `talk` also resolves when a timeout kills the process, which is not a result.
    hasResult = !isSilent && !isOver;
    if (hasResult) linger = setTimeout(() => stop.abort(), LINGER_MS);
  };
  const deadline = setTimeout(() => {
    isOver = true;
  }, request.timeoutMs);
  try {
    const result = await run({
      ...request,
      stop: stop.signal,
      attach(stdout, stdin) {
        stdout.on('data', () => idle?.refresh());
        void session.talk(stdout, stdin).then(onResult);
      },
    });
    return { ...result, isSilent, hasResult };
  } finally {
    isOver = true;
    for (const timer of [idle, linger, deadline]) clearTimeout(timer);
  }
}
