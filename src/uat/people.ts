import { paragraphs } from '../agent/prompt.js';
import { describeDecision, isApproval } from '../core/decision.js';
import type { Scope } from '../core/scope.js';
import type { Redact } from '../system/secrets.js';
import type { ScenarioResult } from './judge.js';
import { commandsOf, type Scenario, type UatPlan } from './scenario.js';

const choices = ['approved', 'rejected'] as const;
const indented = (text: string) => text.replace(/^/gm, '    ');

/** Asks a person about the commands that the policy blocked, and resolves to the commands that they approve. */
export async function askForPermission(
  { scenarios, service }: UatPlan,
  scope: Scope,
  redact: Redact,
): Promise<string[]> {
  const wanted = scenarios
    .filter(({ kind }) => kind === 'automatable')
    .map((scenario) => ({
      what: `scenario ${scenario.id}`,
      key: scenario.line,
      held: scenario.held,
      commands: commandsOf(scenario),
    }));
  if (service && wanted.length > 0)
    wanted.push({ what: 'the service', key: 0, held: service.held, commands: [service.command] });
  const answers = wanted.map(async ({ what, key, held, commands }) => {
    if (!held) return [];
    const subject = {
      name: `The commands of ${what}`,
      content: redact(paragraphs(held, indented(commands.join('\n')))),
    };
    const decision = await scope.ask(`allow line ${key}`, {
      summary: `May the commands of ${what} run?`,
      subject,
      choices,
    });
    return isApproval(decision) ? commands : [];
  });
  return (await Promise.all(answers)).flat();
}

/** Asks a person to judge a scenario that did not run, or that has an unchecked expectation. */
export async function askForResult(
  scenario: Scenario,
  result: ScenarioResult,
  scope: Scope,
  redact: Redact,
): Promise<ScenarioResult> {
  const open = result.expectations.filter((each) => each.result === 'unchecked');
  if (result.status === 'blocked' || (result.status === 'passed' && open.length === 0)) return result;
  const done = result.commands.map(({ command, output }) => indented(`$ ${command}\n${output}`));
  const toDo = scenario.steps.map(({ kind, text }) => (kind === 'command' ? indented(text) : text));
  const content = paragraphs(
    ...(done.length > 0 ? ['## What ran', ...done] : ['## Steps', ...toDo]),
    open.length > 0 && `## To judge\n\n${open.map(({ text }) => `- ${text}`).join('\n')}`,
  );
  const decision = await scope.ask(`line ${scenario.line}`, {
    summary: `Does scenario ${scenario.id} pass? ${scenario.title}`,
    subject: { name: `Scenario ${scenario.id}`, content: redact(content) },
    choices,
  });
  if (!decision) return { ...result, status: 'blocked', reason: 'It needs a person, and there is nobody to ask.' };
  const passed = isApproval(decision);
  return {
    ...result,
    status: passed ? 'passed' : 'failed',
    reason: passed ? undefined : describeDecision(decision),
    decidedBy: decision.reviewer,
  };
}
