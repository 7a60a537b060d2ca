import type { AuthorClaim } from '../change/draft.js';
import type { Decision } from '../core/decision.js';
import type { Artifact, Check } from '../core/gate.js';
import type { UsageTotals } from '../core/usage.js';
import type { RunEvent } from '../workflow/events.js';
import type { Run } from '../workflow/run.js';
import { type Advice, type AdviceQuery, typeOf } from '../workflow/run-memory.js';

/** One artifact or change of a run, and how it fared. */
export interface ExperienceWork {
  name: string;
  /** Default: worked out from the name. */
  type?: string;
  role?: string;
  /** The last draft of a document, or of a typed value as JSON. */
  content?: string;
  /** Every verdict on every draft, oldest first. */
  checks?: readonly Check[];
  decisions?: readonly { what: string; why: string }[];
  /** The `patterns` of the advice that its author was given. */
  advised?: readonly string[];
  /** The time from a panel's first vote to its agreement. */
  consensusMs?: number;
}

/** Something that a person decided in a run. */
export interface Intervention extends Pick<Decision, 'decision' | 'notes' | 'conditions'> {
  /** A planned `sign-off` that approves does not count as an intervention in the metrics. */
  kind: 'sign-off' | 'escalation';
  /** The name of the work that it was about. */
  work?: string;
}

/** A finished run, in the form that memory records. */
export interface Experience {
  /** Recording an id again updates its outcome, and counts nothing twice. */
  id: string;
  outcome: 'completed' | 'failed' | 'cancelled';
  work: readonly ExperienceWork[];
  interventions?: readonly Intervention[];
  /** Why it failed. */
  failure?: string;
  /** ISO 8601. Default: now. */
  endedAt?: string;
  durationMs?: number;
  usage?: UsageTotals;
}

/** Reads a run's journal. A path such as `prd.md/2/panel` belongs to the revision loop at `prd.md`. */
export function experienceOf(run: Run, events: readonly RunEvent[]): Experience {
  const loops = new Map<string, ExperienceWork & { checks: Check[]; decisions: AuthorClaim['decisions'] }>();
  const interventions: Intervention[] = [];
  const votingSince = new Map<ExperienceWork, number>();
  const up = (path: string, levels: number) => path.split('/').slice(0, -levels).join('/');
  function loopAt(path: string) {
    const loop = loops.get(path) ?? {
      name: path.split('/').at(-1)?.replaceAll('%2F', '/') ?? path,
      checks: [],
      decisions: [],
    };
    loops.set(path, loop);
    return loop;
  }

  for (const event of events) {
    if (event.type === 'step-completed' && event.path.endsWith('(advice)')) {
      const { query, patterns } = event.result as Advice & { query: AdviceQuery };
      Object.assign(loopAt(up(event.path, 1)), { type: query.type, role: query.role, advised: patterns });
    } else if (event.type === 'checkpoint-completed' && event.path.endsWith('/(draft)')) {
      const loop = loopAt(up(event.path, 2));
      const { content, tree, claim } =
        (event.result as { subject?: Partial<Artifact> & { tree?: string; claim?: AuthorClaim } }).subject ?? {};
      Object.assign(loop, { content, type: loop.type ?? (tree && 'code') });
      loop.decisions.push(...(claim?.decisions ?? []));
    } else if (event.type === 'step-started' && /\/review\/\d+$/.test(event.path)) {
      const loop = loops.get(up(event.path, 5));
      if (loop && !votingSince.has(loop)) votingSince.set(loop, Date.parse(event.at));
    } else if (event.type === 'gate-checked') {
      const loop = loopAt(up(event.path, 2));
      const { gate, draft, attempt, maxAttempts, verdict } = event;
      const since = votingSince.get(loop);
      loop.checks.push({ gate, draft, attempt, maxAttempts, verdict });
      if (since && verdict.kind === 'review' && verdict.status === 'passed')
        loop.consensusMs = Date.parse(event.at) - since;
    } else if (event.type === 'approval-decided' && !event.decision.timedOut) {
      const { decision, notes, conditions } = event.decision;
      const around = [...loops].find(([path]) => event.path.startsWith(`${path}/`))?.[1];
      interventions.push({
        kind: event.kind ?? 'sign-off',
        decision,
        notes,
        conditions,
        work: around?.name ?? event.subject,
      });
    }
  }
  return {
    // An id can be used again once its run has been pruned.
    id: `${run.id}@${run.createdAt}`,
    outcome: run.status === 'completed' || run.status === 'failed' ? run.status : 'cancelled',
    work: [...loops.values()],
    interventions,
    failure: run.error && failureOf(run.error),
    endedAt: run.updatedAt,
    durationMs: Date.parse(run.updatedAt) - Date.parse(run.createdAt),
    usage: run.usage,
  };
}

/** An error's message may hold anything that the run was given, so only its kind is learned. */
function failureOf({ name, code, message }: NonNullable<Run['error']>): string {
  return message.includes('Rejected by ')
    ? 'Rejected by a person.'
    : `The run failed with ${name}${code ? ` (${code})` : ''}.`;
}

export function typeOfWork({ type, name }: Pick<ExperienceWork, 'type' | 'name'>): string {
  return type ?? typeOf(name);
}

export function isUnplanned({ kind, decision }: Intervention): boolean {
  return kind === 'escalation' || decision === 'revise' || decision === 'rejected';
}

/** Whether at least one gate checked the last draft, and every gate that did passed it. */
export function isVerified({ checks = [] }: ExperienceWork): boolean {
  const last = checks.filter(({ draft }) => draft === checks.at(-1)?.draft);
  return (
    last.length > 0 &&
    last.every(({ gate }) => last.findLast((check) => check.gate === gate)?.verdict.status === 'passed')
  );
}
