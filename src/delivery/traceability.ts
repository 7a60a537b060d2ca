import { z } from 'zod';
import type { Agent } from '../agent/agent.js';
import { numbered } from '../agent/prompt.js';
import type { Scope } from '../core/scope.js';
import { oneLine } from '../core/text.js';

/** One criterion, and the tests that ran, passed and cover it. */
export interface Proof {
  criterion: string;
  tests: string[];
  /** Why no test could prove the criterion, according to the tracing call and never the author. */
  untestable?: string;
  /** Set if `tests` are hidden tests, and not the author's. */
  hidden?: boolean;
}

export const isProvedBy = (proofs: readonly Proof[], criterion: string) =>
  proofs.some((proof) => proof.criterion === criterion && proof.tests.length > 0);

export const asHidden = (proof: Proof): Proof => (proof.tests.length > 0 ? { ...proof, hidden: true } : proof);

const TASK =
  'For each acceptance criterion, give the numbers of the tests that would fail if it were not met. Read the tests to be sure. Where there is none, give an empty list. If no automated test could show a criterion, as for documentation or a manual step, also say why in `untestable`. That a test is hard to write is no reason.';

const covered = z.object({ criterion: z.int(), tests: z.array(z.int()), untestable: z.string().nullish() });
const mapping = z.object({ criteria: z.array(covered) });

export interface TraceRequest {
  agent: Agent;
  scope: Scope;
  dir: string;
  criteria: readonly string[];
  /** The ids of the tests to choose from. */
  tests: readonly string[];
}

/** A model says which tests cover which criterion, but it can choose only among those that have run and passed. */
export async function trace({ agent, scope, dir, criteria, tests }: TraceRequest): Promise<Proof[]> {
  const reply = await agent.ask({
    task: TASK,
    inputs: [
      { name: 'criteria', content: numbered(criteria) },
      { name: 'tests that passed', content: numbered(tests) },
    ],
    schema: mapping,
    purpose: 'traceability',
    scope,
    workspace: { dir, access: 'read' },
    validate: (sent) =>
      sent.criteria.flatMap((each) =>
        each.tests.flatMap((number) => (tests[number - 1] ? [] : `There is no test ${number}.`)),
      ),
  });
  return criteria.map((criterion, index) => {
    const answers = reply.criteria.filter((each) => each.criterion === index + 1);
    const numbers = [...new Set(answers.flatMap((each) => each.tests))];
    const untestable = numbers.length === 0 && oneLine(answers.map((each) => each.untestable ?? '').join(' '));
    return {
      criterion,
      tests: numbers.flatMap((number) => tests[number - 1] ?? []),
      ...(untestable && { untestable }),
    };
  });
}
