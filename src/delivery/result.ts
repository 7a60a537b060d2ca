import type { AuthorClaim } from '../change/draft.js';
import type { Verdict } from '../core/gate.js';
import { excerpt, plural } from '../core/text.js';
import { NO_USAGE, type UsageTotals } from '../core/usage.js';
import type { PlanItem } from '../plan/plan.js';
import type { UsedWaiver } from '../tooling/waivers.js';
import type { Proof } from './traceability.js';

/** How an item ended. Every figure comes from git, the reports or the journal, and none from an agent's word. */
export interface ItemResult {
  id: string;
  /** The item's name in its commit message, if that is not its id. */
  key?: string;
  title: string;
  /**
   * `failed`: it used up its attempts. `blocked`: it needs a person, or an item that did not land. `skipped`: it was
   * not to be delivered, as when the plan has it as done.
   */
  status: 'landed' | 'failed' | 'blocked' | 'skipped';
  /** Why it did not land. */
  reason?: string;
  commit?: string;
  /** Its commit's message, without the trailers. */
  message?: string;
  /** What stops working for the project's users, as its author says. */
  breaking?: string;
  /** The ref that holds the edits of an item that did not land. */
  shelved?: string;
  filesChanged: string[];
  testsAdded: number;
  fixAttempts: number;
  /** Drafts that their author called complete, and that the tools failed. */
  falseClaims: number;
  /** Drafts that broke, removed or weakened what was there before. */
  regressions: number;
  secondsToGreen?: number;
  skippedPhases: string[];
  waivers: UsedWaiver[];
  decisions: (AuthorClaim['decisions'][number] & { phase: string })[];
  /** The concerns that its author raised. */
  concerns: string[];
  /** Its reviewers' remaining concerns about the code that landed. */
  reviewerConcerns?: string[];
  /** What its reviewer answered about unwired code, unasked changes, old behaviour and expected values. */
  reviewerAnswers?: string[];
  /** Its criteria, each with the tests that prove it. */
  proofs: Proof[];
  /** The verdicts on the code that landed, a line each. */
  checks: string[];
  /** The errors that sent a draft back. */
  caught: { gate: string; rule: string; message: string }[];
  /** What no gate has verified. */
  unverified: string[];
  /** The warnings and concerns that its gates left at lines of its code. */
  doubts?: { file: string; line: number; message: string }[];
  /** Set if it was worked on with the sandbox switched off. */
  unconfined?: boolean;
  usage: UsageTotals;
  seconds: number;
}

/** Something that a plan left open. */
export interface PlanQuestion {
  question: string;
  /** The labels of the items that the question is about. Empty for the whole plan. */
  items: string[];
  /** What is done if nobody answers. Absent for the question of an item that is blocked. */
  assumption?: string | undefined;
  /** Absent while the question is open. */
  answer?: string | undefined;
  /** Who answered. Absent for an assumption that nobody has confirmed. */
  by?: string | undefined;
}

/** How a plan's delivery ended. */
export interface PlanResult {
  name: string;
  /** The branch that has the work. */
  branch: string;
  /** `inconclusive` when every item landed and the plan has no criterion to hold them to. */
  status: 'passed' | 'failed' | 'inconclusive' | 'nothing-to-do';
  /** The items in the plan's order, including those that earlier runs landed on the branch. */
  items: ItemResult[];
  /** The last round, which tests the items together and proves the plan's own criteria. Absent if there was none. */
  together?: ItemResult;
  /** The merge of the base into the branch. Absent if there was none to make. */
  update?: ItemResult;
  /** What was asked about the work on the branch, with the answers. */
  questions?: PlanQuestion[];
  /** The plan's own criteria that no test proves. */
  unproved?: string[];
  /** Problems with the plan or the branch that did not stop the run. */
  warnings: string[];
  /**
   * Markdown about the whole branch, and the file in the git directory that holds it. `isDraft` says that some work is still to
   * do. Absent unless work has landed on a branch of its own.
   */
  pullRequest?: { title: string; body: string; file: string; isDraft?: boolean };
}

export function untouched(
  { id, key, title }: Pick<PlanItem, 'id' | 'key' | 'title'>,
  status: ItemResult['status'],
  reason?: string,
): ItemResult {
  const counts = { testsAdded: 0, fixAttempts: 0, falseClaims: 0, regressions: 0, seconds: 0, usage: NO_USAGE };
  const told = { filesChanged: [], skippedPhases: [], waivers: [], decisions: [], concerns: [] };
  return { id, key, title, status, reason, ...counts, ...told, proofs: [], checks: [], caught: [], unverified: [] };
}

/** The most characters kept of a finding's message. */
export const MESSAGE_LENGTH = 300;
/** The most findings kept of one verdict. A broken import can fail a thousand tests, and the journal has them all. */
export const MAX_FINDINGS = 5;

/** What a gate caught, in a verdict that sent a draft back. */
export function faultsIn(gate: string, { findings }: Pick<Verdict, 'findings'>): ItemResult['caught'] {
  return findings
    .filter(({ severity }) => severity === 'error')
    .slice(0, MAX_FINDINGS)
    .map(({ rule, message }) => ({ gate, rule, message: excerpt(message, MESSAGE_LENGTH) }));
}

/** Why a run with this result has failed, if it has. */
export function failureOf({ status, items, together, update }: PlanResult): string | undefined {
  if (update && update.status !== 'landed') return `The branch could not be brought up to date. ${update.reason}`;
  if (together && together.status !== 'landed') return `The items do not pass together. ${together.reason}`;
  const taken = items.filter((item) => item.status !== 'skipped');
  const landed = taken.filter((item) => item.status === 'landed');
  return status === 'failed' ? `${landed.length} of ${plural(taken.length, 'item')} landed.` : undefined;
}

export const UNCONFINED = 'The sandbox was off, so the agent and its code ran with your rights.';

/** An item's title, after its id unless that was only made from the title. */
export function labelOf({ id, title }: Pick<PlanItem, 'id' | 'title'>): string {
  const letters = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  return /\p{L}/u.test(id) && letters(title).startsWith(letters(id)) ? title : `${id}: ${title}`;
}
