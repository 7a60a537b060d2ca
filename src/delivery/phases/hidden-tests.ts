import type { CodeDraft } from '../../change/draft.js';
import { type Artifact, type Check, wrapGate } from '../../core/gate.js';
import { HiddenTestGate } from '../../hidden-tests/hidden-test-gate.js';
import type { HiddenTestVerdict } from '../../hidden-tests/verdict.js';
import type { Phase } from '../phase.js';

export const HIDDEN_TESTS = 'hidden-tests';

/** What the hidden tests of one round are written from. */
export interface HiddenTestBrief {
  criteria: readonly string[];
  /** Only the assignment. The author's design or tests would pass any misreading on to the hidden tests. */
  inputs: readonly Artifact[];
  /** The tree on which the hidden tests must fail. Default: the draft's base. */
  base?: string | undefined;
  /** The hidden tests' verdict in the previous round, if that round passed and then had a merge failure. */
  kept?: HiddenTestVerdict | undefined;
}

export function hiddenVerdictIn(checks: readonly Check[]): HiddenTestVerdict | undefined {
  return checks.findLast(({ verdict }) => verdict.kind === HIDDEN_TESTS)?.verdict as HiddenTestVerdict | undefined;
}

export function hiddenTests({ criteria, inputs, base, kept }: HiddenTestBrief): Phase {
  return {
    name: HIDDEN_TESTS,
    gate(work) {
      // Hidden tests run in a worktree, which a custom `runner` cannot reach. The report lists them as skipped.
      if (work.settings.tooling.runner) return undefined;
      const [writer, judge] = [work.agent('qa', HIDDEN_TESTS), work.agent('qa', 'ruling')];
      const gate = new HiddenTestGate({ criteria, writer, judge, tooling: work.settings.tooling });
      return wrapGate<CodeDraft>(gate, async (draft, context = {}) => {
        const previous = (context.previous as HiddenTestVerdict) ?? hiddenVerdictIn(work.log.checks) ?? kept;
        const verdict = await gate.check({ ...draft, base: base ?? draft.base }, { ...context, inputs, previous });
        // With no usable hidden test, pass: the author's tests must prove the change, and the report notes the gap.
        const isOpen = verdict.tests.some(({ status }) => status === 'open');
        return verdict.status === 'inconclusive' && !isOpen ? { ...verdict, status: 'passed' } : verdict;
      });
    },
  };
}
