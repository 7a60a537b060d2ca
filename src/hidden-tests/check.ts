import type { Agent } from '../agent/agent.js';
import { announced } from '../core/announce.js';
import type { Artifact } from '../core/gate.js';
import { gistOf } from '../tooling/reports/gist.js';
import { rule } from './rulings.js';
import { runSuite } from './run-suite.js';
import { exposureOf } from './signatures.js';
import { describeResult, type HiddenSuite, type HiddenTest } from './suite.js';
import { type HiddenTestVerdict, verdictFor } from './verdict.js';
import { type Brief, writeSuite } from './write-suite.js';

/** Runs the hidden tests on the draft `tree`. They are written for the first draft, and kept for the later ones. */
export async function checkDraft(
  tree: string,
  given: Omit<Brief, 'exposure'>,
  { writer, judge }: { writer: Agent; judge: Agent },
  previous: HiddenTestVerdict | undefined,
): Promise<HiddenTestVerdict> {
  const { dir, base, criteria, tooling, scope } = given;
  const exposure = await scope.step('signatures', () => exposureOf({ dir, base, tree }));
  const notes = previous?.decision?.notes;
  const answer: Artifact[] = notes ? [{ name: "a person's answer", content: notes, isAssignment: true }] : [];
  const brief = { ...given, exposure, inputs: [...given.inputs, ...answer] };
  const run = async (name: string, suite: HiddenSuite) => {
    const results = await scope.step(name, ({ signal }) =>
      suite.files.length > 0 ? runSuite(dir, tree, suite.files, { ...tooling, signal }) : [],
    );
    return results.map((result) => describeResult(result, suite, criteria));
  };

  let suite = previous?.suite;
  let tests = suite ? (await run('kept', suite)).map((test) => asRuledBefore(test, previous?.tests ?? [])) : [];
  // A test of a function that has since been renamed would be dropped, and the rename would have got rid of it.
  const isOutdated = suite?.exposed.some((name) => !exposure.names.includes(name)) && tests.some(needsRuling);
  if (!suite || isOutdated) {
    suite = await writeSuite(writer, brief);
    tests = await run('draft', suite);
  }
  const failures = tests.filter(needsRuling);
  const ruled = failures.length > 0 ? await rule(judge, failures, suite, brief) : [];
  const settled = tests.map((test) => ruled[failures.indexOf(test)] ?? test);
  return announced(verdictFor(suite, settled, criteria));
}

const needsRuling = ({ status, ruling }: HiddenTest) => status === 'failed' && ruling === undefined;

/** A ruling holds while its test fails in the same way. A question is put again, since it may have been answered. */
function asRuledBefore(test: HiddenTest, earlier: readonly HiddenTest[]): HiddenTest {
  const old = test.status === 'failed' && earlier.find(({ id, status }) => id === test.id && status !== 'open');
  return old && old.ruling !== undefined && gistOf(old.failure) === gistOf(test.failure) ? old : test;
}
