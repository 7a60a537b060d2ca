import type { Agent } from '../agent/agent.js';
import type { CodeDraft } from '../change/draft.js';
import { verdictOn } from '../change/findings.js';
import { type Finding, type Gate, inconclusive, type Verdict } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import { plural } from '../core/text.js';
import { diffOf, listChanges } from '../git/trees.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import { type TestCase, testId } from '../tooling/reports/test-case.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import { asHidden, isProvedBy, type Proof, trace } from './traceability.js';

/** The most characters of test names in a prompt: in the first call, and in a second for criteria left unproved. */
const SHORT_LIST = 6000;
const LONG_LIST = 120_000;

export interface TraceVerdict extends Verdict {
  kind: 'traceability';
  proofs: Proof[];
}

/**
 * Fails a draft until each criterion has a hidden test, or a test that the tooling gate saw pass on it. The branch began at
 * the tree `since`.
 */
export function traceabilityGate(agent: Agent, all: readonly string[], since: string): Gate<CodeDraft, Verdict> {
  return {
    name: 'traceability',
    onlyReads: true,
    async check(draft, { earlier = [], scope = passThrough() } = {}): Promise<TraceVerdict | Verdict> {
      const tools = earlier.find((verdict): verdict is ToolingVerdict => verdict.kind === 'tooling');
      if (!tools) return inconclusive('no-tests', 'No tests were run before the criteria were traced.');
      const hidden = earlier.find((verdict): verdict is HiddenTestVerdict => verdict.kind === 'hidden-tests');
      const shown = hidden?.proofs.filter(({ tests }) => tests.length > 0).map(asHidden) ?? [];
      const criteria = all.filter((criterion) => !isProvedBy(shown, criterion));
      const ranked = criteria.length > 0 ? await likeliestFirst(tools.tests, draft, since, criteria) : [];
      const request = { agent, dir: draft.dir };
      const tests = within(SHORT_LIST, ranked);
      let proofs = criteria.length > 0 ? await trace({ ...request, scope, criteria, tests }) : [];
      const gaps = proofs.filter(isGap).map(({ criterion }) => criterion);
      if (gaps.length > 0 && tests.length < ranked.length) {
        const more = await trace({
          ...request,
          scope: scope.child('more'),
          criteria: gaps,
          tests: within(LONG_LIST, ranked),
        });
        proofs = proofs.map((proof) => more.find(({ criterion }) => criterion === proof.criterion) ?? proof);
      }
      proofs = all.flatMap((criterion) => [...shown, ...proofs].find((proof) => proof.criterion === criterion) ?? []);

      const findings = proofs.filter(isGap).map(
        ({ criterion }): Finding => ({
          rule: 'criterion-untested',
          severity: 'error',
          message: `No passing test would fail if this were not met: ${criterion}`,
          fix: 'Add a test for it.',
        }),
      );
      const proved = proofs.filter(({ tests }) => tests.length > 0).length;
      const summary = `${proved} of ${plural(all.length, 'criterion', 'criteria')} with a test`;
      return { ...verdictOn(findings), kind: 'traceability', summary, proofs };
    },
  };
}

const isGap = ({ tests, untestable }: Proof) => tests.length === 0 && !untestable;
const wordsIn = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [];

/** Ranks the passing tests: those new on the branch, then those in changed files, then by likeness to criteria. */
async function likeliestFirst(
  tests: readonly TestCase[],
  draft: CodeDraft,
  since: string,
  criteria: readonly string[],
) {
  const [diff, changes] = await Promise.all([
    diffOf({ ...draft, base: since }),
    listChanges(draft.dir, since, draft.tree),
  ]);
  const added = new Set(wordsIn(diff.match(/^\+.*/gm)?.join('\n') ?? ''));
  const [changed, wanted] = [new Set(changes.map(({ path }) => path)), new Set(criteria.flatMap(wordsIn))];
  const ranked = tests
    .filter(({ status }) => status === 'passed')
    .map((test) => {
      // Drop a parameterised test's `[…]` suffix, which the source may not spell out.
      const words = wordsIn(test.name.replace(/\[.*/s, ''));
      const isNew = words.length > 0 && words.every((word) => added.has(word));
      const likeness = words.filter((word) => wanted.has(word)).length / (words.length + 1);
      return { id: testId(test), score: 2 * Number(isNew) + Number(changed.has(test.file ?? '')) + likeness };
    });
  return ranked.sort((a, b) => b.score - a.score).map(({ id }) => id);
}

function within(limit: number, ids: readonly string[]): string[] {
  let length = 0;
  return ids.filter((id) => {
    length += id.length;
    return length <= limit;
  });
}
