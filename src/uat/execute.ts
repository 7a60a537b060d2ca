import { resolve } from 'node:path';
import { clip } from '../core/text.js';
import { redactorAt, withSandboxAt } from '../git/commands.js';
import { refusalOf } from '../sandbox/refusal.js';
import { classifyUat } from './classify.js';
import { commandsToRun, judge, notRun, type ScenarioResult } from './judge.js';
import { missingCredential, obstacleTo } from './obstacles.js';
import { checkUatOptions, DEFAULT_TIMEOUT_MS, environmentFor, type UatMode, type UatOptions } from './options.js';
import type { Scenario, UatPlan } from './scenario.js';
import { type ServiceEvidence, withService } from './service.js';
import { runSession, type SessionOptions } from './session.js';

/** The results of running a UAT document, with secrets redacted. */
export interface UatResults {
  /** The document's path. */
  name: string;
  mode: UatMode;
  scenarios: ScenarioResult[];
  service?: ServiceEvidence;
}

const KEPT_OUTPUT = 4000;

/**
 * Runs the scenarios that the mode selects and the policy allows, one after another, and checks what they expect.
 *
 * A scenario's commands share one shell, and stop at the first unexpected failure. A pipeline has the exit code of its
 * last command. Expected text is looked for as whole words, in stdout and stderr since the last expectation. A 5xx is
 * the expected error only if the scenario names that status.
 */
export async function executeUat(
  given: UatPlan,
  { signal, ...options }: UatOptions & { dir?: string; signal?: AbortSignal } = {},
): Promise<UatResults> {
  checkUatOptions('executeUat', options, 'dir');
  const dir = resolve(options.dir ?? '.');
  const session = {
    dir,
    env: environmentFor(dir, options),
    timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    signal,
  };
  return withSandboxAt(dir, options.sandbox, (run) =>
    runPlan(classifyUat(given, options), options, { ...session, run }),
  );
}

async function runPlan(plan: UatPlan, options: UatOptions, session: SessionOptions): Promise<UatResults> {
  const results = plan.scenarios.map((scenario) => resultIfNotRun(scenario, plan, options));

  async function runAll(env: SessionOptions['env']): Promise<void> {
    for (const [index, scenario] of plan.scenarios.entries()) {
      results[index] ??= await runScenario(scenario, { ...session, env }, plan.service !== undefined);
    }
  }
  const service =
    plan.service && results.includes(undefined) ? await withService(plan.service, session, runAll) : undefined;
  if (!service) await runAll(session.env);

  const scenarios = plan.scenarios.map(
    (scenario, index) => results[index] ?? withoutService(scenario, service, session.env),
  );
  return redacted(
    { name: plan.name, mode: options.mode ?? 'quick', scenarios, service },
    redactorAt(session.dir, { ...options.values, ...options.env }),
  );
}

/** The result of a scenario that will not be run, or `undefined` for one that will. */
export function resultIfNotRun(
  scenario: Scenario,
  { service }: UatPlan,
  { mode = 'quick', skipManual }: UatOptions,
): ScenarioResult | undefined {
  const { kind, reason, placeholders, unset, held = service?.held } = scenario;
  if (mode === 'skip') return notRun(scenario, 'skipped', 'The gate mode is skip.');
  // If a person is available, they run a semi-automated scenario, since its manual steps come between its commands.
  const isSelected = kind === 'automatable' || (kind === 'semi-automated' && mode === 'full' && skipManual);
  if (!isSelected || placeholders.length > 0) return notRun(scenario, 'skipped', reason);
  if (unset.length > 0)
    return notRun(
      scenario,
      'blocked',
      `It needs ${unset.join(', ')}, which is not set, or is a secret that sandbox.env does not name.`,
    );
  return held ? notRun(scenario, 'blocked', `It is held by the policy: ${held}`) : undefined;
}

async function runScenario(scenario: Scenario, session: SessionOptions, hasService: boolean): Promise<ScenarioResult> {
  const ran = await runSession(commandsToRun(scenario), session);
  const result = judge(
    scenario,
    scenario.steps.map(({ kind }) => (kind === 'command' ? ran.shift() : undefined)),
  );
  if (result.status !== 'failed') return result;
  const obstacle = refusalIn(result.commands) ?? obstacleTo(result, session.env, hasService);
  if (obstacle) return { ...result, status: 'blocked', reason: obstacle };
  // A semi-automated scenario may have failed only because its manual step was skipped.
  return scenario.kind === 'automatable'
    ? result
    : { ...result, status: 'unchecked', reason: `${result.reason} ${scenario.reason}` };
}

function refusalIn(commands: readonly { refused?: string[] }[]): string | undefined {
  const paths = commands.flatMap(({ refused = [] }) => refused);
  const { message, fix } = refusalOf('it', paths);
  return paths.length > 0 ? `${message} ${fix}` : undefined;
}

function withoutService(
  scenario: Scenario,
  service: ServiceEvidence | undefined,
  env: SessionOptions['env'],
): ScenarioResult {
  const obstacle =
    service?.status === 'busy'
      ? service.output
      : (refusalIn(service ? [service] : []) ?? missingCredential(service?.output ?? '', env));
  if (obstacle) return notRun(scenario, 'blocked', `The service did not start. ${obstacle}`);
  return notRun(
    scenario,
    'failed',
    `The service ${service?.status === 'exited' ? 'exited before it was ready' : 'was not ready in time'}.`,
  );
}

function redacted({ name, mode, scenarios, service }: UatResults, redact: (text: string) => string): UatResults {
  const tidy = <T extends { command: string; output: string }>(ran: T): T => ({
    ...ran,
    command: redact(ran.command),
    output: clip(redact(ran.output), KEPT_OUTPUT),
  });
  return {
    name,
    mode,
    scenarios: scenarios.map((each) => ({
      ...each,
      reason: each.reason && redact(each.reason),
      commands: each.commands.map(tidy),
    })),
    service: service && tidy(service),
  };
}
