import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Duplex, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { CountersignError, invalid } from '../core/errors.js';
import { BoundedOutput } from './bounded-output.js';

/** A command to run. */
export interface CommandRequest {
  /** A line for `sh`. */
  command: string;
  cwd: string;
  /** The whole environment. */
  env: Readonly<Record<string, string>>;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Written to stdin, which is closed either way. */
  input?: string;
}

/** How a command ended. */
export interface CommandResult {
  /** 128 plus the signal's number, as a shell reports it, when a signal ended it. */
  exitCode: number;
  /** stdout and stderr as they came. The middle of more than a megabyte is left out. */
  output: string;
  /** stdout alone. */
  stdout?: string;
  timedOut?: boolean;
}

/** Runs commands. Inject your own to test without running any, or to run them in a container. */
export type CommandRunner = (request: CommandRequest) => Promise<CommandResult>;

/**
 * A shell wrapper that leaves a watchdog in the command's process group, reading a pipe from this process. When the
 * pipe closes, even through kill -9, the watchdog kills the group and, on Linux, any process that left the group but
 * still has one of this job's markers: an environment variable, or a limit on file locks, which the kernel ignores and
 * which survives a new environment. It scans three times, since a process may start another meanwhile.
 */
const WATCHDOG = `
( (trap '' TERM INT HUP; read _ <&3
   for pass in 1 2 3; do
     for file in $(grep -lsz -e "^COUNTERSIGN_JOB_$1=" -e "Max file locks  *$1 " /proc/[0-9]*/environ /proc/[0-9]*/limits); do
       pid=\${file#/proc/}; kill -KILL "\${pid%/*}"
     done
   done
   kill -KILL 0) </dev/null >/dev/null 2>&1 & )
export "COUNTERSIGN_JOB_$1=1"
ulimit -S -w $1 2>/dev/null || ulimit -S -x $1 2>/dev/null
shift
exec "$@" 3<&-`;

const GRACE_MS = 2000;
const SIGNALS: Readonly<Record<string, number>> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGABRT: 6,
  SIGKILL: 9,
  SIGSEGV: 11,
  SIGTERM: 15,
};

/**
 * Runs a command, and kills what it started once it exits, times out or is aborted. `launcher` is prefixed to the
 * shell. `stop` ends the command as `signal` does, but keeps its output. `attach` gets its streams, replacing `input`.
 */
export async function runCommand({
  command,
  cwd,
  env,
  timeoutMs,
  signal,
  input,
  stop: enough,
  attach,
  launcher = [],
}: CommandRequest & {
  launcher?: readonly string[];
  stop?: AbortSignal;
  attach?(stdout: Readable, stdin: Writable): void;
}): Promise<CommandResult> {
  if (process.platform === 'win32')
    throw new CountersignError('missing-dependency', 'Running commands needs a POSIX shell. On Windows, use WSL.');
  signal?.throwIfAborted();
  const marker = String(randomInt(2 ** 32, 2 ** 48));
  const child = spawn('/bin/sh', ['-c', WATCHDOG, 'sh', marker, ...launcher, '/bin/sh', '-c', command], {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const lifeline = child.stdio[3] as Duplex;
  const [output, stdout] = [new BoundedOutput(), new BoundedOutput()];
  child.stdout.on('data', (chunk) => stdout.add(chunk));
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => output.add(chunk));
  for (const stream of [child.stdin, lifeline]) stream.on('error', () => {});
  attach?.(child.stdout, child.stdin);
  if (!attach) child.stdin.end(input);
  const drained = Promise.all([child.stdout, child.stderr, lifeline.resume()].map(closed));

  function signalGroup(name: NodeJS.Signals): void {
    try {
      if (child.pid) process.kill(-child.pid, name);
    } catch {
      // The group has already ended.
    }
  }
  let timedOut = false;
  let force: NodeJS.Timeout | undefined;
  const stop = () => {
    signalGroup('SIGTERM');
    force ??= setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
  };
  const onTimeout = () => {
    timedOut = true;
    stop();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(onTimeout, timeoutMs);
  signal?.addEventListener('abort', stop);
  enough?.addEventListener('abort', stop);

  try {
    const [code, endedBy] = await once(child, 'exit').catch((cause) => {
      throw invalid(`A command could not be started in ${cwd}: ${cause.message}`, { cause });
    });
    clearTimeout(timer);
    lifeline.end();
    // A process that escaped the watchdog may hold the pipes open for ever.
    if (!(await Promise.race([drained, sleep(GRACE_MS, false, { ref: false })]))) signalGroup('SIGKILL');
    signal?.throwIfAborted();
    return {
      exitCode: code ?? 128 + (SIGNALS[endedBy] ?? 0),
      output: String(output),
      stdout: String(stdout),
      timedOut,
    };
  } finally {
    clearTimeout(timer);
    clearTimeout(force);
    signal?.removeEventListener('abort', stop);
    enough?.removeEventListener('abort', stop);
    for (const stream of child.stdio) stream?.destroy();
  }
}

function closed(stream: Readable): Promise<unknown> {
  return new Promise((done) => stream.once('close', done));
}

/** Quotes any text as a single word for `sh`. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function findProgram(name: string, cwd: string, path = process.env.PATH ?? ''): string | undefined {
  const candidates = name.includes('/')
    ? [resolve(cwd, name)]
    : path.split(delimiter).map((dir) => resolve(cwd, dir, name));
  return candidates.find((file) => {
    try {
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    } catch {
      return false;
    }
  });
}
