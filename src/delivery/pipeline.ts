import type { MergeFailure } from '../change/landing.js';
import { mergeBriefing } from '../change/round.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import type { CheckedItem } from '../plan/read-plan.js';
import { type Assignment, briefingOf } from './assignment.js';
import { forItem } from './gates.js';
import type { Phase } from './phase.js';
import { tests } from './phases/checking.js';
import { hiddenTests } from './phases/hidden-tests.js';
import { TOGETHER } from './together.js';
import { traceabilityGate } from './traceability-gate.js';

const TESTS_FIRST = ['test-spec', 'test-impl'];
const RUN_THE_TESTS = ['static-analysis', 'regression'];
/** Work such as "Checkpoint: ensure that all tests pass", which the tools may find already done. */
const ONLY_A_CHECK = /\b(?:checkpoint|verif(?:y|ication)|validat(?:e|ion)|ensure)\b/i;

export const mayChangeNothing = ({ id, criteria, title }: CheckedItem) =>
  id === TOGETHER || (criteria.length === 0 && ONLY_A_CHECK.test(title));

/** The phases of one round of one item. */
export function phasesFor(
  assignment: Assignment,
  mergeFailure: MergeFailure | undefined,
  kept: HiddenTestVerdict | undefined,
): Phase[] {
  const { phases, item, due, opening, resources, hasHiddenTests } = assignment;
  const isTogether = item.id === TOGETHER;
  const { skip = [] } = resources.input;
  const runsTests = phases.some(({ name }) => RUN_THE_TESTS.includes(name) && !skip.includes(name));
  const own = [...phases, ...(runsTests ? [] : [tests])]
    .filter(({ writes }) => !(writes && (item.stage === 'implemented' || mergeFailure || isTogether)))
    .filter(({ name }) => due.length > 0 || !TESTS_FIRST.includes(name))
    .map((phase): Phase => {
      const gate: Phase['gate'] = (work) => {
        const made = phase.gate?.(work);
        return made && forItem(made, { mayChangeNothing: mayChangeNothing(item) });
      };
      return { name: phase.name, run: phase.run?.bind(phase), ...(phase.gate && { gate }) };
    });
  if (hasHiddenTests && due.length > 0) {
    const brief = { criteria: due, inputs: briefingOf(assignment), base: isTogether ? opening.since : undefined, kept };
    const tools = own.findIndex(({ name }) => [...RUN_THE_TESTS, tests.name].includes(name) && !skip.includes(name));
    own.splice(tools + 1, 0, hiddenTests(brief));
  }
  const tracing: Phase = {
    name: 'traceability',
    gate: (work) => traceabilityGate(work.agent('qa'), due, opening.since),
  };
  return [
    ...(mergeFailure ? [mergePhase(mergeFailure)] : []),
    ...own,
    ...(due.length > 0 && !isTogether ? [tracing] : []),
  ];
}

function mergePhase(failure: MergeFailure): Phase {
  const { task, input } = mergeBriefing(failure);
  return { name: 'fix', run: (work) => work.edit('merge', { role: 'developer', task, inputs: [input] }) };
}
