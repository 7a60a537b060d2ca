const BASE_URL = '<base-url>';
const BARE_REQUEST =
  /^(?:(GET|POST|PUT|PATCH|DELETE|HEAD) +(\S+)(?: HTTP\/[\d.]+)?|((?:https?:\/\/|[[<{]+[\w -]+[\]>}]+\/)\S*))$/;

export function isRequest(command: string): boolean {
  return /\bcurl\s/.test(command) || BARE_REQUEST.test(command);
}

/** An address, with or without its method, is a request and never a program. A bare path goes to the service. */
export function asCommand(text: string, serviceUrl: string | undefined): string {
  const [, method = 'GET', target, address = target] = BARE_REQUEST.exec(text) ?? [];
  const verb = method === 'GET' ? '' : method === 'HEAD' ? '--head ' : `-X ${method} `;
  const command = address
    ? `curl ${verb}${address.replace(/^\//, `${BASE_URL}/`).replace(/[&?;|()*'"`\\]/g, '\\$&')}`
    : text;
  const origin = /^https?:\/\/[^/]+/.exec(serviceUrl ?? '')?.[0];
  return origin ? command.replaceAll(BASE_URL, () => origin) : command;
}
