import { Agent } from '../agent/agent.js';
import type { Artifact, Gate } from '../core/gate.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { checkGates } from '../core/revise.js';
import type { Scope } from '../core/scope.js';
import { Checkout } from '../git/checkout.js';
import type { Waiver } from '../tooling/waivers.js';
import type { EditFunction } from './code-author.js';
import type { CodeDraft } from './draft.js';

/** What {@link verifiedChange} works with. */
export interface VerifiedChangeOptions {
  checkout: Checkout;
  /** An agent whose client can edit files, or a function that edits them in the `dir` that it is given. */
  author: Agent | EditFunction;
  /** What to do. Required for an agent. */
  task?: string;
  /**
   * Run in order, after our own check for secrets. Each gets a fresh checkout of the draft, and must run its commands
   * in that `dir`. It has the user's ignored files only if `carry` names them, or a ToolingGate's tools already do
   * worse without them.
   */
  gates: readonly Gate<CodeDraft>[];
  /** The commit's message. */
  message: string;
  /** Given to the author and to the gates. */
  inputs?: readonly Artifact[];
  /**
   * Globs of the plan's files, or a predicate that picks edits to the plan. An author's edit to the plan is undone and
   * reported as a finding.
   */
  plan?: readonly string[] | ((edit: { path: string; before?: string; after?: string }) => boolean | Promise<boolean>);
  /** How many drafts each gate may fail. Default: 3. */
  maxAttempts?: number;
  /** When the author cannot continue, `ask` a person, if the scope has one, or `fail`. Default: `ask`. */
  onExhausted?: 'ask' | 'fail';
  /** Waivers for fake keys that look like secrets. */
  waivers?: readonly Waiver[];
  /** An agent, other than the author, that may waive a plainly fake key. */
  waiverReviewer?: Agent;
  /**
   * Makes the change durable. Each change needs a scope of its own, such as `ctx.child('fix')`. After a crash no
   * finished call is repeated, and no commit is made twice. A call that was cut short has its edits saved to a ref, and
   * is made again.
   */
  scope?: Scope;
  /** Stops a change that has no scope. */
  signal?: AbortSignal;
}

export function checkChangeOptions(options: VerifiedChangeOptions): void {
  expectKeys(
    'verifiedChange',
    options,
    'checkout author task gates message inputs plan maxAttempts onExhausted waivers waiverReviewer scope signal',
  );
  const { checkout, author, gates, plan = [] } = options;
  expectOption(checkout instanceof Checkout, 'checkout', 'what `await Checkout.open(dir)` gives', checkout);
  expectOption(author instanceof Agent || typeof author === 'function', 'author', 'an Agent or a function', author);
  if (author instanceof Agent) expectName('task', options.task);
  expectOption(Array.isArray(gates) && gates.length > 0, 'gates', 'a list of at least one gate', gates);
  checkGates(gates);
  expectName('message', options.message);
  expectOption(Array.isArray(plan) || typeof plan === 'function', 'plan', 'a list of globs, or a function', plan);
  expectCount('maxAttempts', options.maxAttempts);
}
