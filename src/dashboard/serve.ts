import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { invalid, messageOf } from '../core/errors.js';
import { expectOption } from '../core/options.js';
import { createDashboard } from './dashboard.js';
import type { DashboardOptions } from './options.js';
import { respond } from './protocol.js';

/**
 * Serves the dashboard on loopback. Its address holds a fresh token, and is the only way in. A cookie would be sent to
 * every other server on this machine, which is why the token is in the path.
 */
export async function serveDashboard({
  port = 0,
  ...options
}: Omit<DashboardOptions, 'basePath'> & {
  /** Default: a free one. */
  port?: number;
}): Promise<{ url: string; close(): Promise<void> }> {
  expectOption(Number.isInteger(port) && port >= 0 && port < 65_536, 'port', 'a number from 0 to 65535', port);
  const basePath = `/${randomBytes(24).toString('base64url')}`;
  const resuming = new Set<unknown>();
  async function resume(runId: string, request: Request): Promise<void> {
    const work = Promise.resolve(options.resume?.(runId, request));
    resuming.add(work);
    await work.finally(() => resuming.delete(work));
  }
  const dashboard = createDashboard({ ...options, basePath, resume, isGuarded: true });

  async function answer(incoming: IncomingMessage): Promise<Response> {
    const { method = 'GET', url = '', headers, socket } = incoming;
    // Reject any other Host header, which would mean DNS rebinding by another site.
    const host = ['127.0.0.1', 'localhost']
      .map((name) => `${name}:${socket.localPort}`)
      .find((each) => each === headers.host);
    if (!host || (headers.origin && headers.origin !== `http://${host}`))
      return respond(403, 'text/plain', 'Foreign hosts and origins are refused.');
    const given = Buffer.from(url).subarray(0, basePath.length);
    if (given.length !== basePath.length || !timingSafeEqual(given, Buffer.from(basePath))) {
      return respond(401, 'text/plain', 'Open the whole address that the dashboard printed when it started.');
    }
    const body = method === 'POST' ? Readable.toWeb(incoming) : undefined;
    return dashboard(
      new Request(`http://${host}${url}`, { method, headers: headers as Record<string, string>, body, duplex: 'half' }),
    );
  }

  const server = createServer(async (incoming, outgoing) => {
    const response = await answer(incoming).catch((error) => respond(500, 'text/plain', messageOf(error)));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause) => {
    throw invalid(`The dashboard cannot listen on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${basePath}/`,
    async close() {
      server.close().closeAllConnections();
      await Promise.allSettled(resuming);
    },
  };
}
