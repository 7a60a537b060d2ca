import type { CodeDraft } from '../../change/draft.js';
import { type Artifact, type Check, wrapGate } from '../../core/gate.js';
import { HiddenTestGate } from '../../hidden-tests/hidden-test-gate.js';
import type { HiddenTestVerdict } from '../../hidden-tests/verdict.js';
import type { Phase } from '../phase.js';

export const HIDDEN_TESTS = 'hidden-tests';

/** What the hidden tests of one round are written from. */
export interface HiddenTestBrief {
  criteria: readonly string[];
  /** The assignment alone. A design or a test of the author's would carry its misreading over. */
  inputs: readonly Artifact[];
  /** The tree on which they must fail. Default: the draft's base. */
  base?: string | undefined;
  /** Their verdict in the round before, if that passed and could not be merged. */
  kept?: HiddenTestVerdict | undefined;
}

export function hiddenVerdictIn(checks: readonly Check[]): HiddenTestVerdict | undefined {
  return checks.findLast(({ verdict }) => verdict.kind === HIDDEN_TESTS)?.verdict as HiddenTestVerdict | undefined;
}

export function hiddenTests({ criteria, inputs, base, kept }: HiddenTestBrief): Phase {
  return {
    name: HIDDEN_TESTS,
    gate(work) {
      // They run in a worktree, which a runner of the user's own cannot reach. The report has them as left out.
      if (work.settings.tooling.runner) return undefined;
      const [writer, judge] = [work.agent('qa', HIDDEN_TESTS), work.agent('qa', 'ruling')];
      const gate = new HiddenTestGate({ criteria, writer, judge, tooling: work.settings.tooling });
      return wrapGate<CodeDraft>(gate, async (draft, context = {}) => {
        const previous = (context.previous as HiddenTestVerdict) ?? hiddenVerdictIn(work.log.checks) ?? kept;
        const verdict = await gate.check({ ...draft, base: base ?? draft.base }, { ...context, inputs, previous });
        // Where no test shows the change, the author's own must, and the report says that there was none.
        const isOpen = verdict.tests.some(({ status }) => status === 'open');
        return verdict.status === 'inconclusive' && !isOpen ? { ...verdict, status: 'passed' } : verdict;
      });
    },
  };
}
