import type { Agent } from '../agent/agent.js';
import { paragraphs } from '../agent/prompt.js';
import { announced } from '../core/announce.js';
import type { Artifact } from '../core/gate.js';
import type { Scope } from '../core/scope.js';
import { gistOf } from '../tooling/reports/gist.js';
import { COULD_NOT_RUN } from '../tooling/reports/test-case.js';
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
  const run = async (within: Scope, name: string, suite: HiddenSuite) => {
    const results = await within.step(name, ({ signal }) => runSuite(dir, tree, suite.files, { ...tooling, signal }));
    return results.map((result) => describeResult(result, suite, criteria));
  };

  async function settle(suite: HiddenSuite, tests: readonly HiddenTest[], within: Brief) {
    const failures = tests.filter(needsRuling);
    const ruled = failures.length > 0 ? await rule(judge, failures, suite, within) : [];
    return { suite, tests: tests.map((test) => ruled[failures.indexOf(test)] ?? test) };
  }
  async function writeAndSettle(within: Brief) {
    const suite = await writeSuite(writer, within);
    return settle(suite, await run(within.scope, 'draft', suite), within);
  }

  const kept = previous?.suite;
  const again = kept ? (await run(scope, 'kept', kept)).map((test) => asRuledBefore(test, previous.tests)) : [];
  // Rewrite the suite after a rename. Otherwise the renamed function's tests would fail and be dropped.
  const isOutdated = kept?.exposed.some((name) => !exposure.names.includes(name)) && again.some(needsRuling);
  let { suite, tests } = kept && !isOutdated ? await settle(kept, again, brief) : await writeAndSettle(brief);

  // Rewrite the suite once if a file fails to load, since a single mistake would otherwise drop all its tests.
  const unloaded = tests.filter(
    (test) => test.title === COULD_NOT_RUN && test.status === 'dropped' && !previous?.tests.includes(test),
  );
  if (unloaded.length > 0) {
    const why = unloaded.map(({ failure, ruling }) => paragraphs(ruling, failure)).join('\n\n');
    const told = [
      ...suite.files,
      { name: 'why those earlier tests could not run on the change, so write them again', content: why },
    ];
    ({ suite, tests } = await writeAndSettle({
      ...brief,
      inputs: [...brief.inputs, ...told],
      scope: scope.child('repair'),
    }));
  }
  return announced(verdictFor(suite, tests, criteria));
}

const needsRuling = ({ status, ruling }: HiddenTest) => status === 'failed' && ruling === undefined;

/** Reuses a ruling while its test fails in the same way. An open question is ruled on again: it may have an answer. */
function asRuledBefore(test: HiddenTest, earlier: readonly HiddenTest[]): HiddenTest {
  const old = test.status === 'failed' && earlier.find(({ id, status }) => id === test.id && status !== 'open');
  return old && old.ruling !== undefined && gistOf(old.failure) === gistOf(test.failure) ? old : test;
}
