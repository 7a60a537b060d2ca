import type { MergeFailure } from '../change/landing.js';
import { mergeBriefing } from '../change/round.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import { type Assignment, briefingOf } from './assignment.js';
import { forItem } from './gates.js';
import type { Phase } from './phase.js';
import { tests } from './phases/checking.js';
import { hiddenTests } from './phases/hidden-tests.js';
import type { Recalled } from './record/recall.js';
import { type SavedWork, withSavedWork } from './saved-work.js';
import { traceabilityGate } from './traceability-gate.js';

const TESTS_FIRST = ['test-spec', 'test-impl'];
const RUN_THE_TESTS = ['static-analysis', 'regression'];
/** Matches titles such as "Checkpoint: ensure that all tests pass", whose items may need no change. */
const ONLY_A_CHECK = /\b(?:checkpoint|verif(?:y|ication)|validat(?:e|ion)|ensure)\b/i;

/** How a round begins, beyond its assignment. */
export interface Beginning {
  recalled: Recalled;
  saved?: SavedWork | undefined;
  mergeFailure?: MergeFailure | undefined;
  /** The hidden tests that the work passed before the merge failure. */
  kept?: HiddenTestVerdict | undefined;
}

export const mayChangeNothing = ({ kind, opening, item: { id, criteria, title } }: Assignment) =>
  kind !== undefined || opening.reworded?.includes(id) === true || (criteria.length === 0 && ONLY_A_CHECK.test(title));

/** The phases of one round of one item. */
export function phasesFor(assignment: Assignment, { recalled, saved, mergeFailure, kept }: Beginning): Phase[] {
  const { phases, item, due, opening, resources, hasHiddenTests, kind } = assignment;
  const isTogether = kind === 'together';
  const { skip = [] } = resources.input;
  const runsTests = phases.some(({ name }) => RUN_THE_TESTS.includes(name) && !skip.includes(name));
  const own = [...phases, ...(runsTests ? [] : [tests])]
    .filter(({ writes }) => !(writes && (item.stage === 'implemented' || mergeFailure || kind)))
    // Failing tests need criteria, and are skipped for a reworded item, whose existing code may already pass them.
    .filter(({ name }) => (due.length > 0 && !opening.reworded?.includes(item.id)) || !TESTS_FIRST.includes(name))
    .map((phase): Phase => {
      const gate: Phase['gate'] = (work) => {
        const made = phase.gate?.(work);
        return made && forItem(made, { mayChangeNothing: mayChangeNothing(assignment) });
      };
      return { name: phase.name, run: phase.run?.bind(phase), ...(phase.gate && { gate }) };
    });
  if (hasHiddenTests && due.length > 0) {
    const brief = {
      criteria: due,
      inputs: briefingOf(assignment, recalled),
      base: isTogether ? opening.since : undefined,
      kept,
    };
    const tools = own.findIndex(({ name }) => [...RUN_THE_TESTS, tests.name].includes(name) && !skip.includes(name));
    own.splice(tools + 1, 0, hiddenTests(brief));
  }
  const tracing: Phase = {
    name: 'traceability',
    gate: (work) => traceabilityGate(work.agent('qa'), due, opening.since),
  };
  return [
    ...(mergeFailure ? [mergePhase(mergeFailure)] : []),
    ...(saved ? withSavedWork(own, saved, skip) : own),
    ...(due.length > 0 && !isTogether ? [tracing] : []),
  ];
}

function mergePhase(failure: MergeFailure): Phase {
  const { task, input } = mergeBriefing(failure);
  return { name: 'fix', run: (work) => work.edit('merge', { role: 'developer', task, inputs: [input] }) };
}
