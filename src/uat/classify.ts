import { resolve } from 'node:path';
import { excerpt } from '../core/text.js';
import { commandsToRun } from './judge.js';
import { checkUatOptions, environmentFor, type UatOptions } from './options.js';
import { fillPlaceholders, fillText } from './placeholders.js';
import { isLoopback } from './policy/places.js';
import { Policy } from './policy/policy.js';
import { asCommand } from './requests.js';
import { commandsOf, type Scenario, type UatPlan, type WrittenScenario } from './scenario.js';
import type { SessionCommand } from './session.js';

/** Fills in placeholders, and determines whether each scenario can run unattended and whether the policy allows it. */
export function classifyUat(plan: UatPlan, options: UatOptions & { dir?: string } = {}): UatPlan {
  checkUatOptions('classifyUat', options, 'dir');
  const dir = resolve(options.dir ?? '.');
  const service: UatPlan['service'] = options.service ?? (plan.service && { ...plan.service });
  // The real port is chosen when the service starts.
  const env = { ...environmentFor(dir, options), ...(service && /\$\{?PORT/.test(service.url) && { PORT: '1' }) };

  function judge(commands: readonly SessionCommand[]): { held: string | undefined; unset: string[] } {
    const policy = new Policy(dir, env, options.allow);
    const objections = commands.flatMap(({ command, mayFail }) => policy.objection(command, mayFail) ?? []);
    return { held: objections[0], unset: [...policy.unset] };
  }

  if (service && !options.service) {
    const isLocal = isLoopback(service.url.replace(/\$\{?PORT\}?/, '1'));
    service.held = isLocal
      ? judge([{ command: service.command, mayFail: false }]).held
      : `The service's address, ${service.url}, is not loopback.`;
  }
  const scenarios = plan.scenarios.map((written): Scenario => {
    const scenario = withKind(written, options.values, service?.url);
    if (scenario.placeholders.length > 0) return scenario;
    const { held, unset } = judge(commandsToRun(scenario));
    return { ...scenario, held: unset.length > 0 ? undefined : held, unset };
  });
  return { ...plan, scenarios, service };
}

export function withKind(
  written: WrittenScenario,
  values: UatOptions['values'],
  serviceUrl: string | undefined,
): Scenario {
  const missing = new Set<string>();
  const steps = written.steps.map((step) => {
    if (step.kind !== 'command') return step;
    const filled = fillPlaceholders(asCommand(step.text, serviceUrl), values);
    for (const name of filled.missing) missing.add(name);
    return { ...step, text: filled.text };
  });
  const expectations = written.expectations.map((each) => ({
    ...each,
    assertions: each.assertions.map((assertion) =>
      assertion.type === 'output' ? { ...assertion, includes: fillText(assertion.includes, values) } : assertion,
    ),
  }));
  const scenario = { ...written, steps, expectations, placeholders: [...missing], unset: [] };
  const instruction = steps.find(({ kind }) => kind === 'instruction');
  if (commandsOf(scenario).length === 0) return { ...scenario, kind: 'manual', reason: 'It has no command.' };
  if (instruction)
    return { ...scenario, kind: 'semi-automated', reason: `A person has to act: ${excerpt(instruction.text)}` };
  if (missing.size > 0)
    return { ...scenario, kind: 'semi-automated', reason: `It needs a value for ${[...missing].join(', ')}.` };
  return { ...scenario, kind: 'automatable', reason: 'Every step is a command.' };
}
