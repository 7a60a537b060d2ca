import { expectDuration, expectKeys, expectName, expectOption } from '../core/options.js';
import { environmentIn } from '../git/commands.js';
import { checkSandboxOptions, type SandboxSetting } from '../sandbox/options.js';
import { pathFor } from '../tooling/detect/preflight.js';
import type { Allow } from './policy/policy.js';
import type { UatService } from './scenario.js';

/** `quick` runs the automatable scenarios, `full` also asks a person about the rest, and `skip` does nothing. */
export type UatMode = 'quick' | 'full' | 'skip';

export const UAT_MODES: readonly UatMode[] = ['quick', 'full', 'skip'];

/** How acceptance tests are run. */
export interface UatOptions {
  /** Default: `quick`. */
  mode?: UatMode;
  /** In `full` mode, asks nobody: the commands of semi-automated scenarios run, and the rest is reported as skipped. */
  skipManual?: boolean;
  /**
   * Values for placeholders, by name. Case and punctuation in the name are ignored. A scenario with an unfilled one
   * never runs. A run stores them, so pass a secret in a variable that `sandbox.env` names.
   */
  values?: Readonly<Record<string, string>>;
  /** Added to the commands' environment. */
  env?: Readonly<Record<string, string>>;
  /** Commands to allow besides the default ones: a list of prefixes, or a predicate on the whole command. */
  allow?: readonly string[] | ((command: string) => boolean);
  /** Replaces the service that the document declares. It is trusted, so the policy does not check it. */
  service?: UatService;
  /** The limit for each scenario, and for the service to be ready. Default: 30 seconds. */
  timeoutMs?: number;
  /** The sandbox to use outside a worktree, since a worktree has its own. Scenarios always have network access. */
  sandbox?: SandboxSetting;
}

export const DEFAULT_TIMEOUT_MS = 30_000;

export function checkUatOptions(what: string, options: UatOptions, more = ''): void {
  expectKeys(what, options, `mode skipManual values env allow service timeoutMs sandbox ${more}`.trim());
  checkSandboxOptions(options.sandbox);
  const { mode = 'quick', service, values = {} } = options;
  const allow: Allow = options.allow ?? [];
  expectOption(UAT_MODES.includes(mode), 'mode', UAT_MODES.join(', '), mode);
  expectOption(
    typeof allow === 'function' || Array.isArray(allow),
    'allow',
    'a list of commands, or a function',
    allow,
  );
  expectDuration('timeoutMs', options.timeoutMs);
  for (const [name, value] of Object.entries(values))
    expectOption(typeof value === 'string', `values.${name}`, 'a string', value);
  if (service) {
    expectName('service.command', service.command);
    expectOption(/^https?:\/\//.test(service.url), 'service.url', 'an http address', service.url);
  }
}

export function environmentFor(dir: string, { env, sandbox }: UatOptions): Record<string, string> {
  // npm would echo each script, and an expected text could then match the command in place of its output.
  const inherited = environmentIn(dir, { npm_config_loglevel: 'silent', NO_COLOR: '1', ...env }, sandbox);
  return { ...inherited, PATH: pathFor(dir, inherited.PATH) };
}
