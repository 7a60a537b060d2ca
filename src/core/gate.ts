import type { ApprovalPolicy, Decision } from './decision.js';
import type { Scope } from './scope.js';

/** A named piece of text: a brief, a PRD, a diff. */
export interface Artifact {
  /** Usually a file name, such as `prd.md`. Findings are located by it. */
  name: string;
  content: string;
  /** The kind of document, such as `prd`. */
  type?: string;
  author?: string;
  /** Which draft this is, counted from 1. */
  version?: number;
  /** The person whose edit made this draft. */
  editedBy?: string;
  /** Marks text that says what is to be done, such as a story. An agent is told to work to it. Other inputs have no authority. */
  isAssignment?: boolean;
}

/** How much a finding matters. An error always fails its gate. */
export type Severity = 'error' | 'warning' | 'info';

/** One thing that a gate found. */
export interface Finding {
  /** A stable id, such as `section-exists` or `test-removed`. */
  rule: string;
  severity: Severity;
  /** What is wrong. */
  message: string;
  /** What to do about it. */
  fix?: string;
  /** Lines and columns count from 1. */
  location?: { file?: string; line?: number; column?: number };
}

/** What a gate concluded. It is plain JSON, and each gate extends it with its own evidence. */
export interface Verdict {
  /** `inconclusive` means that nothing was proved. It is never a pass, and costs the author no attempt. */
  status: 'passed' | 'failed' | 'inconclusive';
  findings: Finding[];
  /** Names the evidence that a gate has added, such as `quality` or `review`. */
  kind?: string;
  /** The outcome in one line. */
  summary?: string;
  /** Set on a failure that no revision can fix, such as a person's rejection. It ends the loop. */
  final?: boolean;
  /** Set on a failure that is one turn in a discussion which the gate itself will end. It costs no attempt. */
  ongoing?: boolean;
  /** The reviewers whose veto stands against the subject. Not everyone may overrule that. */
  vetoedBy?: string[];
  /** What a person decided about this subject, if one was asked. */
  decision?: Decision;
}

/** What a gate may know besides its subject. Every gate also works with none of it. */
export interface GateContext<V extends Verdict = Verdict> {
  scope?: Scope;
  /** What the subject was made from. */
  inputs?: readonly Artifact[];
  /** Lessons from earlier runs. */
  advice?: readonly string[];
  /** The verdicts of the gates before this one, on this subject. */
  earlier?: readonly Verdict[];
  /** This gate's verdict on the last draft that reached it. */
  previous?: V;
  /** @internal The last failed verdict from a gate other than the tooling gate. */
  objection?: Verdict;
  /** @internal The git tree that a change started from, when its gates may have a baseline from another tree. */
  startTree?: string;
  /** @internal Whether the subject has just been put in a worktree, which therefore matches it. */
  isPlaced?: boolean;
  /** @internal The context that a gate needs to ask a person for a decision. */
  forPeople?: {
    checks: readonly Check[];
    isEditable: boolean;
    /** The subject as it was when someone last decided at this gate. */
    before: unknown;
    /** The approval of the person whose edit at this gate produced the current draft. */
    editor: Decision | undefined;
    escalation: ApprovalPolicy | undefined;
    /** Who signs the work off, if that is known. */
    signOff: ApprovalPolicy | undefined;
  };
  /** Who made the subject, and will revise it if the gate fails. */
  author?: { name: string; answer?(question: string, scope: Scope): Promise<string> };
}

/** A check that work must pass. A gate never edits its subject: it reports, and the author revises. */
export interface Gate<Subject = Artifact, V extends Verdict = Verdict> {
  readonly name: string;
  /** How many drafts this gate may fail before the loop gives up. Overrides the loop's own limit. */
  readonly maxAttempts?: number;
  /**
   * Change it whenever the gate's settings change, so that a waiting run has its work checked again. Built-in gates set
   * it automatically.
   */
  readonly version?: string | undefined;
  /** @internal The approval policy of a gate that asks people. */
  readonly signOff?: ApprovalPolicy | undefined;
  /** @internal Whether the gate only has a model read the code, and never runs it. */
  readonly onlyReads?: boolean;
  /** @internal Skips the gate when it returns false. Such a gate is not pinned, so stored runs need not have had it. */
  appliesTo?(subject: Subject): boolean;
  /**
   * A throw makes the verdict inconclusive. Errors that say nothing of the subject are thrown on instead: an abort, a
   * spent quota, and the codes `git`, `invalid-input` and `invalid-step`.
   */
  check(subject: Subject, context?: GateContext<V>): V | Promise<V>;
}

/** One gate's verdict on one draft. */
export interface Check {
  gate: string;
  /** Which draft was checked, counted from 1. */
  draft: number;
  /** Which of the author's attempts at this gate it was, counted from 1. */
  attempt: number;
  maxAttempts: number;
  verdict: Verdict;
}

/**
 * Copies `gate` with another `check`, keeping its name, attempt limit and `appliesTo`. A spread would drop the methods
 * and getters of a class. `toInner` converts a subject of another type.
 */
export function wrapGate<Subject>(gate: Gate<Subject>, check: Gate<Subject>['check']): Gate<Subject>;
export function wrapGate<Subject, Inner>(
  gate: Gate<Inner>,
  check: Gate<Subject>['check'],
  toInner: (subject: Subject) => Inner,
): Gate<Subject>;
export function wrapGate(
  gate: Gate<unknown>,
  check: Gate<unknown>['check'],
  toInner = (subject: unknown) => subject,
): Gate<unknown> {
  const appliesTo = gate.appliesTo?.bind(gate);
  // `satisfies` makes a new field of `Gate` a type error until it is copied here.
  return {
    name: gate.name,
    version: gate.version,
    signOff: gate.signOff,
    onlyReads: gate.onlyReads,
    maxAttempts: gate.maxAttempts,
    appliesTo: appliesTo && ((subject: unknown) => appliesTo(toInner(subject))),
    check,
  } satisfies Record<keyof Gate, unknown>;
}

export function hasErrors(findings: readonly Finding[]): boolean {
  return findings.some((finding) => finding.severity === 'error');
}

/** The verdict of a gate that could not do its job. */
export function inconclusive(rule: string, message: string, fix?: string): Verdict {
  return { status: 'inconclusive', summary: message, findings: [{ rule, severity: 'warning', message, fix }] };
}
