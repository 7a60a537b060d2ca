import { Console } from 'node:console';
import { text } from 'node:stream/consumers';
import { CALL_MARKS } from '../../adapters/agent-cli/marks.js';
import { invalid, messageOf } from '../../core/errors.js';
import { note } from '../output.js';
import type { HookEvent, Host, Reply } from './host.js';

/** In a call that Countersign makes, its own gates judge the work, and they may want tests that fail. */
export function isInOwnCall(): boolean {
  return CALL_MARKS.some((name) => process.env[name]);
}

export async function readEvent(host: Host): Promise<HookEvent> {
  // A line that a configuration module logs would spoil the JSON on stdout, and the host would let the agent stop.
  globalThis.console = new Console(process.stderr);
  const json = process.stdin.isTTY ? '' : (await text(process.stdin)).trim();
  try {
    return host.read(JSON.parse(json || '{}'));
  } catch (cause) {
    throw invalid(`The input from ${host.title} is not a JSON object: ${messageOf(cause)}`, { cause });
  }
}

/** Returns the exit code. */
export function send({ code, json, stderr }: Reply): number {
  if (stderr) note(stderr);
  if (json) process.stdout.write(`${JSON.stringify(json)}\n`);
  return code;
}

export function nothingChecked(why: string): string {
  return `Countersign: NOTHING WAS CHECKED, and the work has not passed. ${why}`;
}
