import { bullets, paragraphs } from '../agent/prompt.js';
import type { Records } from '../change/landing.js';
import type { Rules } from '../change/workspace.js';
import type { Artifact, Check } from '../core/gate.js';
import type { CheckedItem } from '../plan/read-plan.js';
import { briefingFor } from './briefing.js';
import type { Delivery } from './on-branch.js';
import type { Opening } from './opening.js';
import type { DeliverySettings, ItemLog, Phase } from './phase.js';
import type { ItemResult } from './result.js';

/** An item that has passed, as it is about to land. */
export interface Passed {
  item: CheckedItem;
  result: ItemResult;
  claims: ItemLog['claims'];
  final: readonly Check[];
  /** The items that have ended before it. */
  others(): ItemResult[];
}

/** How a plan is kept up to date, which is all that the kinds of delivery differ in. */
export interface Bookkeeping {
  /** The first line of an item's commit. `filesChanged` are its author's. */
  subjectOf(item: CheckedItem, filesChanged: readonly string[]): string;
  /** Which edits to the plan an item's author may not make. */
  planOf(item: CheckedItem): Rules['plan'];
  /** Whether the author's other edits to the plan's files, such as notes, are committed. */
  keepsAuthorsEdits: boolean;
  recordsOf(passed: Passed): Records;
}

/** A plan under way. */
export interface PlanRun extends Delivery {
  opening: Opening;
  phases: readonly Phase[];
  books: Bookkeeping;
  /** Whether its items get hidden tests. An epic's have tests that are written first. */
  hasHiddenTests?: boolean;
}

/** One item of it. */
export interface Assignment extends PlanRun {
  item: CheckedItem;
  /** The number of its worktree. */
  slot: number;
  /** The criteria that it must prove. */
  due: readonly string[];
  /** What the authors of the items that have landed decided, and warned of. */
  decisions: string;
  /** What people said when they sent it back. */
  notes: readonly string[];
  /** How each item has ended so far. It is ahead of the journal, so only records may read it. */
  ended: Map<string, ItemResult>;
}

export function settingsFor({ resources, opening }: Assignment): DeliverySettings {
  const { tooling, options, input } = resources;
  return {
    llmFor: (phase) => resources.llmFor(phase),
    tooling,
    maxAttempts: options.maxAttempts,
    skip: input.skip ?? [],
    byTask: input.byTask ?? false,
    hasArchitecture: opening.hasArchitecture,
  };
}

export function briefingOf(assignment: Assignment): Artifact[] {
  const { resources, opening, item, due: criteria } = assignment;
  const {
    guidance,
    handoffs,
    earlierDecisions,
    plan: { goal, criteria: rules = [], background = [] },
  } = opening;
  return briefingFor({
    guidance,
    goal,
    rules: rules.filter((rule) => !criteria.includes(rule)),
    item,
    criteria,
    background,
    handoffs,
    decisions: paragraphs(earlierDecisions, assignment.decisions),
    frozen: resources.tooling.frozen ?? [],
    notes: paragraphs(resources.input.notes, ...assignment.notes),
  });
}

/** What a gate would otherwise teach the author at the price of a draft. */
export function termsOf({
  resources: { input, tooling },
  opening: { plan, files },
  hasHiddenTests,
}: Assignment): Artifact {
  const terms = [
    plan.items.length > 1 && 'The story is one item of a plan. The others are done separately, so do this one alone.',
    files.length > 0 && "Leave the plan's files as they are. Its boxes are ticked for you once the work has passed.",
    'Each acceptance criterion needs a test that fails without the work, where a test can show it.',
    tooling.prove &&
      'Each function that you change will be emptied in turn, and some test must then fail. Some test must enter each new branch.',
    hasHiddenTests &&
      !input.skip?.includes('hidden-tests') &&
      'Someone else will test the criteria too, with cases that you will not see. Solve the general case, edge cases included.',
    (input.parallel ?? 1) > 1 &&
      'Other items are being worked on beside this one, and will be merged with it. Edit shared files no more than you must. A server that you start can have the port in COUNTERSIGN_PORT.',
  ];
  return {
    name: 'how this work is delivered',
    content: bullets(terms.flatMap((term) => term || [])),
    isAssignment: true,
  };
}
