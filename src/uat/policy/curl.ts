import { isLoopback, UNKNOWN } from './places.js';

const SWITCHES =
  /^(?:--(?:silent|show-error|fail|fail-with-body|include|head|verbose|insecure|get|compressed|location|no-progress-meter|retry-connrefused|retry-all-errors|globoff|no-buffer|ipv[46]))$/;
const TAKES_TEXT =
  /^(?:-[XHdFuAemwb]|--(?:request|header|data(?:-raw|-binary|-urlencode)?|json|form|user|user-agent|referer|max-time|connect-timeout|retry(?:-delay|-max-time)?|write-out|cookie))$/;
const TAKES_FILE = /^(?:-[ocDT]|--(?:output|cookie-jar|dump-header|upload-file))$/;

/** The files that curl would read and write. An option outside the allowlist or a non-loopback URL is a `problem`. */
export function readCurl(args: readonly string[]): { reads: string[]; writes: string[]; problem?: string } {
  const files = { reads: [] as string[], writes: [] as string[] };
  const queue = args.toReversed();
  for (let argument = queue.pop(); argument !== undefined; argument = queue.pop()) {
    const [, short, attached] = /^-[sSfiIvkGLgN46]*(?:([A-Za-z])(.*))?$/s.exec(argument) ?? [];
    const option = short ? `-${short}` : argument;
    if (TAKES_TEXT.test(option) || TAKES_FILE.test(option)) {
      const value = attached || (queue.pop() ?? '');
      // A cookie with no `=` is the name of a file of cookies.
      const isFile = TAKES_FILE.test(option) || (/^(?:-b|--cookie)$/.test(option) && !value.includes('='));
      const file = isFile ? value : /^(?:[\w-]*=?[@<])([^;]*)/.exec(value)?.[1];
      if (file) files[/^-[ocD]$|^--(?:output|cookie-jar|dump-header)$/.test(option) ? 'writes' : 'reads'].push(file);
    } else if (argument.startsWith('-')) {
      if (!SWITCHES.test(option) && !/^-[sSfiIvkGLgN46]+$/.test(argument))
        return { ...files, problem: `gives curl the option ${option}` };
    } else if (!isLoopback(argument)) {
      return { ...files, problem: `sends a request to ${argument.replaceAll(UNKNOWN, '…')}, which is not loopback` };
    }
  }
  return files;
}
