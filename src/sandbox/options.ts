import { homedir } from 'node:os';
import { expectKeys, expectName, expectOption } from '../core/options.js';

/** What agents and a project's commands get beyond their worktree. A path is absolute, or starts with `~/`. */
export interface SandboxOptions {
  /** Files and folders that they may read. */
  read?: readonly string[];
  /** Files and folders that they may write. A path that does not exist is created as a folder. */
  write?: readonly string[];
  /** The names of variables to pass on although they hold secrets. */
  env?: readonly string[];
  /**
   * With false, the build, the linters and the tests reach only servers that they start. Agents, installs and
   * acceptance scenarios keep the network. On Linux it needs bubblewrap. Default: true.
   */
  network?: boolean;
}

/** `false` switches the sandbox off, for a machine that is already disposable. Secrets are still withheld. */
export type SandboxSetting = SandboxOptions | false;

export function checkSandboxOptions(setting: SandboxSetting = {}): void {
  if (setting === false) return;
  expectKeys('`sandbox`', setting, 'read write env network');
  for (const key of ['read', 'write', 'env'] as const) {
    const { [key]: list = [] } = setting;
    expectOption(Array.isArray(list), `sandbox.${key}`, 'a list', list);
    for (const [index, each] of list.entries()) {
      const name = `sandbox.${key}[${index}]`;
      expectName(name, each);
      // An entry such as NAME=value holds a secret, which an error must not repeat.
      if (key === 'env') expectOption(/^\w+$/.test(each), name, "a variable's name alone", each.replace(/=.*/s, '=…'));
      else expectOption(/^~?\//.test(each), name, 'an absolute path, or one that starts with ~/', each);
    }
  }
  expectOption(typeof (setting.network ?? true) === 'boolean', 'sandbox.network', 'true or false', setting.network);
}

export function isSandboxOff(setting: SandboxSetting | undefined): boolean {
  return setting === false || process.env.COUNTERSIGN_SANDBOX === 'off';
}

/** The variables that a setting lets through. */
export function namedVariables(setting: SandboxSetting | undefined): readonly string[] {
  return setting ? (setting.env ?? []) : [];
}

/** The files and folders that a setting lets in. */
export function namedPaths(setting: SandboxSetting | undefined): string[] {
  return setting ? [...(setting.read ?? []), ...(setting.write ?? [])].map(expand) : [];
}

export const expand = (path: string) => path.replace(/^~(?=\/)/, homedir()).replace(/(?<=.)\/$/, '');
