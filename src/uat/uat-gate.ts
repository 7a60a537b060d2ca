import type { Artifact, Gate, GateContext } from '../core/gate.js';
import { expectCount, expectOption } from '../core/options.js';
import { passThrough } from '../core/scope.js';
import { redactorAt } from '../git/commands.js';
import { worktreeAt } from '../git/open-worktrees.js';
import { isToolState } from '../git/paths.js';
import { currentTree, isSnapshot, type Snapshot } from '../git/snapshot.js';
import { withWorktree } from '../git/worktree/lend.js';
import { classifyUat } from './classify.js';
import { evaluateUat, type UatVerdict } from './evaluate.js';
import { executeUat } from './execute.js';
import { parseUat } from './load.js';
import { checkUatOptions, type UatOptions } from './options.js';
import { askForPermission, askForResult } from './people.js';

/** How a {@link UatGate} is set up. */
export interface UatGateOptions extends UatOptions {
  /** The UAT document. The gate keeps this text, so an author who edits the file changes nothing. */
  document: Artifact;
  /** Default: `uat`. */
  name?: string;
  /** Runs the scenarios in a copy of the git checkout, so that nothing they write reaches it. */
  tidy?: boolean;
  maxAttempts?: number;
}

/**
 * Runs a document's acceptance scenarios against a project. Its policy keeps stray commands from running, and the
 * rest run in the sandbox.
 */
export class UatGate implements Gate<Snapshot | string, UatVerdict> {
  readonly name: string;
  readonly maxAttempts?: number;
  readonly #options: UatGateOptions;

  constructor(options: UatGateOptions) {
    checkUatOptions('UatGate', options, 'document name tidy maxAttempts');
    expectOption(typeof options.document?.content === 'string', 'document', '{ name, content }', options.document);
    expectCount('maxAttempts', options.maxAttempts);
    this.name = options.name ?? 'uat';
    this.maxAttempts = options.maxAttempts;
    this.#options = options;
  }

  /** Checks a directory, or the checkout of a snapshot, as it is now. */
  async check(subject: Snapshot | string, { scope = passThrough() }: GateContext = {}): Promise<UatVerdict> {
    expectOption(typeof subject === 'string' || isSnapshot(subject), 'subject', 'a directory or a Snapshot', subject);
    const { document, tidy, name: _name, maxAttempts: _maxAttempts, ...given } = this.#options;
    const options = { ...given, dir: typeof subject === 'string' ? subject : subject.dir };
    const { dir, allow = [] } = options;
    const asksPeople = options.mode === 'full' && !options.skipManual;
    const redact = redactorAt(dir, { ...options.values, ...options.env });
    const plan = await parseUat(document.content, document);
    const classified = classifyUat(plan, options);

    const granted = asksPeople ? await askForPermission(classified, scope, redact) : [];
    const widened =
      typeof allow === 'function'
        ? (command: string) => allow(command) || granted.includes(command)
        : [...allow, ...granted];
    const results = await scope.step('scenarios', async ({ signal }) => {
      const run = (where: string) => executeUat(plan, { ...options, dir: where, allow: widened, signal });
      if (!tidy || worktreeAt(dir)) return run(dir);
      return withWorktree(
        dir,
        await currentTree({ dir }),
        { signal, sandbox: given.sandbox, copies: ({ path }) => !isToolState(path) },
        run,
      );
    });

    // Do not ask a person when a scenario has failed, since the code is about to change.
    if (!asksPeople || results.scenarios.some(({ status }) => status === 'failed')) return evaluateUat(results);
    const scenarios = await Promise.all(
      results.scenarios.map((result, index) => {
        const scenario = classified.scenarios[index];
        return scenario ? askForResult(scenario, result, scope, redact) : result;
      }),
    );
    return evaluateUat({ ...results, scenarios });
  }
}
