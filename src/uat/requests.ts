import { shellQuote } from '../system/process.js';

const BASE_URL = '<base-url>';
const BARE_REQUEST =
  /^(?:(GET|POST|PUT|PATCH|DELETE|HEAD) +(\S+)(?: HTTP\/[\d.]+)?|((?:https?:\/\/|[[<{]+[\w -]+[\]>}]+\/)\S*))((?:\n[\w-]+: .*)*)(?:\n+([\s\S]+))?$/;

export function isRequest(command: string): boolean {
  return /\bcurl\s/.test(command) || BARE_REQUEST.test(command);
}

/** Converts a URL or an HTTP message to curl, so it never runs as a program. A bare path goes to the service. */
export function asCommand(text: string, serviceUrl: string | undefined): string {
  const [, method = 'GET', target, address = target, head = '', body] = BARE_REQUEST.exec(text) ?? [];
  const headers = head.split('\n').filter(Boolean);
  if (body && /^\s*[{[]/.test(body) && !/^content-type:/im.test(head)) headers.push('Content-Type: application/json');
  const words = [
    'curl',
    ...(method === 'GET' ? [] : [method === 'HEAD' ? '--head' : `-X ${method}`]),
    ...headers.map((header) => `-H "${header.replace(/["`\\]/g, '\\$&')}"`),
    ...(body ? [`--data-raw ${shellQuote(body)}`] : []),
    address?.replace(/^\//, `${BASE_URL}/`).replace(/[&?;|()*'"`\\]/g, '\\$&'),
  ];
  const command = address ? words.join(' ') : text;
  const origin = /^https?:\/\/[^/]+/.exec(serviceUrl ?? '')?.[0];
  return origin ? command.replaceAll(BASE_URL, () => origin) : command;
}
