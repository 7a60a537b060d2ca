import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACCOUNTS } from './accounts.js';
import { openSession, type Retry } from './acp.js';
import { ANY_PROGRAM } from './command.js';
import type { Driver } from './driver.js';

/** By default OpenCode asks for none of these. A subagent's requests never reach us, so it would wait for ever. */
const PERMISSION = { edit: 'ask', bash: 'ask', webfetch: 'ask', question: 'deny', task: 'deny' };
const HOST = '127.0.0.1';
/** Well under OpenCode's shortest retry delay after a lost connection, which is two seconds. */
const POLL_MS = 500;
/** OpenCode's server may leave a request unanswered. */
const TIMEOUT_MS = 5000;

interface Status {
  type?: string;
  message?: string;
  next?: number;
}

export const opencode: Driver = {
  ...ANY_PROGRAM,
  name: 'opencode',
  account: ACCOUNTS.opencode,
  login: "Run `opencode auth login`, or set your provider's key and name its model with --model.",

  async open(call) {
    const port = await freePort();
    const user = call.env.OPENCODE_SERVER_USERNAME ?? 'opencode';
    const password = call.env.OPENCODE_SERVER_PASSWORD ?? randomUUID();
    const url = `http://${HOST}:${port}/session/status?directory=${encodeURIComponent(call.dir)}`;
    return {
      ...(await openSession(call, (signal) => retriesAt(url, `${user}:${password}`, signal))),
      args: ['acp', '--hostname', HOST, '--port', `${port}`],
      env: { OPENCODE_PERMISSION: JSON.stringify(PERMISSION), OPENCODE_SERVER_PASSWORD: password },
    };
  },
};

/** Polls for retries. OpenCode sleeps as long as its provider asks, and reports that only over HTTP, not ACP. */
async function* retriesAt(url: string, auth: string, signal: AbortSignal): AsyncGenerator<Retry> {
  while (!signal.aborted) {
    await sleep(POLL_MS, undefined, { ref: false });
    const statuses = await statusesAt(url, auth, signal).catch(() => []);
    for (const { type, message = '', next = 0 } of statuses)
      if (type === 'retry' && next > Date.now()) yield { message, waitMs: next - Date.now() };
  }
}

async function statusesAt(url: string, auth: string, signal: AbortSignal): Promise<Status[]> {
  // `agent: false`, since Node's default HTTP agent may go through a proxy.
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    get(url, { auth, signal, agent: false, timeout: TIMEOUT_MS }, resolve).on('error', reject).on('timeout', reject),
  );
  const body = (await json(response)) as Record<string, Status | null>;
  return Object.values(body).flatMap((status) => status ?? []);
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
