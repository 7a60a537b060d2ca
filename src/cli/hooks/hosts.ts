import { InvalidArgumentError } from 'commander';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { cursor } from './cursor.js';
import { gemini } from './gemini.js';
import type { Host } from './host.js';

const HOSTS = [claude, codex, gemini, copilot, cursor];

export const HOST_NAMES = HOSTS.map(({ name }) => name).join(', ');

export function hostArgument(name: string): Host {
  const host = HOSTS.find((each) => each.name === name);
  if (!host) throw new InvalidArgumentError(`Give one of ${HOST_NAMES}.`);
  return host;
}

/** The host that a command line's `--hook` flag names. A missing or unknown name means Claude Code. */
export function hostIn(line: string): Host | undefined {
  const flag = /\s--hook(?![\w-])[\s='"]*(\w*)/.exec(line);
  return flag ? (HOSTS.find(({ name }) => name === flag[1]) ?? claude) : undefined;
}
