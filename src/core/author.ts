import { recogniseAcrossCopies } from './copies.js';
import type { Artifact, Check } from './gate.js';
import type { Scope } from './scope.js';

/** What an author is told before each draft. */
export interface Assignment<Subject> {
  /** Which draft is wanted, counted from 1. */
  draft: number;
  /** The draft to improve on. */
  previous?: Subject;
  /** The check that sent `previous` back. */
  feedback?: Check;
  /** What people said when they sent the work back, oldest first. */
  notes: readonly string[];
  inputs: readonly Artifact[];
  scope: Scope;
}

/** Whoever makes and revises the work. */
export interface Author<Subject> {
  readonly name: string;
  /** Returns the next draft, or a {@link Blocked} when the work cannot honestly be done. */
  write(assignment: Assignment<Subject>): Subject | Blocked | Promise<Subject | Blocked>;
  /** @internal Whether a draft that an earlier execution stored can still be used. */
  accepts?(subject: Subject): boolean;
  /** Answers a reviewer's question about a draft. */
  answer?(question: string, subject: Subject, scope: Scope): Promise<string>;
}

/** Returned by an author in place of a draft when the work cannot honestly be done. It is escalated to a person. */
export class Blocked {
  static {
    recogniseAcrossCopies(Blocked, 'Blocked');
  }
  constructor(readonly reason: string) {}
}
