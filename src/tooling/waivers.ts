import type { Agent } from '../agent/agent.js';
import { rethrowUnlessFault } from '../core/check-gate.js';
import { invalid } from '../core/errors.js';
import type { Artifact, GateContext } from '../core/gate.js';
import type { Scope } from '../core/scope.js';
import type { Snapshot } from '../git/snapshot.js';
import { diffOf } from '../git/trees.js';
import { readingIn } from '../git/worktree/lend.js';
import type { ToolingFinding } from './findings.js';

/** Permission for one exact change to a test or a configuration. */
export interface Waiver {
  /** The `waiverId` of the finding. */
  id: string;
  /** Who gives it. Never the author. */
  by: string;
  reason: string;
}

/** A waiver that was used, with what it waived. */
export interface UsedWaiver extends Waiver {
  rule: string;
  message: string;
}

const MAX_DIFF_LENGTH = 400_000;
const TASK = `The findings below are changes to tests, configuration or checks. An author can get past a gate by making such
changes, so each is refused unless you waive it. Waive one only if the task in the earlier documents calls for that very
change, and the diff does no more than that. Making a failing check pass is never a reason. A frozen test may also be changed where it is plainly wrong, by the task or by a
review, and is no weaker for it. The author's reasons are claims for you to check. When in doubt, do not waive.`;

export function applyWaivers(
  findings: readonly ToolingFinding[],
  waivers: readonly Waiver[],
  author: string | undefined,
) {
  const used: UsedWaiver[] = [];
  const byId = new Map(waivers.toReversed().map((waiver) => [waiver.id, waiver]));
  const remaining = findings.map((finding): ToolingFinding => {
    const waiver = finding.severity === 'error' ? byId.get(finding.waiverId ?? '') : undefined;
    if (!waiver) return finding;
    if (waiver.by === author) throw invalid(`${author} made this change, and so cannot waive a finding about it.`);
    const { rule, message, location, waiverId } = finding;
    used.push({ ...waiver, rule, message });
    return {
      rule,
      severity: 'info',
      message: `${message} Waived by ${waiver.by}: ${waiver.reason}`,
      location,
      waiverId,
    };
  });
  return { findings: remaining, used };
}

/**
 * The task, with what the author says of its change and the objection that led to it.
 * @internal
 */
export function withReasons(subject: unknown, { inputs = [], objection }: GateContext): Artifact[] {
  const { summary, concerns = [] } = (subject as { claim?: { summary: string; concerns: string[] } }).claim ?? {};
  const asked =
    objection?.kind === 'review' || objection?.decision ? objection.findings.map(({ message }) => message) : [];
  return [
    ...inputs,
    { name: 'what a review asked of the author', content: asked.join('\n') },
    { name: "the author's reasons", content: [summary, ...concerns].join('\n').trim() },
  ].filter((each) => inputs.includes(each) || each.content);
}

/** Asks the reviewer for waivers, but only if every error is waivable. A reviewer that fails waives nothing. */
export async function askForWaivers(
  reviewer: Agent,
  findings: readonly ToolingFinding[],
  change: Snapshot,
  context: GateContext & { scope: Scope },
  task = TASK,
) {
  const errors = findings.filter(({ severity }) => severity === 'error');
  if (errors.length === 0 || errors.some(({ waiverId }) => !waiverId)) return [];
  try {
    const diff = await context.scope.step('diff', () => diffOf(change), { input: change });
    if (diff.length > MAX_DIFF_LENGTH) return [];
    const list = errors.map(({ waiverId, message }) => `${waiverId}: ${message}`).join('\n');
    const { z } = await import('zod');
    const decision = z.object({ waivers: z.array(z.object({ id: z.string(), reason: z.string().min(1) })) });
    const { waivers } = await reviewer.ask({
      task,
      inputs: [...(context.inputs ?? []), { name: 'diff', content: diff }, { name: 'findings', content: list }],
      schema: decision,
      purpose: 'waive',
      dependsOn: change.tree,
      scope: context.scope,
      ...readingIn(change),
    });
    return waivers.map((waiver): Waiver => ({ ...waiver, by: reviewer.name }));
  } catch (error) {
    rethrowUnlessFault(error, context.scope);
    return [];
  }
}
