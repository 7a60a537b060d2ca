import type { CodeDraft } from '../change/draft.js';
import { verdictOn } from '../change/findings.js';
import { type Finding, type Gate, wrapGate } from '../core/gate.js';
import { listChanges } from '../git/trees.js';

/** What a draft changes, apart from the plan. */
async function workIn({ dir, base, tree }: CodeDraft, planFiles: readonly string[]): Promise<string[]> {
  return (await listChanges(dir, base, tree)).map(({ path }) => path).filter((path) => !planFiles.includes(path));
}

/** Fails a draft that changes nothing outside the plan, since the tools would pass an unchanged project. */
export function changeMade(planFiles: readonly string[]): Gate<CodeDraft> {
  const finding: Finding = {
    rule: 'nothing-changed',
    severity: 'error',
    message: 'The work was called complete, and no file of the project has changed.',
    fix: 'Do the work. If it was done before, add a test that shows it, or report "blocked" and say so.',
  };
  return {
    name: 'change',
    check: async (draft) => verdictOn((await workIn(draft, planFiles)).length > 0 ? [] : [finding]),
  };
}

/**
 * Settles two inconclusive verdicts. `no-tests` fails, so that the author adds a test. `nothing-to-review` passes for
 * an item that may change nothing.
 */
export function forItem(gate: Gate<CodeDraft>, { mayChangeNothing }: { mayChangeNothing: boolean }): Gate<CodeDraft> {
  return wrapGate(gate, async (draft, context) => {
    const verdict = await gate.check(draft, context);
    const has = (name: string) =>
      verdict?.status === 'inconclusive' && verdict.findings.some(({ rule }) => rule === name);
    if (mayChangeNothing && has('nothing-to-review')) return { ...verdict, status: 'passed' };
    if (!has('no-tests') || has('missing-tool')) return verdict;
    const findings = verdict.findings.map(
      (each): Finding => (each.rule === 'no-tests' ? { ...each, severity: 'error' } : each),
    );
    return { ...verdict, status: 'failed', findings };
  });
}
