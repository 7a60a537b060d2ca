import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { isListening } from '../tooling/detect/preflight.js';
import type { UatService } from './scenario.js';
import type { SessionOptions } from './session.js';

const PORT = /\$\{?PORT\}?/;

/** How a declared service fared. `busy` means that its port was taken, so another program would have been tested. */
export interface ServiceEvidence {
  command: string;
  status: 'ready' | 'exited' | 'not-ready' | 'busy';
  output: string;
  /** The paths that the sandbox denied to the service, if it failed to start. */
  refused?: string[];
}

/** Starts the service, calls `work` once it responds, then stops it and its child processes. */
export async function withService(
  { command, url }: UatService,
  { dir, env: given, timeoutMs, signal, run }: SessionOptions,
  work: (env: SessionOptions['env']) => Promise<void>,
): Promise<ServiceEvidence> {
  const env = PORT.test(url) ? { ...given, PORT: String(await freePort()) } : given;
  const address = new URL(url.replace(PORT, env.PORT ?? ''));
  const port = address.port || (address.protocol === 'https:' ? 443 : 80);
  if (await isListening(`${address.hostname}:${port}`))
    return { command, status: 'busy', output: `Something already listens on ${address.host}.` };

  const stop = new AbortController();
  let hasExited = false;
  const running = run({ command, cwd: dir, env, signal, stop: stop.signal }).finally(() => {
    hasExited = true;
  });
  running.catch(() => {});
  let status: ServiceEvidence['status'] = 'not-ready';
  try {
    for (const deadline = Date.now() + timeoutMs; status === 'not-ready' && Date.now() < deadline; await sleep(25)) {
      if (hasExited) status = 'exited';
      else if (await answers(address)) status = 'ready';
    }
    if (status === 'ready') await work(env);
  } finally {
    stop.abort();
    await running.catch(() => {});
  }
  const { output, refusedIn } = await running;
  const refused = status === 'ready' ? [] : (refusedIn?.(output) ?? []);
  return { command, status, output, ...(refused.length > 0 && { refused }) };
}

async function answers(url: URL): Promise<boolean> {
  try {
    const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(2000) });
    await response.body?.cancel();
    return response.status < 500;
  } catch {
    return false;
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
