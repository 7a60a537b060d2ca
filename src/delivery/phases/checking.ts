import type { CodeDraft } from '../../change/draft.js';
import { without } from '../../change/verdicts.js';
import { type Finding, type Gate, wrapGate } from '../../core/gate.js';
import { ReviewPanel } from '../../review/review-panel.js';
import type { ToolingGateOptions } from '../../tooling/options.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import type { ItemWork, Phase } from '../phase.js';

/** The rules whose findings need a comparison with the baseline. */
export const REGRESSION_RULES = new Set([
  'test-removed',
  'test-skipped',
  'test-changed',
  'snapshot-changed',
  'config-changed',
  'suppression-added',
  'coverage-fell',
]);

/** The code reviewer may waive a change to a test or a configuration that the story asks for. */
export function toolingFor(work: ItemWork, more: ToolingGateOptions = {}): ToolingGate {
  return new ToolingGate({
    waiverReviewer: work.agent('qa', 'review'),
    ...work.settings.tooling,
    baseline: work.baseline,
    ...more,
  });
}

/** A tooling gate for which some findings do not count. */
export function ignoring(gate: ToolingGate, isIgnored: (finding: Finding) => boolean): Gate<CodeDraft> {
  return wrapGate<CodeDraft>(gate, async (draft, context) => without(await gate.check(draft, context), isIgnored));
}

/** Notes the time of a pass in the verdict, where a replay finds it. */
function timed(gate: Gate<CodeDraft>): Gate<CodeDraft> {
  return wrapGate(gate, async (draft, context) => ({ ...(await gate.check(draft, context)), checkedAt: Date.now() }));
}

/** The tooling gate. It already checks for regressions, so that a weakened test fails before a review is paid for. */
function toolsGate(work: ItemWork): Gate<CodeDraft> {
  return timed(
    work.settings.skip.includes('regression')
      ? ignoring(toolingFor(work, { waiverReviewer: undefined }), ({ rule }) => REGRESSION_RULES.has(rule))
      : toolingFor(work),
  );
}

export const staticAnalysis: Phase = { name: 'static-analysis', gate: toolsGate };

/** Added when no other phase would run the tests, since nothing may land untested. */
export const tests: Phase = { name: 'tests', gate: toolsGate };

export const regression: Phase = {
  name: 'regression',
  gate(work) {
    const own = timed(toolingFor(work, { skip: ['build', 'typecheck', 'lint'] }));
    const unlessCompared = wrapGate(own, (draft, context) => {
      const compared = context?.earlier?.find(
        (verdict) => verdict.kind === 'tooling' && 'tree' in verdict && verdict.tree === draft.tree,
      );
      return compared
        ? {
            status: compared.status,
            summary: 'The tooling gate compared this very tree with the baseline.',
            findings: [],
          }
        : own.check(draft, context);
    });
    return { ...unlessCompared, name: 'regression' };
  },
};

function reviewedBy(name: string, role: string, focus: string, applies = (_work: ItemWork) => true): Phase {
  return {
    name,
    gate: (work) =>
      applies(work) ? new ReviewPanel({ name, reviewers: [{ agent: work.agent(role, name), focus }] }) : undefined,
  };
}

export const architectureCompliance = reviewedBy(
  'arch',
  'architect',
  'Whether the change keeps to the architecture document',
  ({ settings }) => settings.hasArchitecture,
);
export const testQuality = reviewedBy(
  'test-quality',
  'qa',
  'Whether the tests would fail if the behaviour broke, and are independent and deterministic',
);
