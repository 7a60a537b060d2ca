import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { CALL_MARKS } from '../../adapters/agent-cli/marks.js';
import { repositoryOf } from '../../git/repository.js';
import { findProgram, shellQuote } from '../../system/process.js';
import { nothingChecked } from './exchange.js';
import type { HookCommand, Host } from './host.js';
import { foldersUpFrom } from './place.js';

/** Shell code that starts the CLI. It never asks a package manager, which could fetch another package of our name. */
export interface Launcher {
  script: string;
  /** It works in another clone too. */
  isPortable: boolean;
}

export async function launcherFor(dir: string): Promise<Launcher> {
  const home = (await foldersUpFrom(dir)).find((folder) => existsSync(join(folder, 'node_modules/.bin/countersign')));
  if (home) {
    const bin = shellQuote(`/${(await repositoryOf(home)).prefix}node_modules/.bin`);
    // A hook may run in any subfolder, or in a work tree that has no packages of its own.
    const [own, main] = [`$(git rev-parse --show-toplevel)${bin}`, `$(git rev-parse --git-common-dir)/..${bin}`];
    return { script: `bin=${own}; [ -x "$bin/countersign" ] || bin=${main}; "$bin"/countersign`, isPortable: true };
  }
  const self = realpathSync(process.argv[1] ?? '');
  const onPath = findProgram('countersign', dir);
  return onPath && realpathSync(onPath) === self
    ? { script: 'countersign', isPortable: true }
    : { script: `node ${shellQuote(self)}`, isPortable: false };
}

/** The line for a host's settings. It names `sh`, since a host may hand it to the person's own shell. */
export function commandLine(host: Host, command: HookCommand, { script }: Launcher): string {
  const run = `${unlessInOwnCall(host)}; ${script} ${command} --hook ${host.name}`;
  return `sh -c ${shellQuote(command === 'verify' ? `${run}; ${whenUnstarted(host)}` : run)}`;
}

/** A call's sandbox may hold no copy of the CLI, which then could not say this itself. */
function unlessInOwnCall({ quiet }: Host): string {
  const reply = [quiet.json && echo(JSON.stringify(quiet.json)), `exit ${quiet.code}`].filter(Boolean).join('; ');
  // Gemini CLI would paste the value of a plain `$NAME` into the line.
  return `[ -z "${CALL_MARKS.map((name) => `\${${name}:+1}`).join('')}" ] || { ${reply}; }`;
}

/** Left to itself, "command not found" is hidden by some hosts, and blocks Gemini CLI's agent without end. */
function whenUnstarted(host: Host): string {
  const { code, json, stderr } = host.tell(nothingChecked('Its command could not run. Is it installed?'), {});
  const answers = new Set([host.quiet.code, host.block('', {}).code, code]);
  return [
    `code=$?; case $code in ${[...answers].join('|')}) exit $code;; esac`,
    host.safeToTell && `grep -q "${host.safeToTell}" || exit 1`,
    json && echo(JSON.stringify(json)),
    stderr && `${echo(stderr)} >&2`,
    code !== 0 && `exit ${code}`,
  ]
    .filter(Boolean)
    .join('; ');
}

function echo(text: string): string {
  return `echo "${text.replace(/["$`\\]/g, '\\$&')}"`;
}
