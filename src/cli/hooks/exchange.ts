import { Console } from 'node:console';
import { text } from 'node:stream/consumers';
import { CALL_MARKS } from '../../adapters/agent-cli/marks.js';
import { invalid, messageOf } from '../../core/errors.js';
import { note } from '../output.js';
import type { HookEvent, Host, Reply } from './host.js';

/** Whether Countersign started this agent. Its own gates then judge the work, and may expect failing tests. */
export function isInOwnCall(): boolean {
  return CALL_MARKS.some((name) => process.env[name]);
}

export async function readEvent(host: Host): Promise<HookEvent> {
  // Logs from a configuration module would corrupt the JSON on stdout, and the host would then let the agent stop.
  globalThis.console = new Console(process.stderr);
  const json = process.stdin.isTTY ? '' : (await text(process.stdin)).trim();
  try {
    return host.read(JSON.parse(json || '{}'));
  } catch (cause) {
    throw invalid(`The input from ${host.title} is not a JSON object: ${messageOf(cause)}`, { cause });
  }
}

/** Writes the reply to stdout and stderr, and returns its exit code. */
export function send({ code, json, stderr }: Reply): number {
  if (stderr) note(stderr);
  if (json) process.stdout.write(`${JSON.stringify(json)}\n`);
  return code;
}

export function nothingChecked(why: string): string {
  return `Countersign: NOTHING WAS CHECKED, and the work has not passed. ${why}`;
}
