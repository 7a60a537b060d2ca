import { randomUUID } from 'node:crypto';
import type { ConfinedResult, Request } from '../sandbox/sandbox.js';
import { findProgram, shellQuote } from '../system/process.js';
import { declaredPrograms } from './policy/programs.js';

/** What one command did. */
export interface CommandEvidence {
  command: string;
  /** Absent if the command was stopped, or its exit code was lost when the output was truncated. */
  exitCode?: number;
  output: string;
  /** The status of the command's last curl request. */
  httpStatus?: number;
  timedOut?: boolean;
  /** The paths that the output reports as denied, and that the sandbox does deny. */
  refused?: string[];
}

export interface SessionCommand {
  command: string;
  /** Whether the session continues if the command fails. */
  mayFail: boolean;
}

export interface SessionOptions {
  dir: string;
  env: Readonly<Record<string, string>>;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  run(request: Request): Promise<ConfinedResult>;
}

/**
 * Runs commands in one shell, so that they share its directory, its variables and its background jobs. It stops at the
 * first that fails unexpectedly, and resolves to the evidence of those that were started.
 */
export async function runSession(
  commands: readonly SessionCommand[],
  { dir, env, timeoutMs, signal, run }: SessionOptions,
): Promise<CommandEvidence[]> {
  const mark = `countersign-${randomUUID()}`;
  const script = [
    'exec 2>&1 9>&1',
    ...ownPrograms(dir),
    // curl exits with 0 on any answer, so its status is read from the headers.
    `command -v curl >/dev/null && curl() { _headers=$(mktemp); command curl -sS -D "$_headers" "$@"; _code=$?
      printf '\\n${mark} http %s\\n' "$(grep -a '^HTTP/' "$_headers" | tail -n 1 | cut -d ' ' -f 2)" >&9
      rm -f "$_headers"; return $_code; }`,
    ...commands.map(
      ({ command, mayFail }, index) =>
        `(exit \${_code:-0}) && :; eval ${shellQuote(command)} </dev/null && _code=0 || _code=$?; printf '\\n${mark} ${index} %s\\n' $_code; ${mayFail ? '' : '[ $_code = 0 ] || exit'}`,
    ),
  ].join('\n');
  // Documents are written for bash, and mostly run under sh too.
  const shell = findProgram('bash', dir, env.PATH) ? 'bash' : 'sh';
  const result = await run({
    command: `exec ${shell} -s`,
    input: `{\n${script}\n}`,
    cwd: dir,
    env,
    timeoutMs,
    signal,
  });

  const evidence: CommandEvidence[] = [];
  let current: Omit<CommandEvidence, 'command'> = { output: '' };
  const close = (more: Partial<CommandEvidence>) => {
    evidence.push({ command: commands[evidence.length]?.command ?? '', ...current, ...more });
    current = { output: '' };
  };
  const parts = result.output.split(new RegExp(`\\n${mark} (\\w+) (\\d*)\\r?\\n`));
  for (let at = 0; at < parts.length; at += 3) {
    const [output = '', what, value] = parts.slice(at, at + 3);
    current.output += output;
    if (what === 'http' && value) current.httpStatus = Number(value);
    if (what === undefined || what === 'http') continue;
    while (evidence.length < Number(what)) close({});
    close({ exitCode: Number(value) });
  }
  const last = evidence.at(-1);
  const hasStopped = last?.exitCode !== undefined && last.exitCode !== 0 && !commands[evidence.length - 1]?.mayFail;
  if (evidence.length < commands.length && !hasStopped)
    close(result.timedOut ? { timedOut: true } : { exitCode: result.exitCode });
  return evidence.map((each) => {
    const refused = result.refusedIn?.(each.output) ?? [];
    return refused.length > 0 ? { ...each, refused } : each;
  });
}

/** Lets a scenario call the package's own `bin` by name, as a user who installed it would. */
function ownPrograms(dir: string): string[] {
  return Array.from(declaredPrograms(dir)).flatMap(([name, file]) => {
    const path = shellQuote(`${dir}/${file}`);
    return /^[\w-]+$/.test(name)
      ? `eval ${shellQuote(`${name}() { ${/\.[cm]?js$/.test(file) ? 'node ' : ''}${path} "$@"; }`)}`
      : [];
  });
}
