import { randomUUID } from 'node:crypto';
import { CountersignError } from '../core/errors.js';

const MAX_FORM_BYTES = 256 * 1024;
/** The most bytes that one byte of text takes in a submitted form: a newline becomes `%0D%0A`. */
const ENCODED = 6;
const HEADERS = {
  // Even markup that slipped through could run no script, and load nothing from elsewhere.
  'content-security-policy':
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
  'cache-control': 'no-store',
};

export function respond(status: number, type: string, body: string, more: Record<string, string> = {}): Response {
  return new Response(body, { status, headers: { ...HEADERS, 'content-type': `${type}; charset=utf-8`, ...more } });
}

/** Whether a browser sent this from another site. `Sec-Fetch-Site` is preferred, since a proxy may rewrite the host. */
export function isForeign({ headers, url }: Request): boolean {
  const [site, origin] = [headers.get('sec-fetch-site'), headers.get('origin')];
  if (site) return site !== 'same-origin' && site !== 'none';
  return origin !== null && origin.replace(/^https?:\/\//, '') !== (headers.get('host') ?? new URL(url).host);
}

/**
 * Identifies the browser of a visitor who is not signed in, and returns the cookie to set on a new one. The cookie
 * grants no access. Cookies ignore the port, so it survives a restart of the server.
 */
export function browserOf({ headers }: Request): { id: string; cookie?: string } {
  const known = /(?:^|; )countersign-browser=([\da-f-]{36})/.exec(headers.get('cookie') ?? '')?.[1];
  if (known) return { id: known };
  const id = randomUUID();
  return { id, cookie: `countersign-browser=${id}; Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax` };
}

/** `text` is the document that the form may send back edited. The size limit grows to allow for it. */
export async function readForm({ body }: Request, text = ''): Promise<URLSearchParams> {
  const limit = MAX_FORM_BYTES + ENCODED * Buffer.byteLength(text);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > limit) throw new CountersignError('limit-exceeded', 'A form may add at most 256 KB to its text.');
    chunks.push(chunk);
  }
  return new URLSearchParams(Buffer.concat(chunks).toString());
}
