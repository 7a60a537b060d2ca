import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { CALL_MARKS } from '../../adapters/agent-cli/marks.js';
import { repositoryOf } from '../../git/repository.js';
import { findProgram, shellQuote } from '../../system/process.js';
import { nothingChecked } from './exchange.js';
import type { HookCommand, Host } from './host.js';
import { foldersUpFrom } from './place.js';

/** Shell code that starts the CLI. It avoids package managers, which could fetch another package of the same name. */
export interface Launcher {
  script: string;
  /** Whether the script also works in another clone of the repository. */
  isPortable: boolean;
}

export async function launcherFor(dir: string): Promise<Launcher> {
  const home = (await foldersUpFrom(dir)).find((folder) => existsSync(join(folder, 'node_modules/.bin/countersign')));
  if (home) {
    const bin = shellQuote(`/${(await repositoryOf(home)).prefix}node_modules/.bin`);
    // A hook may run in any subdirectory, or in a worktree that has no node_modules of its own.
    const [own, main] = [`$(git rev-parse --show-toplevel)${bin}`, `$(git rev-parse --git-common-dir)/..${bin}`];
    return { script: `bin=${own}; [ -x "$bin/countersign" ] || bin=${main}; "$bin"/countersign`, isPortable: true };
  }
  const self = realpathSync(process.argv[1] ?? '');
  const onPath = findProgram('countersign', dir);
  return onPath && realpathSync(onPath) === self
    ? { script: 'countersign', isPortable: true }
    : { script: `node ${shellQuote(self)}`, isPortable: false };
}

/** The hook's command for a host's settings. It uses `sh -c`, since a host may run it in the user's own shell. */
export function commandLine(host: Host, command: HookCommand, { script }: Launcher): string {
  const run = `${unlessInOwnCall(host)}; ${script} ${command} --hook ${host.name}`;
  return `sh -c ${shellQuote(command === 'verify' ? `${run}; ${whenUnstarted(host)}` : run)}`;
}

/** Shell code that exits quietly when Countersign started the agent, whose sandbox may have no copy of the CLI. */
function unlessInOwnCall({ quiet }: Host): string {
  const reply = [quiet.json && echo(JSON.stringify(quiet.json)), `exit ${quiet.code}`].filter(Boolean).join('; ');
  // Use `${NAME:+1}`, since Gemini CLI would substitute the value of a plain `$NAME` into the command.
  return `[ -z "${CALL_MARKS.map((name) => `\${${name}:+1}`).join('')}" ] || { ${reply}; }`;
}

/**
 * Shell code that reports a CLI that could not start. Some hosts hide a bare "command not found", and in Gemini CLI it
 * blocks the agent forever.
 */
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
