import { once } from 'node:events';
import { connect } from 'node:net';
import { delimiter, join, resolve } from 'node:path';
import type { Finding } from '../../core/gate.js';
import { findProgram } from '../../system/process.js';
import { ancestors } from '../ecosystems/node.js';
import { describeCommand, type ToolCommand } from './command.js';

/** The programs and services that must be available before any command is run. */
export interface ToolRequirements {
  programs?: readonly string[];
  /** Each as `host:port`. It counts as running if it accepts a connection. */
  services?: readonly string[];
}

const SHELL_WORDS = new Set([
  'cd',
  'source',
  'unset',
  'umask',
  'time',
  'exit',
  'export',
  'set',
  'for',
  'if',
  'while',
  'case',
  'exec',
  'eval',
  'trap',
  'ulimit',
  'command',
  '.',
]);

/** As in an npm script, the project's own tools come first. */
export function pathFor(cwd: string, path = ''): string {
  return [...ancestors(cwd).map((dir) => join(dir, 'node_modules/.bin')), path].join(delimiter);
}

export function missing(message: string, fix: string): Finding {
  return { rule: 'missing-tool', severity: 'warning', message, fix };
}

export async function preflight(
  root: string,
  commands: readonly (ToolCommand & { isInScript?: boolean })[],
  { programs = [], services = [] }: ToolRequirements,
  path?: string,
) {
  const problems = new Map<string, Finding>();
  function need(program: string, cwd: string, reason: string): void {
    if (problems.has(program) || findProgram(program, cwd, pathFor(cwd, path))) return;
    problems.set(
      program,
      missing(`The program ${program} is not installed${reason}.`, `Install ${program}, or put it on the PATH.`),
    );
  }
  for (const command of commands) {
    const program = /^\s*(?:\w+=\S*\s+)*([\w./-]+)(?:\s|$)/.exec(command.command)?.[1];
    // A program that a script names by its path may be built by an earlier step of that script.
    if (program && !SHELL_WORDS.has(program) && !(command.isInScript && program.includes('/')))
      need(program, resolve(root, command.cwd ?? '.'), `, and ${describeCommand(command)} needs it`);
  }
  for (const program of programs) need(program, root, '');
  for (const service of services) {
    if (!(await isListening(service)))
      problems.set(service, missing(`Nothing is listening on ${service}.`, 'Start the service.'));
  }
  return [...problems.values()];
}

export async function isListening(address: string): Promise<boolean> {
  const [, host = '', port] = /^\[?(.*?)\]?:(\d+)$/.exec(address) ?? [];
  const socket = connect({ host, port: Number(port), signal: AbortSignal.timeout(3000) });
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
