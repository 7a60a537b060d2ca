import type { Check, Gate } from '../core/gate.js';
import { noSecrets } from '../system/checkout.js';
import { takeSnapshot } from '../system/snapshot.js';
import type { CodeDraft } from '../workflow/code-author.js';
import type { Phase, StoryWork } from './story.js';

/** Resolves to the verdicts on the code that is to be committed. */
export async function runPhases(
  work: StoryWork,
  phases: readonly Phase[],
  isImplemented: boolean,
  skipped: string[],
): Promise<Check[]> {
  const { ctx } = work;
  const { skip } = work.crew;
  const gates: Gate<CodeDraft>[] = [noSecrets];
  let settled = { tree: '', gates: 1, checks: [] as Check[] };

  async function settle(name: string): Promise<void> {
    if (settled.gates === gates.length && settled.tree === work.draft.tree) return;
    Object.assign(work, { ctx, phase: 'fix' });
    const checks = await work.edit(name, {
      role: 'developer',
      task: 'Make the implementation of the story pass its checks.',
      gates: [...gates],
      fixOnly: true,
    });
    settled = { tree: work.draft.tree, gates: gates.length, checks };
  }

  for (const phase of phases) {
    if (isImplemented && phase.writes) continue;
    const isOn = !skip.includes(phase.name);
    if (isOn && phase.run && gates.length > 1) await settle(`verify before ${phase.name}`);
    Object.assign(work, { ctx: ctx.child(phase.name), phase: phase.name });
    const gate = isOn ? phase.gate?.(work) : undefined;
    if (gate) gates.push(gate);
    else if (!isOn || phase.gate) skipped.push(phase.name);
    if (!isOn || !phase.run) continue;
    work.ctx.emit({ type: 'progress', message: `Story ${work.story.id}: ${phase.name}` });
    await phase.run(work);
    // A phase of the user's may have edited files in a step of its own.
    if (!phase.writes)
      work.draft = {
        ...work.draft,
        ...(await work.ctx.step('(snapshot)', () => takeSnapshot(work.draft.dir, work.draft))),
      };
  }
  await settle('verify');
  return settled.checks;
}
