import { Agent } from '../agent/agent.js';
import { invalid } from '../core/errors.js';
import type { Gate, GateContext } from '../core/gate.js';
import { lazily } from '../core/lazily.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { passThrough } from '../core/scope.js';
import { resolveTree } from '../git/repository.js';
import { isSnapshot, type Snapshot } from '../git/snapshot.js';
import { checkOptions, type ToolingGateOptions } from '../tooling/options.js';
import type { HiddenTestVerdict } from './verdict.js';

/** @internal */
const loadCheck = lazily(() => import('./check.js'));

/** How a {@link HiddenTestGate} is set up. */
export interface HiddenTestGateOptions {
  /** Default: `hidden-tests`. */
  name?: string;
  /** What must be true once the change is made. The whole text of an issue may be one criterion. */
  criteria: readonly string[];
  /** Writes the tests. It needs a client that can edit files, and may not be the author. */
  writer: Agent;
  /** Rules on each failure. Default: the writer, in a fresh call. */
  judge?: Agent;
  /** How the project's tests are run, as for a `ToolingGate`. */
  tooling?: ToolingGateOptions;
  maxAttempts?: number;
}

/**
 * Checks that a change does what was asked. An agent that sees neither the change nor its author's tests writes tests
 * from the criteria, and a judge rules on each failure. The author is told the wrong behaviour, never the test.
 *
 * The writer gets the paths of the new files, and signatures only in the languages that we parse. Every later draft
 * meets the same tests. They are written again only if a draft renames a function that they call, or a file of theirs
 * cannot load. A writer that digs in git's objects can find the change.
 */
export class HiddenTestGate implements Gate<Snapshot, HiddenTestVerdict> {
  readonly name: string;
  readonly maxAttempts?: number;
  readonly #options: HiddenTestGateOptions;

  constructor(options: HiddenTestGateOptions) {
    expectKeys('HiddenTestGate', options, 'name criteria writer judge tooling maxAttempts');
    const { name = 'hidden-tests', criteria, writer, judge = writer, tooling = {}, maxAttempts } = options;
    expectName('name', name);
    expectOption(Array.isArray(criteria) && criteria.length > 0, 'criteria', 'a list of at least one', criteria);
    for (const [index, criterion] of criteria.entries()) expectName(`criteria[${index}]`, criterion);
    for (const [option, agent] of Object.entries({ writer, judge }))
      expectOption(agent instanceof Agent, option, 'an Agent', agent);
    checkOptions(tooling);
    expectOption(!tooling.runner, 'tooling.runner', 'left out, since hidden tests run in a worktree', tooling.runner);
    expectCount('maxAttempts', maxAttempts);
    this.name = name;
    this.maxAttempts = maxAttempts;
    this.#options = options;
  }

  /** Checks the change from a snapshot's `base` to its `tree`. The writer and the judge also get `context.inputs`. */
  async check(subject: Snapshot, context: GateContext<HiddenTestVerdict> = {}): Promise<HiddenTestVerdict> {
    expectOption(isSnapshot(subject), 'subject', 'a Snapshot', subject);
    const { criteria, writer, judge = writer, tooling = {} } = this.#options;
    const { scope = passThrough(), inputs = [], author, previous } = context;
    if ([writer.name, judge.name].includes(author?.name ?? ''))
      throw invalid(`${author?.name} is the author, and so can neither write hidden tests nor rule on them.`);
    const { dir, tree } = subject;
    const base = await scope.step('tree', () => resolveTree(dir, subject.base));
    const { checkDraft } = await loadCheck();
    return checkDraft(tree, { dir, base, criteria, inputs, tooling, scope }, { writer, judge }, previous);
  }
}
