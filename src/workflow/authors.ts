import type { ZodType } from 'zod';
import { Agent } from '../agent/agent.js';
import { paragraphs } from '../agent/prompt.js';
import { type Assignment, type Author, Blocked } from '../core/author.js';
import { conform } from '../core/conform.js';
import type { Artifact } from '../core/gate.js';
import { expectName, expectOption } from '../core/options.js';
import { unwrapReply } from '../document/unwrap.js';
import { formatFeedback } from '../report/markdown.js';

/** A draft in the revision loop. `value` is there when `produce` was given a schema, and `content` is then its JSON. */
export type Draft<T = unknown> = Artifact & { value: T };

/** An author that is a plain function. It returns markdown, or a value when there is a schema. */
export type AuthorFunction<T = string> = (
  assignment: Assignment<Draft<T>> & { task: string; advice: readonly string[] },
) => T | Blocked | Promise<T | Blocked>;

export interface AuthorJob<T> {
  name: string;
  type: string | undefined;
  author: Agent | AuthorFunction<T>;
  task: string | undefined;
  schema: ZodType<T> | undefined;
  advice: readonly string[];
}

/** Adapts an agent or a function to the revision loop's `Author` interface. */
export function toAuthor<T>(job: AuthorJob<T>): Author<Draft<T>> {
  const { name, type, author, task = '', schema, advice } = job;
  const isAgent = author instanceof Agent;
  expectOption(isAgent || typeof author === 'function', 'author', 'an Agent or a function', author);
  if (isAgent) expectName('task', job.task);
  // A function's own name would change with a bundler or a refactor, and reopen its approvals.
  const authorName = isAgent ? author.name : 'author';

  return {
    name: authorName,
    async write(assignment) {
      const written = isAgent
        ? await askAgent(author, job, assignment)
        : await checkWritten(await author({ ...assignment, task, advice }), job);
      if (written instanceof Blocked) return written;
      const content = schema ? JSON.stringify(written, null, 2) : (written as string);
      const value = (schema ? written : undefined) as T;
      return { name, content, type, author: authorName, version: assignment.draft, value };
    },
    answer: isAgent
      ? (question, draft, scope) =>
          author.ask({
            task: `You wrote ${name}, and its reviewers have questions. Answer briefly and honestly. Concede what is right, and do not rewrite the document here.`,
            inputs: [draft, { name: 'questions', content: question }],
            purpose: 'answer',
            dependsOn: draft.content,
            scope,
          })
      : undefined,
  };
}

async function askAgent<T>(agent: Agent, job: AuthorJob<T>, assignment: Assignment<Draft<T>>): Promise<T> {
  const { name, task, schema, advice } = job;
  const { previous, feedback, notes, inputs, scope } = assignment;
  const material: Artifact[] = [...inputs];
  if (advice.length > 0) material.push({ name: 'lessons from earlier runs', content: advice.join('\n') });
  if (previous) material.push({ name: 'your last draft', content: previous.content });
  if (feedback) material.push({ name: 'feedback', content: formatFeedback({ name, ...feedback }) });
  if (notes.length > 0) material.push({ name: 'notes from the people in charge', content: notes.join('\n\n') });

  const reply = await agent.ask<T>({
    task: paragraphs(
      task,
      !schema && `Reply with the whole of ${name} and nothing else: no introduction, and no code fence around it.`,
      advice.length > 0 && 'The lessons list faults that earlier work had. Avoid those that apply here.',
      previous && 'Your last draft was sent back. Fix what the feedback and any notes name, and keep what was right.',
    ),
    inputs: material,
    schema,
    purpose: previous ? 'revise' : 'draft',
    // The scope's input already covers the task, inputs and last draft. Rewording the prompt must not rerun the step.
    dependsOn: null,
    scope,
  });
  return schema ? reply : (unwrapReply(reply as string, name) as T);
}

async function checkWritten<T>(written: T | Blocked, { name, schema }: AuthorJob<T>): Promise<T | Blocked> {
  if (written instanceof Blocked) return written;
  if (!schema) {
    expectOption(typeof written === 'string', 'author', `a function that returns the text of ${name}`, written);
    return written;
  }
  return conform(schema, written, `What the author of ${name} returned does not match the schema`);
}
