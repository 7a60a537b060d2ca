import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { privateFiles } from '../core/private-files.js';
import { type CommandResult, runCommand } from '../system/process.js';
import { chooseBackend } from './backends.js';
import { furnishHome, missedInHome, movedHome, readOnlyCaches } from './home.js';
import { expand, type SandboxOptions } from './options.js';
import { isWithin, Policy } from './policy.js';
import { toolchainsOf } from './toolchains.js';

/** Where a sandbox's commands work. */
export interface Place {
  /** The working folder, which commands may write. */
  root: string;
  /** The sandbox's own folder, in which the private `home` and `tmp` are created. */
  folder: string;
  /** The user's folders to hide, in addition to their home. */
  hidden?: readonly string[];
  read?(): readonly string[];
  write?: readonly string[];
  /** Resets the private home to the caches that can be trusted. */
  restoreHome?(home: string): Promise<void>;
}

/** What one command needs in addition to the sandbox's own access. */
export interface Access extends Pick<SandboxOptions, 'read' | 'write'> {
  /** Programs to allow, with the files that they load. Unlike `read`, these cannot unhide a hidden folder. */
  programs?: readonly string[];
  isReadOnly?: boolean;
  /** For an agent or an install, which `network: false` does not cover. */
  needsNetwork?: boolean;
  /** Variables that are applied last, after the environment is pointed at the private home. */
  env?: Record<string, string | undefined>;
}

export type Request = Parameters<typeof runCommand>[0];

export interface ConfinedResult extends CommandResult {
  /** The paths that the sandbox refused, judging by the command's output. Absent if the command ran unconfined. */
  refusedIn?(output: string): string[];
}

const PRIVATE_FOLDERS = ['/home', '/Users', '/root', '/tmp', '/var/tmp', '/run/secrets'];
/** Lines that the launcher and Java print on every run. */
const NOISE = /^(?:landlock-run: partial enforcement|Picked up JAVA_TOOL_OPTIONS).*\n/gm;
const VANISHED = /^landlock-run: cannot open rule path: .*No such file/;

/**
 * The one place where a command is confined. It can write its working folder, private home and temporary folder, and
 * cannot read the user's files.
 */
export class Sandbox {
  readonly home: string;
  readonly tmp: string;
  #ready: Promise<void> | undefined;

  constructor(
    private readonly place: Place,
    private readonly options: SandboxOptions = {},
  ) {
    this.home = join(place.folder, 'home');
    this.tmp = join(place.folder, 'tmp');
  }

  /** Makes the next command start with an empty temporary folder, and without what earlier ones left in the home. */
  reset(): void {
    this.#ready = undefined;
  }

  /** Runs `edit` on the private home once it is ready. Calls run one at a time. */
  addToHome(edit: (home: string) => Promise<void>): Promise<void> {
    this.#ready = this.#whenReady().then(() => edit(this.home));
    return this.#ready;
  }

  async run(request: Request, access: Access = {}): Promise<ConfinedResult> {
    const hasNetwork = access.needsNetwork || this.options.network !== false;
    const [backend] = await Promise.all([chooseBackend(hasNetwork), this.#whenReady()]);
    const variables = { ...(await movedHome(request.env, homedir(), this.home, this.tmp)), ...access.env };
    const env = Object.fromEntries(
      Object.entries(variables).filter(([, value]) => value !== undefined),
    ) as Request['env'];
    for (let attempt = 1; ; attempt++) {
      const policy = this.#policyFor(request.env, access);
      const result = await runCommand({ ...request, env, launcher: backend.launcher(policy, hasNetwork) });
      // Retry if a path in the allow list (a sibling of a hidden folder) was deleted just before the launch.
      if (result.exitCode === 125 && VANISHED.test(result.output) && !request.attach && attempt < 3) continue;
      // Refusals in the working folder are left out: they come from `isReadOnly`, and no setting would fix them.
      const refusedIn = (output: string) => [
        ...policy.refusedIn(output).filter((path) => !isWithin(path, this.place.root)),
        ...missedInHome(output, this.home, homedir()),
      ];
      return { ...result, output: result.output.replace(NOISE, ''), refusedIn };
    }
  }

  #whenReady(): Promise<void> {
    this.#ready ??= this.#prepare();
    return this.#ready;
  }

  async #prepare(): Promise<void> {
    await rm(this.tmp, { recursive: true, force: true });
    await this.place.restoreHome?.(this.home);
    for (const folder of [this.home, this.tmp]) await mkdir(folder, { recursive: true, mode: 0o700 });
    const { read = [], write = [] } = this.options;
    await furnishHome(this.home, homedir(), [...read.map(expand), ...write.map(made)]);
  }

  #policyFor(env: Request['env'], access: Access): Policy {
    const { root, hidden = [], read, write = [] } = this.place;
    const both = (key: 'read' | 'write') => [...(this.options[key] ?? []), ...(access[key] ?? [])];
    const caches = Object.values(readOnlyCaches(env, homedir())).flatMap((path) => path ?? []);
    const work = [root, ...write];
    return new Policy([
      ['read', [...toolchainsOf(env, homedir()), ...caches, ...(access.programs ?? [])]],
      ['none', [...PRIVATE_FOLDERS, homedir(), tmpdir(), ...hidden, ...privateFiles].filter(isHideable)],
      ['read', [...(read?.() ?? []), ...both('read').map(expand), ...work]],
      ['write', [this.home, this.tmp, ...both('write').map(made), ...(access.isReadOnly ? [] : work)]],
    ]);
  }
}

/** In a container, a user's home may be `/`, which cannot be hidden. */
const isHideable = (path: string) => existsSync(path) && realpathSync(path) !== '/';

function made(given: string): string {
  const path = expand(given);
  if (!existsSync(path)) mkdirSync(path, { recursive: true });
  return path;
}
