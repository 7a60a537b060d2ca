import { z } from 'zod';
import { asking, listOf } from '../../agent/lenient.js';
import { bullets, paragraphs } from '../../agent/prompt.js';
import { hasCode } from '../../core/errors.js';
import type { Artifact } from '../../core/gate.js';
import { fingerprint } from '../../core/hash.js';
import { joinPath } from '../../core/scope.js';
import { clip, oneLine } from '../../core/text.js';
import type { CheckedItem } from '../../plan/read-plan.js';
import { section } from '../../report/escape.js';
import type { WorkflowContext } from '../../workflow/context.js';
import type { PlanRun } from '../assignment.js';
import { excerptsFor } from '../excerpts.js';
import { readingTip } from '../on-branch.js';
import { agentFor } from '../phase.js';
import type { StoredQuestion } from '../record/branch-record.js';
import { digestsOf } from '../record/digest.js';
import { answerWithNotes, HOW_TO_ANSWER, isOpen, takeAnswers } from '../record/questions.js';
import { labelOf } from '../result.js';

/** The scope of the questions that come before the first item. */
export const QUESTIONS = 'questions';

const MAX_QUESTIONS = 10;
/** In characters. */
const LIMITS = { plan: 120_000, background: 30_000 };

const TASK = `This plan is about to be built overnight, item by item, with nobody to ask. Read it against the project in the current
directory, and list what a good engineer would ask its owner first. Ask only what would otherwise stop the work or be built
wrong: a choice that users would notice and that the plan leaves open, items that contradict each other or the code, behaviour
that people rely on and that would break, or something that the work needs and lacks. Do not ask what the code, its conventions
or any settled questions answer, nor for permission to do what the plan says. Each question must make sense alone, and comes with
what you would assume, stated so that it can be built and tested. Most plans need between none and five.`;

const schema = asking({
  questions: listOf(
    asking({
      question: z.string().min(1),
      assumption: z.string().min(1),
      items: listOf(z.coerce.string()).describe('The ids of the items that it bears on'),
    }),
  ),
});

/**
 * Has an agent list questions about the items not read before, and waits for a person's answers. With `assumes`, takes
 * the agent's assumptions instead.
 */
export async function askFirst(outer: WorkflowContext, run: PlanRun, assumes: boolean | undefined): Promise<void> {
  const ctx = outer.child(QUESTIONS);
  const { record, input } = run.resources;
  const { plan, mark, passedOver } = run.opening;
  const [digests, left] = [digestsOf(plan, mark), new Map(passedOver)];
  const digestOf = ({ id }: CheckedItem) => digests.get(id) ?? '';
  const open = plan.items.filter(({ id, obstacle }) => !left.has(id) && !obstacle);

  const inputs = await ctx.step('material', async () => {
    await answerWithNotes(record, mark, input.notes);
    const read = new Set(record.get('read', mark));
    // A single item needs no such call: its author can ask just as early.
    const isDue = !input.skip?.includes(QUESTIONS) && open.filter((item) => !read.has(digestOf(item))).length > 1;
    return isDue ? materialFor(run, open) : null;
  });
  if (inputs) {
    const found = await findQuestions(ctx, run, inputs);
    await ctx.step('record', async () => {
      for (const [index, { question, assumption, items }] of found.slice(0, MAX_QUESTIONS).entries()) {
        const about = open.filter(({ id }) => items.includes(id));
        const where = { items: about.map(labelOf), digests: (about.length > 0 ? about : open).map(digestOf) };
        const entry = { question, assumption, ...where, plan: mark, notes: input.notes, at: Date.now() + index };
        await record.set('question', fingerprint([ctx.runId, question]), entry);
      }
      await record.set('read', mark, [...new Set([...(record.get('read', mark) ?? []), ...open.map(digestOf)])]);
    });
  }

  const waiting = await ctx.step('open', async () => {
    const wanted = new Set(open.map(digestOf));
    const isFirst = (each: StoredQuestion) => each.plan === mark && isOpen(each) && each.assumption !== undefined;
    // A question counts as answered once every item that it is about has been edited.
    await record.delete('question', (each) => isFirst(each) && !each.digests.some((digest) => wanted.has(digest)));
    const questions = record.all('question').filter(([, each]) => isFirst(each));
    for (const [id, each] of questions) {
      const asked = { runId: ctx.runId, path: joinPath(ctx.path, id) };
      await record.set('question', id, assumes ? { ...each, answer: each.assumption } : { ...each, asked });
    }
    return questions;
  });
  if (assumes) {
    for (const [, { question, assumption }] of waiting)
      ctx.emit({ type: 'progress', message: `${question} Assumed: ${assumption}` });
    return;
  }
  await Promise.all(
    waiting.map(([id, { question, assumption, items }]) =>
      ctx.ask(id, {
        kind: 'escalation',
        summary: oneLine(`${question} Unless you say otherwise: ${assumption}`),
        subject: {
          name: 'question.md',
          content: paragraphs(
            question,
            `Unless you say otherwise: ${assumption}`,
            items.length > 0 && `It bears on:\n${bullets(items)}`,
            HOW_TO_ANSWER,
          ),
        },
        choices: ['approved', 'revise'],
      }),
    ),
  );
  if (waiting.length > 0) await ctx.step('answers', () => takeAnswers(record, ctx.runId));
}

function materialFor({ resources: { record, input }, opening }: PlanRun, open: readonly CheckedItem[]): Artifact[] {
  const { plan, guidance, mark } = opening;
  const seen = new Set<string>();
  const isNew = (criterion: string) => !seen.has(criterion) && seen.add(criterion);
  const items = open.map(({ id, title, text = title, criteria }) =>
    paragraphs(
      `## Item ${id}`,
      clip(text, LIMITS.plan / open.length),
      bullets(criteria.filter((each) => !text.includes(each) && isNew(each))),
    ),
  );
  const whole = clip(
    paragraphs(plan.goal, ...items, section('## Criteria of the whole plan', bullets(plan.criteria ?? []))),
    LIMITS.plan,
  );
  const settled = record
    .values('question')
    .flatMap(({ plan: of, question, answer = '(It has been asked.)' }) => (of === mark ? `${question} ${answer}` : []));
  return [
    ...guidance.map(({ name, content }) => ({ name: `the project's rules: ${name}`, content, isAssignment: true })),
    { name: 'the plan', content: whole, isAssignment: true },
    { name: 'notes from the people in charge', content: input.notes ?? '', isAssignment: true },
    { name: 'settled questions', content: bullets(settled) },
    ...excerptsFor(
      whole,
      [...(plan.background ?? []), ...open.flatMap(({ context = [] }) => context)],
      LIMITS.background,
    ),
  ].filter(({ content }) => content);
}

/** Asks an agent for questions. An unusable reply counts as none, since each item's author can still ask. */
async function findQuestions(ctx: WorkflowContext, run: PlanRun, inputs: Artifact[]) {
  const { resources } = run;
  const { dir } = await resources.worktrees.get();
  ctx.emit({ type: 'progress', message: 'Reading the plan for questions' });
  try {
    const { questions } = await agentFor(resources, 'architect', QUESTIONS).ask({
      task: TASK,
      inputs,
      schema,
      purpose: QUESTIONS,
      scope: ctx,
      workspace: { dir, access: 'read' },
      lend: (call) => readingTip(ctx, run, call),
    });
    return questions;
  } catch (error) {
    if (!hasCode(error, 'invalid-reply')) throw error;
    ctx.emit({ type: 'progress', message: 'The agent gave no usable list of questions, so none is asked.' });
    return [];
  }
}
