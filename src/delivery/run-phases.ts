import type { CodeDraft } from '../change/draft.js';
import type { Check, Gate } from '../core/gate.js';
import type { ItemWork, Phase } from './phase.js';

const FIX = { role: 'developer', task: 'Make the implementation of the story pass its checks.', fixOnly: true };

/** Resolves to the verdicts on the draft that is to be committed. */
export async function runPhases(work: ItemWork, phases: readonly Phase[]): Promise<Check[]> {
  const { scope, settings, log } = work;
  const gates: Gate<CodeDraft>[] = [];
  let settled = { tree: '', gates: 0, checks: [] as Check[] };

  async function settle(name: string): Promise<void> {
    if (settled.gates === gates.length && settled.tree === work.draft.tree) return;
    Object.assign(work, { scope, phase: 'fix' });
    const checks = await work.edit(name, { ...FIX, gates: [...gates], isFinal: true });
    settled = { tree: work.draft.tree, gates: gates.length, checks };
  }

  for (const phase of phases) {
    const isOn = !settings.skip.includes(phase.name);
    if (isOn && phase.run && gates.length > 0) await settle(`verify before ${phase.name}`);
    Object.assign(work, { scope: scope.child(phase.name), phase: phase.name });
    const gate = isOn ? phase.gate?.(work) : undefined;
    if (gate) gates.push(gate);
    else if (!isOn || phase.gate) log.skipped.push(phase.name);
    if (!isOn || !phase.run) continue;
    work.scope.emit({ type: 'progress', message: `Item ${work.item.id}: ${phase.name}` });
    await phase.run(work);
  }
  await settle('verify');
  return settled.checks;
}
