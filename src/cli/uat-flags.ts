import { type Command, InvalidArgumentError, Option } from 'commander';
import { invalid } from '../core/errors.js';
import { DEFAULT_FIX_ATTEMPTS } from '../delivery/acceptance/run-acceptance.js';
import { UAT_MODES, type UatMode } from '../uat/options.js';
import { amount, fixAttemptsOption, repeated } from './arguments.js';
import type { DeliverySetup } from './delivery-workflows.js';

export interface ScenarioFlags {
  timeout?: number;
  skipManual?: boolean;
  set?: Record<string, string>;
  allow?: string[];
  service?: string;
  serviceUrl?: string;
}

export function modeOption(flag: string): Option {
  return new Option(`${flag} <mode>`, 'which scenarios (default: quick)').choices(UAT_MODES).env('UAT_GATE_MODE');
}

export function uatFixesOption(): Option {
  return fixAttemptsOption('how many fixes to attempt', DEFAULT_FIX_ATTEMPTS).env('UAT_MAX_RETRIES');
}

export function withScenarioFlags(command: Command): Command {
  return command
    .option('--timeout <seconds>', 'the limit for each scenario (default: 30)', amount)
    .option('--skip-manual', 'in full mode, ask nobody')
    .option('--set <name=value>', "a placeholder's value; repeatable", pair)
    .option('--allow <command>', 'let commands that start like this run; repeatable', repeated)
    .option('--service <command>', 'a server to start for the scenarios')
    .option('--service-url <url>', 'answers once that server is ready');
}

export function uatSettings(
  mode: UatMode | undefined,
  { timeout, skipManual, set, allow, service, serviceUrl }: ScenarioFlags,
): DeliverySetup['uat'] {
  if (!service !== !serviceUrl) throw invalid('--service and --service-url go together.');
  if (timeout === 0) throw invalid('--timeout must be more than 0 seconds.');
  return {
    mode,
    skipManual,
    allow,
    values: set,
    timeoutMs: timeout && timeout * 1000,
    service: service && serviceUrl ? { command: service, url: serviceUrl } : undefined,
  };
}

function pair(text: string, before: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Expected NAME=VALUE.');
  return { ...before, [name]: value };
}
