import { bullets } from '../agent/prompt.js';
import type { Records } from '../change/landing.js';
import type { Rules } from '../change/workspace.js';
import type { Artifact, Check } from '../core/gate.js';
import { listed } from '../core/text.js';
import type { CheckedItem } from '../plan/read-plan.js';
import { briefingFor } from './briefing.js';
import type { Delivery } from './on-branch.js';
import type { Opening } from './opening.js';
import type { DeliverySettings, ItemLog, Phase } from './phase.js';
import type { Recalled } from './record/recall.js';
import type { ItemResult } from './result.js';
import type { SavedWork } from './saved-work.js';

/** An item that has passed, as it is about to land. */
export interface Passed {
  item: CheckedItem;
  result: ItemResult;
  claims: ItemLog['claims'];
  final: readonly Check[];
  /** The results of the items that ended before this one. */
  others(): ItemResult[];
}

/** How a plan's files are kept up to date. This is what differs between the kinds of delivery. */
export interface Bookkeeping {
  /** A fixed first line for an item's commit, in place of the author's. `filesChanged` are the author's changes. */
  headerOf?(item: CheckedItem, filesChanged: readonly string[]): string;
  /** Which edits to the plan an item's author may not make. */
  planOf(item: CheckedItem): Rules['plan'];
  /** Whether the author's other edits to the plan's files, such as notes, are committed. */
  keepsAuthorsEdits: boolean;
  recordsOf(passed: Passed): Records;
}

/** A plan whose delivery is in progress. */
export interface PlanRun extends Delivery {
  opening: Opening;
  phases: readonly Phase[];
  books: Bookkeeping;
  /** Whether the items get hidden tests. An epic's items get tests written before the code instead. */
  hasHiddenTests?: boolean;
  /** Whether an agent summarises the branch for its pull request. */
  hasSummary?: boolean;
  /** The revision that the branch is to be merged into. Default: HEAD. */
  base?: string | undefined;
  /** Whether `base` is merged into the branch after the last item. */
  updates?: boolean | undefined;
  /** Warnings about what has changed outside the run since it began. */
  warnAtEnd?(): Promise<string[]>;
}

/** One item to deliver, with the run that it belongs to. */
export interface Assignment extends PlanRun {
  item: CheckedItem;
  worktreeNumber: number;
  /** The criteria that the item must prove. */
  due: readonly string[];
  /** Set for a round that is no item of the plan, and has no code to write unless a check fails. */
  kind?: 'together' | 'update' | undefined;
  /** The commit that an update merges. */
  merges?: string | undefined;
  /** The item's digest. `digests` has that of every item in the plan, by id. */
  digest: string;
  digests: ReadonlyMap<string, string>;
  /** The results so far, by id. They may not be journalled yet, so read them only to write record files. */
  ended: Map<string, ItemResult>;
}

export function settingsFor({ resources, opening, kind }: Assignment): DeliverySettings {
  const { tooling, options, input } = resources;
  return {
    llmFor: (phase) => resources.llmFor(phase),
    tooling: kind === 'update' ? { ...tooling, prove: false } : tooling,
    maxAttempts: options.maxAttempts,
    skip: input.skip ?? [],
    byTask: input.byTask ?? false,
    hasArchitecture: opening.hasArchitecture,
  };
}

export function briefingOf(assignment: Assignment, { answers, decisions }: Recalled): Artifact[] {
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
    earlierDecisions,
    decisions,
    answers,
    frozen: resources.tooling.frozen ?? [],
    notes: resources.input.notes,
  });
}

/** Tells the author the delivery's rules up front, so that it does not lose a draft to learn them from a gate. */
export function termsOf({
  resources: { input, tooling },
  opening: { plan, files, convention },
  hasHiddenTests,
}: Assignment): Artifact {
  const terms = [
    plan.items.length > 1 && 'The story is one item of a plan. The others are done separately, so do this one alone.',
    plan.items.length > 1 &&
      'A question stops this item, and those that need it, for hours. Where a choice is cheap to change later, make the one that fits the project best, and list it under "decisions".',
    files.length > 0 && "Leave the plan's files as they are. Its boxes are ticked for you once the work has passed.",
    'Each acceptance criterion needs a test that fails without the work, where a test can show it.',
    tooling.prove &&
      'Each function that you change will be emptied in turn, and some test must then fail. Some test must enter each new branch.',
    hasHiddenTests &&
      !input.skip?.includes('hidden-tests') &&
      'Someone else will test the criteria too, with cases that you will not see. Solve the general case, edge cases included.',
    convention?.examples[0] &&
      `Your commit message should read like the latest ones: ${JSON.stringify(convention.examples)}`,
    (input.parallel ?? 1) > 1 &&
      'Other items are being worked on beside this one, and will be merged with it. Edit shared files no more than you must. A server that you start can have the port in COUNTERSIGN_PORT.',
  ];
  return {
    name: 'how this work is delivered',
    content: bullets(terms.flatMap((term) => term || [])),
    isAssignment: true,
  };
}

/** An item's earlier tries and wording, for the author only: the hidden tests' writer must not learn of the code. */
export function historyOf({ lastTry, formerWords }: Recalled, saved: SavedWork | undefined): Artifact[] {
  const terms = [
    formerWords &&
      'The story was delivered before, in the words below, and has been reworded since. Make the code and its tests fit the new words. If they already do, change nothing.',
    lastTry && 'An earlier try at the story did not land, for the reason below.',
    saved && 'The edits of an earlier try are in the directory. Go on from them, or replace them.',
    saved?.conflicts[0] &&
      `They conflict with work that has landed since, in: ${listed(saved.conflicts)}. Resolve the markers.`,
  ];
  return [
    { name: 'what came before', content: bullets(terms.flatMap((term) => term || [])), isAssignment: true },
    { name: 'the story as it was worded before', content: formerWords ?? '' },
    { name: 'why the last try did not land', content: lastTry ?? '' },
  ].filter(({ content }) => content);
}
