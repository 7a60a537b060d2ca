import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { Call } from './driver.js';

/** Shell syntax that could chain a second command onto an allowed one. A trailing `2>&1` is exempt. */
const SHELL_SYNTAX = /[;&|<>`$()\n\r]/;

/** Decides an agent's request to use a tool. A request with too little detail to judge is refused. */
export function isPermitted(tool: ToolCallUpdate, { dir, write, bypass, commands }: Call): boolean {
  if (bypass) return true;
  const diffs = (tool.content ?? []).flatMap((part) => (part.type === 'diff' ? part.path : []));
  const paths = [...(tool.locations ?? []).map(({ path }) => path), ...diffs];
  const staysInside = paths.every((path) => isInside(dir, path));
  switch (tool.kind) {
    case 'read':
    case 'search':
    case 'think':
      return staysInside;
    case 'edit':
    case 'delete':
    case 'move':
      return write && paths.length > 0 && staysInside;
    case 'execute': {
      const line = commandOf(tool).replace(/ 2>&1$/, '');
      const begins = (command: string) =>
        line.startsWith(`${command} `) && !SHELL_SYNTAX.test(line.slice(command.length));
      return staysInside && commands.some((command) => line === command || begins(command));
    }
    default:
      return false;
  }
}

/** ACP has no field for a tool call's command line. Some agents put it in `rawInput`, and others only in the title. */
function commandOf({ rawInput, title }: ToolCallUpdate): string {
  const { command = title } = (rawInput ?? {}) as { command?: unknown };
  return typeof command === 'string' ? command.trim() : '';
}

function isInside(dir: string, path: string): boolean {
  const inside = relative(realpathSync(dir), pastLinks(resolve(dir, path)));
  return !/^\.\.(?:\/|$)|(?:^|\/)\.git(?:\/|$)/.test(inside);
}

function pastLinks(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(pastLinks(dirname(path)), basename(path));
}
