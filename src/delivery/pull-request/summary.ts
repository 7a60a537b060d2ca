import { z } from 'zod';
import { asking, listOf, optional } from '../../agent/lenient.js';
import { bullets, paragraphs } from '../../agent/prompt.js';
import { hasCode } from '../../core/errors.js';
import type { Artifact } from '../../core/gate.js';
import type { Scope } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { treeOf } from '../../git/repository.js';
import { diffOf } from '../../git/trees.js';
import { agentFor } from '../phase.js';
import { labelOf } from '../result.js';
import type { RunResources } from '../run-resources.js';
import { type BranchReport, isWork, type LandedItem } from './account.js';
import { type ChangedLines, countLines, type Place, readDiff } from './changed-lines.js';

/** A summary of a branch, from an agent call that wrote none of its code. */
export interface Summary {
  title?: string | undefined;
  /** `items` are the numbers, from 1, of the landed items that make the change. */
  changes: { text: string; isBreaking: boolean; items: number[] }[];
  decisions: string[];
  read: (Place & { why: string })[];
  /** How many changed lines are in `read`, and in the whole branch. */
  lines: [toRead: number, changed: number];
}

/** The input of the call that summarises a branch. */
export interface Material {
  tip: string;
  tree: string;
  inputs: Artifact[];
  changed: ChangedLines;
}

/** In characters. The agent can read the rest in its worktree. */
const DIFF_LENGTH = 150_000;
/** The share of the changed lines that a reviewer is asked to read, unless that is fewer than `FEW_LINES`. */
const SHARE = 0.2;
const FEW_LINES = 30;

const TASK = `Write the opening of a pull request for this branch. Its reader has ten minutes, and has not seen the plan. Go by the diff:
what its authors and reviewers said is a guide, and may be out of date.
- "changes": what is different for the project's users, one plain sentence each, the weightiest first, and at most eight. Name
  the real functions, options and commands. Leave out tests and inner workings. A change is breaking if something that works
  today stops working or gives another result: then say who is hit, and what they must do.
- "decisions": at most four things that a person should settle before merging, each as a question with its stake. Leave out
  what the settled questions cover, and any concern that the diff shows to be dealt with. There may be none.
- "read": at most eight places where a mistake would cost most or tests help least, each with its reason in one sentence.
  Give line numbers as the diff has them, and keep each place tight.`;

const schema = asking({
  changes: listOf(asking({ text: z.string().min(1), isBreaking: z.boolean(), items: listOf(z.int()) })),
  decisions: listOf(z.string()),
  read: listOf(asking({ file: z.string(), from: z.int(), to: z.int(), why: z.string().min(1) })),
  title: optional("The pull request's title, in the style of the items' commits"),
});

/** Gathers the summary's input. Absent if this tip has a summary, or for a single item, which its commit describes. */
export async function materialFor(
  { tip, fork, landed }: BranchReport,
  { dir, record }: RunResources,
): Promise<Material | undefined> {
  if (!tip || landed.filter(isWork).length < 2 || record.get('summary')?.tip === tip) return undefined;
  const plans = record.values('plan');
  const tree = await treeOf(dir, tip);
  const diff = await diffOf({ dir, base: await treeOf(dir, fork), tree });
  const { text, changed } = readDiff(
    diff,
    plans.flatMap(({ files }) => files),
  );
  const settled = record.values('question').flatMap(({ question, answer }) => (answer ? `${question} ${answer}` : []));
  const inputs = [
    { name: 'the goal', content: paragraphs(...plans.map(({ goal }) => goal && excerpt(goal, 1200))) },
    { name: 'settled questions', content: bullets(settled) },
    { name: 'items', content: paragraphs(...landed.map(describeItem)) },
    {
      name: 'diff',
      content: text.length > DIFF_LENGTH ? `${text.slice(0, DIFF_LENGTH)}\n[The rest is in the directory.]` : text,
    },
  ];
  return { tip, tree, inputs: inputs.filter(({ content }) => content), changed };
}

function describeItem(item: LandedItem, index: number): string {
  const notes = [
    ...(item.breaking ? [`Breaking, its author says: ${item.breaking}`] : []),
    ...item.concerns.map((text) => `Its author: ${text}`),
    ...[...(item.reviewerAnswers ?? []), ...(item.reviewerConcerns ?? [])].map((text) => `Its reviewer: ${text}`),
    ...item.unverified.map((text) => `The gates: ${text}`),
  ];
  return [`${index + 1}. ${labelOf(item)}`, item.message, bullets(notes.map((note) => excerpt(note, 500)))]
    .filter(Boolean)
    .join('\n');
}

/** Has an agent summarise the branch. Absent if its reply is unusable: the pull request then uses commit messages. */
export async function summarise(
  scope: Scope,
  { tip, tree, inputs, changed }: Material,
  resources: RunResources,
): Promise<Summary | undefined> {
  const total = countLines(changed);
  const limit = Math.max(FEW_LINES, Math.floor(total * SHARE));
  const worktree = await resources.worktrees.get();
  const reply = await agentFor(resources, 'qa', 'summary')
    .ask({
      task: `${TASK} Together they may hold at most ${limit} of the ${total} changed lines.`,
      inputs,
      schema,
      purpose: 'summary',
      scope,
      workspace: { dir: worktree.dir, access: 'read' },
      lend: (call) =>
        worktree.inTurn(() => worktree.place({ tree, head: tip }, scope.signal)).then(() => call(worktree.dir)),
      validate: ({ read }) => [
        ...read.flatMap((place) =>
          countLines(changed, [place]) > 0
            ? []
            : `The diff changes nothing in ${place.file} from line ${place.from} to ${place.to}.`,
        ),
        ...(countLines(changed, read) > limit
          ? [`The places hold ${countLines(changed, read)} changed lines, and the limit is ${limit}.`]
          : []),
      ],
    })
    .catch((error) => (hasCode(error, 'invalid-reply') ? undefined : Promise.reject(error)));
  return reply && { ...reply, lines: [countLines(changed, reply.read), total] };
}
