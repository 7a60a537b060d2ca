import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { CountersignError } from '../core/errors.js';
import { findProgram } from '../system/process.js';
import { isSandboxOff, type SandboxSetting } from './options.js';
import type { Policy } from './policy.js';

/** An operating system's way to confine a process and all that it starts. */
export interface Backend {
  name: 'Landlock' | 'bubblewrap' | 'Seatbelt';
  /** The program and arguments to put before a command, so that it runs confined. */
  launcher(policy: Policy, hasNetwork: boolean): string[];
}

const LANDLOCK = '@deepseek-ai/node-addon-landlock-run';
const SEATBELT = '/usr/bin/sandbox-exec';
const DISPOSABLE = 'On a machine that is already disposable, pass --no-sandbox or set COUNTERSIGN_SANDBOX=off.';
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty', 'ptmx', 'pts', 'shm'].map(
  (name) => `/dev/${name}`,
);

const chosen = new Map<string, Promise<Backend>>();

/** @throws with the code `missing-dependency`, and advice on what to install, if this machine has no back end. */
export function chooseBackend(hasNetwork = true): Promise<Backend> {
  const { COUNTERSIGN_SANDBOX: wanted, PATH } = process.env;
  const key = [wanted, PATH, hasNetwork].join();
  if (!chosen.has(key)) chosen.set(key, probe(wanted, hasNetwork));
  return chosen.get(key) as Promise<Backend>;
}

/** Fails early, before any paid model call, if there is no sandbox. Resolves to the back end's name, or `off`. */
export async function expectSandbox(setting: SandboxSetting = {}): Promise<Backend['name'] | 'off'> {
  return isSandboxOff(setting) ? 'off' : (await chooseBackend(setting && setting.network !== false)).name;
}

async function probe(wanted: string | undefined, hasNetwork: boolean): Promise<Backend> {
  const missing = (why: string) => new CountersignError('missing-dependency', `${why} ${DISPOSABLE}`);
  if (wanted && wanted !== 'bubblewrap')
    throw new CountersignError('invalid-input', `COUNTERSIGN_SANDBOX must be off or bubblewrap, and is "${wanted}".`);
  if (process.platform === 'darwin' && existsSync(SEATBELT)) return seatbelt;
  const landlock = await import('@deepseek-ai/node-addon-landlock-run');
  const program = findLauncher(landlock.launcherPath);
  // Landlock confines only files, not the network, and on an older kernel it has gaps that bubblewrap does not.
  const enforcement = program && hasNetwork && !wanted ? landlock.probe(program) : 'unusable';
  const bubblewrap = enforcement !== 'full' && findBubblewrap();
  if (bubblewrap) return bubblewrap;
  const forLandlock = program ? '' : ` and the package ${LANDLOCK} installed beside this bundle`;
  if (!program || enforcement === 'unusable')
    throw missing(
      hasNetwork && !wanted
        ? `No sandbox is available here. Use Linux 5.19 or later with Landlock on${forLandlock}, or install bubblewrap and allow user namespaces.`
        : `${wanted ? 'COUNTERSIGN_SANDBOX=bubblewrap' : '`sandbox.network: false`'} needs bubblewrap. Install it, and allow user namespaces.`,
    );
  return {
    name: 'Landlock',
    launcher(policy) {
      const { read, write } = policy.allowLists();
      // A browser's own sandbox writes its uid maps in /proc. Root is refused: it could change kernel settings.
      const devices = [...DEVICES.filter(existsSync), ...(process.getuid?.() === 0 ? [] : ['/proc'])];
      return [program, ...landlock.grantArgs({ readOnly: read, readWrite: [...write, ...devices] }), '--'];
    },
  };
}

/** Finds Landlock's launcher, a native program that a bundle cannot hold. Only an installed package's is trusted. */
function findLauncher(launcherPath: (resolve: (name: string) => string) => string): string | undefined {
  try {
    return launcherPath(createRequire(createRequire(import.meta.url).resolve(`${LANDLOCK}/package.json`)).resolve);
  } catch {
    return undefined;
  }
}

function findBubblewrap(): Backend | undefined {
  const program = findProgram('bwrap', '/');
  const own = ['--dev', '/dev', '--proc', '/proc', '--unshare-pid', '--cap-drop', 'ALL'];
  if (!program || spawnSync(program, ['--ro-bind', '/', '/', ...own, '/bin/sh', '-c', ':']).status !== 0)
    return undefined;
  return {
    name: 'bubblewrap',
    launcher(policy, hasNetwork) {
      const mounts = policy.rules.flatMap(([path, right]) => {
        if (right !== 'none') return [right === 'read' ? '--ro-bind' : '--bind', path, path];
        return statSync(path).isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
      });
      return [program, ...mounts, ...own, ...(hasNetwork ? [] : ['--unshare-net']), '--'];
    },
  };
}

/** In a Seatbelt profile, the last matching rule wins. Paths are passed as parameters, so none needs quoting. */
export const seatbelt: Backend = {
  name: 'Seatbelt',
  launcher({ rules }, hasNetwork) {
    const effects = {
      none: 'deny file-read-data',
      read: 'allow file-read-data',
      write: 'allow file-read-data file-write*',
    };
    const profile = [
      '(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev"))',
      ...rules.map(([, right], index) => `(${effects[right]} (subpath (param "P${index}")))`),
      ...(hasNetwork ? [] : ['(deny network-outbound (remote ip)) (allow network-outbound (remote ip "localhost:*"))']),
    ];
    return [SEATBELT, ...rules.flatMap(([path], index) => ['-D', `P${index}=${path}`]), '-p', profile.join('\n')];
  },
};
