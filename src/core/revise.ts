import { type Author, Blocked } from './author.js';
import { checkGate } from './check-gate.js';
import {
  type ApprovalPolicy,
  type Choice,
  type Decision,
  describeDecision,
  isApproval,
  isArtifact,
} from './decision.js';
import { NotAcceptedError } from './errors.js';
import type { Artifact, Check, Gate, Verdict } from './gate.js';
import { expectCount, expectDistinct, expectKeys, expectName, expectOption } from './options.js';
import { joinPath, passThrough, raisedAt, type Scope } from './scope.js';
import { excerpt, plural } from './text.js';

/** What {@link revise} works with. It needs `initial`, `author` or both. */
export interface ReviseOptions<Subject> {
  /** The first draft. Without it, the author writes one. */
  initial?: Subject;
  /** Without an author, the first failure ends the loop. */
  author?: Author<Subject>;
  /** Run in order, so put the cheap ones first. */
  gates: readonly Gate<Subject>[];
  /** How many drafts each gate may fail. Default: 3. */
  maxAttempts?: number;
  /** When the loop cannot continue, `ask` a person, if the scope has one, or `fail`. Default: `ask`. */
  onExhausted?: 'ask' | 'fail';
  /**
   * Who is asked when the loop cannot continue, and by when. Their approval overrules one gate, and the later gates
   * still run. Default: the workflow's `escalation`.
   */
  escalation?: ApprovalPolicy;
  inputs?: readonly Artifact[];
  /** Lessons from earlier runs, for the gates. */
  advice?: readonly string[];
  /** In a workflow, pass `ctx.child(name)`. Without it there is no journal, and nobody to ask. */
  scope?: Scope;
  /** @internal Who signs the work off, if no gate does. */
  signOff?: ApprovalPolicy | undefined;
  /** @internal Lets `produce` take a draft that the workflow chose not to gate. */
  allowUnchecked?: boolean;
  /** @internal The draft number of `initial`, when it follows earlier drafts. */
  firstDraft?: number;
}

/** How a revision loop ended. */
export interface Revision<Subject> {
  /** Stays `exhausted` or `inconclusive` when a person overruled a gate; see `accepted`. */
  status: 'passed' | 'exhausted' | 'inconclusive' | 'blocked';
  /** True when every gate passed the subject, or a person overruled those that did not. */
  accepted: boolean;
  /** The last draft. Absent only when the author was blocked before its first. */
  subject?: Subject;
  /** Every draft, oldest first. */
  drafts: Subject[];
  /** Why the subject was not accepted. */
  reason?: string;
  /** Every verdict on every draft, oldest first. */
  checks: Check[];
  /** @internal The path of the inconclusive check, which runs again if the run fails and is resumed. */
  retryPath?: string;
}

/**
 * The revision loop: the author drafts, the gates check in order, and a failure goes back to the author with its
 * findings. Every draft starts again at the first gate, so what is accepted has passed them all.
 */
export async function revise<Subject>(options: ReviseOptions<Subject>): Promise<Revision<Subject>> {
  const known =
    'initial author gates maxAttempts onExhausted escalation inputs advice scope signOff allowUnchecked firstDraft';
  expectKeys('revise', options, known);
  const { initial, author, gates, maxAttempts, onExhausted = 'ask' } = options;
  expectOption(initial !== undefined || author, 'author', 'given when there is no `initial` draft', author);
  expectOption(['ask', 'fail'].includes(onExhausted), 'onExhausted', '"ask" or "fail"', onExhausted);
  expectCount('maxAttempts', maxAttempts);
  checkGates(gates);
  expectOption(gates.length > 0 || options.allowUnchecked, 'gates', 'a list of at least one gate', gates);
  await options.scope?.pin(
    'gates',
    gates.flatMap((gate) => (gate.appliesTo ? [] : gate.name)),
  );
  return new Loop(options).run();
}

/** The error for work that was not accepted. If it fails a run, resuming repeats the inconclusive check, if any. */
export function notAccepted(name: string, revision: Revision<unknown>): Error {
  const { status, reason, subject, checks, retryPath } = revision;
  const error = new NotAcceptedError(
    `${name} was not accepted. ${reason}`,
    status === 'passed' ? 'blocked' : status,
    subject,
    checks,
  );
  return retryPath ? raisedAt(retryPath, error) : error;
}

export function checkGates(gates: readonly Gate<never>[]): void {
  expectOption(Array.isArray(gates), 'gates', 'a list of gates', gates);
  for (const [index, gate] of gates.entries()) {
    expectOption(typeof gate?.check === 'function', `gates[${index}]`, 'a gate, with a `check` method', gate);
    expectName(`gates[${index}].name`, gate.name);
    expectCount(`gates[${index}].maxAttempts`, gate.maxAttempts);
  }
  expectDistinct(
    'gates',
    gates.map((gate) => gate.name),
  );
}

/** What follows a round: a new draft, a recheck of the same draft, or the final result. */
type Next<Subject> = 'write' | 'recheck' | Revision<Subject>;

class Loop<Subject> {
  readonly #options: ReviseOptions<Subject>;
  readonly #checks: Check[] = [];
  readonly #drafts: Subject[] = [];
  readonly #failures = new Map<string, number>();
  readonly #notes: string[] = [];
  /** Each subject on which a person has decided, with the gate that asked. */
  readonly #decidedOn: { gate?: string; subject: Subject }[] = [];
  #edit: { gate: string; draft: number; approval: Decision } | undefined;
  #subject: Subject | undefined;
  #draft: number;

  constructor(options: ReviseOptions<Subject>) {
    this.#options = options;
    this.#subject = options.initial;
    this.#draft = options.initial === undefined ? 0 : (options.firstDraft ?? 1);
  }

  async run(): Promise<Revision<Subject>> {
    const { author, scope: root = passThrough() } = this.#options;
    let next: Next<Subject> = this.#subject === undefined ? 'write' : 'recheck';
    for (let round = 1; typeof next === 'string'; round++) {
      const scope = root.child(String(round));
      const subject = this.#subject;
      if (next === 'write' && author) next = await this.#write(author, scope);
      else if (subject === undefined) break;
      else next = await this.#check(subject, scope);
    }
    return next as Revision<Subject>;
  }

  async #write(author: Author<Subject>, round: Scope): Promise<Next<Subject>> {
    const { inputs = [] } = this.#options;
    const previous = this.#subject;
    const assignment = { draft: this.#draft + 1, previous, feedback: this.#checks.at(-1), notes: [...this.#notes] };
    const result = await round.checkpoint(
      '(draft)',
      async (scope) => {
        const written = await author.write({ ...assignment, inputs, scope });
        return written instanceof Blocked ? { blocked: written.reason } : { subject: written };
      },
      {
        input: previous,
        accepts: (stored) => !('subject' in stored) || author.accepts?.(stored.subject as Subject) !== false,
      },
    );
    if ('subject' in result) {
      this.#draft++;
      return this.#check(result.subject as Subject, round);
    }
    const reason = `${author.name} is blocked: ${result.blocked ?? 'it returned no draft'}`;
    const decision = await this.#escalate(round, '(blocked)', reason, ['revise', 'rejected']);
    if (previous !== undefined) this.#decidedOn.push({ subject: previous });
    return decision?.decision === 'revise' ? 'write' : this.#end('blocked', reason);
  }

  async #check(subject: Subject, round: Scope): Promise<Next<Subject>> {
    this.#subject = subject;
    this.#drafts[this.#draft - (this.#options.firstDraft ?? 1)] = subject;
    const earlier: Verdict[] = [];
    let status: Revision<Subject>['status'] = 'passed';

    for (const gate of this.#options.gates) {
      if (gate.appliesTo?.(subject) === false) continue;
      const check = await this.#runGate(gate, subject, earlier, round);
      const { verdict } = check;
      if (verdict.decision && this.#takeEdit(gate.name, verdict.decision)) return 'recheck';
      if (verdict.status !== 'passed') {
        const failed = verdict.status === 'failed';
        if (failed && verdict.ongoing && this.#options.author) return 'write';
        if (failed) this.#failures.set(gate.name, check.attempt);
        if (failed && !verdict.final && this.#options.author && check.attempt < check.maxAttempts) return 'write';

        status = failed ? 'exhausted' : 'inconclusive';
        const reason = describeStop(check);
        const decision = verdict.final ? undefined : await this.#overrule(check, round, reason);
        if (decision && (this.#takeEdit(gate.name, decision) || decision.decision === 'recheck')) return 'recheck';
        if (decision?.decision === 'revise') return 'write';
        if (!isApproval(decision)) {
          const retryPath = failed || decision ? undefined : joinPath(round.path, gate.name);
          return { ...this.#end(status, decision ? `${reason} ${describeDecision(decision)}` : reason), retryPath };
        }
      }
      earlier.push(check.verdict);
    }
    return { status, accepted: true, subject, drafts: this.#drafts, checks: this.#checks };
  }

  /** Records a decision, and returns whether its edit became the next draft, which starts again at the first gate. */
  #takeEdit(gate: string, { content, ...approval }: Decision): boolean {
    const subject = this.#subject as Subject;
    this.#decidedOn.push({ gate, subject });
    if (content === undefined || !isEditable(subject)) return false;
    this.#subject = { ...subject, content, version: ++this.#draft, editedBy: approval.reviewer };
    this.#edit = { gate, draft: this.#draft, approval };
    return true;
  }

  async #runGate(gate: Gate<Subject>, subject: Subject, earlier: Verdict[], round: Scope): Promise<Check> {
    const { author, inputs, advice, escalation, maxAttempts = 3 } = this.#options;
    const answer = author?.answer?.bind(author);
    const context = {
      inputs,
      advice,
      earlier: [...earlier],
      previous: this.#checks.findLast((check) => check.gate === gate.name)?.verdict,
      objection: this.#checks.findLast(({ verdict }) => verdict.status === 'failed' && verdict.kind !== 'tooling')
        ?.verdict,
      forPeople: {
        checks: [...this.#checks],
        isEditable: isEditable(subject),
        before: this.#lastSeen(gate.name),
        editor: this.#edit?.gate === gate.name && this.#edit.draft === this.#draft ? this.#edit.approval : undefined,
        escalation,
        signOff: this.#signOff,
      },
      author: author && {
        name: author.name,
        answer: answer && ((question: string, scope: Scope) => answer(question, subject, scope)),
      },
    };
    const verdict = await round.checkpoint(gate.name, (scope) => checkGate(gate, subject, { ...context, scope }), {
      input: subject,
      // Only a pass is rechecked when the gate's version changes. A failure has already led to a better draft.
      version: ({ status }: Verdict) => (status === 'passed' ? gate.version : undefined),
    });
    const limit = gate.maxAttempts ?? maxAttempts;
    const attempt = Math.min((this.#failures.get(gate.name) ?? 0) + 1, limit);
    const check = { gate: gate.name, draft: this.#draft, attempt, maxAttempts: limit, verdict };
    this.#checks.push(check);
    round.child(gate.name, { input: subject }).emit({ type: 'gate-checked', ...check });
    return check;
  }

  /** Asks a person to overrule a verdict. The verdict keeps its status, and the decision is recorded on it. */
  async #overrule(check: Check, round: Scope, reason: string): Promise<Decision | undefined> {
    const choices: Choice[] = ['approved', 'approved_with_conditions', 'rejected', 'recheck'];
    if (this.#options.author) choices.push('revise');
    const decision = await this.#escalate(round.child(check.gate), '(escalation)', reason, choices, check.gate);
    if (decision) check.verdict = { ...check.verdict, decision };
    if (decision?.decision === 'revise') this.#failures.delete(check.gate);
    return decision;
  }

  async #escalate(
    scope: Scope,
    name: string,
    summary: string,
    choices: Choice[],
    gate?: string,
  ): Promise<Decision | undefined> {
    if (this.#options.onExhausted === 'fail') return undefined;
    const decision = await scope.ask(name, {
      ...this.#options.escalation,
      kind: 'escalation',
      summary,
      subject: this.#subject,
      checks: this.#checks,
      veto: gate !== undefined && this.#checks.at(-1)?.verdict.vetoedBy ? { signOff: this.#signOff } : undefined,
      author: this.#options.author?.name,
      choices,
      isEditable: gate !== undefined && isEditable(this.#subject),
      before: gate === undefined ? undefined : this.#lastSeen(gate),
    });
    if (decision?.decision === 'revise' && decision.notes) this.#notes.push(decision.notes);
    return decision;
  }

  /** The subject as a person last saw it, ignoring decisions on the current draft at other gates. */
  #lastSeen(name: string): Subject | undefined {
    return this.#decidedOn.findLast(({ gate, subject }) => gate === name || subject !== this.#subject)?.subject;
  }

  get #signOff(): ApprovalPolicy | undefined {
    return this.#options.gates.findLast(({ signOff }) => signOff)?.signOff ?? this.#options.signOff;
  }

  #end(status: Revision<Subject>['status'], reason: string): Revision<Subject> {
    return { status, accepted: false, subject: this.#subject, reason, drafts: this.#drafts, checks: this.#checks };
  }
}

/** A typed draft is not editable, since its text is only the JSON of its value. */
function isEditable(subject: unknown): boolean {
  return isArtifact(subject) && (subject as { value?: unknown }).value === undefined;
}

function describeStop({ gate, attempt, verdict }: Check): string {
  const outcome =
    verdict.status === 'failed' ? `failed after ${plural(attempt, 'attempt')}` : 'could not reach a verdict';
  // An inconclusive verdict's first finding gives the cause, whereas its summary only has counts.
  const [first] = verdict.status === 'inconclusive' ? verdict.findings : [];
  const cause = first?.fix && `${excerpt(first.message, 400)} ${first.fix}`;
  const detail = cause || (verdict.summary ?? verdict.findings[0]?.message);
  return `The gate "${gate}" ${outcome}${detail ? `: ${detail}` : '.'}`;
}
