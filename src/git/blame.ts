import { git } from './git.js';
import { unquotedPath } from './quoted-path.js';

/** The commit that wrote a line, and where the line was in it. */
export interface Origin {
  commit: string;
  file: string;
  line: number;
}

/** Maps each line number of a file at `tip` to its origin. Lines older than `fork` are attributed to `fork`. */
export async function blame(
  dir: string,
  fork: string | undefined,
  tip: string,
  path: string,
): Promise<Map<number, Origin>> {
  const range = fork ? `${fork}..${tip}` : tip;
  const output = await git(dir, ['blame', '--incremental', '--no-textconv', '--ignore-revs-file=', range, '--', path]);
  const origins = new Map<number, Origin>();
  for (const [, commit = '', from, to, count, name = ''] of output.matchAll(
    /^([\da-f]{40,64}) (\d+) (\d+) (\d+)$[\s\S]*?^filename (.*)$/gm,
  ))
    for (let index = 0; index < Number(count); index++)
      origins.set(Number(to) + index, { commit, file: unquotedPath(name), line: Number(from) + index });
  return origins;
}
