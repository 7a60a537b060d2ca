import { expectKeys, expectName, expectOption } from '../core/options.js';
import { checkSandboxOptions, type SandboxSetting } from '../sandbox/options.js';

/** How a {@link Checkout} makes a worktree ready for the project's tools. */
export interface CheckoutOptions {
  /**
   * Globs of files that git does not track and the tools need, such as `.env`. They are copied from the project.
   * Without it, a worktree gets no file that holds a credential or has more than 16 MB.
   */
  carry?: readonly string[];
  /**
   * A shell command that runs each time the worktree is prepared, in place of the built-in package install. It has 15
   * minutes.
   */
  setup?: string;
  /**
   * Whether to install packages when a tree's lock file differs from the user's. If false, such a tree is inconclusive.
   * Default: true.
   */
  install?: boolean;
  /**
   * The access that agents and commands get outside the worktree, or `false` for no sandbox. A package that is linked
   * from outside the repository, as by `npm link`, stays linked to the original, so name that in `read`.
   */
  sandbox?: SandboxSetting;
}

export function checkCheckoutOptions(options: CheckoutOptions = {}): void {
  expectKeys('Checkout', options, 'carry setup install sandbox');
  checkSandboxOptions(options.sandbox);
  const { carry = [], setup, install = true } = options;
  expectOption(Array.isArray(carry), 'carry', 'a list of globs, such as [".env"]', carry);
  for (const [index, glob] of carry.entries()) {
    expectName(`carry[${index}]`, glob);
    expectOption(!glob.startsWith('/'), `carry[${index}]`, 'relative to the project', glob);
  }
  if (setup !== undefined) expectName('setup', setup);
  expectOption(typeof install === 'boolean', 'install', 'true or false', install);
}
