// A review service for two tenants: SECRET=… PASSWORD=… node examples/service/main.js
// Sign in as editor@north, legal@north, editor@south or legal@south. RELEASE=1 is the service before its second version.
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { prefixStore } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';
import { createLogin } from './login.js';
import { versionsOn } from './reviews.js';
import { createRoutes } from './routes.js';

const { SECRET, PASSWORD, PORT = 3000, RELEASE = 2, DATABASE = '.countersign/service.db' } = process.env;
if (!SECRET || !PASSWORD) throw new Error('Set SECRET, which signs the cookies, and PASSWORD.');

const store = await openSqliteStore(DATABASE);
const release = Number(RELEASE);
const routes = createRoutes({ store, release, login: createLogin({ secret: SECRET, password: PASSWORD }) });

async function serve(incoming, outgoing) {
  const { method, url, headers } = incoming;
  const closed = new AbortController();
  outgoing.once('close', () => closed.abort());
  const body = method === 'POST' ? Readable.toWeb(incoming) : undefined;
  const response = await routes(
    new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: 'half', signal: closed.signal }),
  );
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  await pipeline(response.body ?? [], outgoing);
}

const server = createServer((incoming, outgoing) => serve(incoming, outgoing).catch(() => outgoing.destroy()));
server.listen(Number(PORT), '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));

const stop = new AbortController();
process.once('SIGTERM', () => stop.abort());
const [worker] = versionsOn(store, release);
await worker.work({ signal: stop.signal, tenants: (tenant) => versionsOn(prefixStore(store, tenant), release) });
server.close().closeAllConnections();
await store.close();
