import { z } from 'zod';
import type { Agent } from '../agent/agent.js';
import { paragraphs } from '../agent/prompt.js';
import { claimSchema } from '../change/claim-schema.js';
import type { AuthorClaim } from '../change/draft.js';
import { Blocked } from '../core/author.js';
import { type Artifact, type Gate, wrapGate } from '../core/gate.js';
import type { Scope } from '../core/scope.js';
import { formatFeedback } from '../report/markdown.js';
import type { WorkflowContext } from '../workflow/context.js';

const documentSchema = claimSchema.extend({ document: z.string().describe('The whole document, in markdown') });
type Reply = z.infer<typeof documentSchema>;

export interface DocumentJob {
  name: string;
  agent: Agent;
  purpose: string;
  task: string;
  inputs: readonly Artifact[];
  gates?: readonly Gate[];
}

/** Has an agent write a document that passes `gates`. `reading` puts the project in `dir` for the agent to read. */
export async function writeDocument(
  ctx: WorkflowContext,
  job: DocumentJob,
  { dir, reading }: { dir: string; reading(scope: Scope): Scope },
): Promise<Artifact & { claim: AuthorClaim }> {
  const { name, agent, task, inputs, gates = [], purpose } = job;
  const documentIn = ({ value }: { value: Reply }): Artifact => ({ name, content: value.document });
  const { value } = await ctx.produce<Reply>(name, {
    task,
    inputs,
    schema: documentSchema,
    onExhausted: 'fail',
    gates: gates.map((gate) => wrapGate(gate, (draft, context) => gate.check(documentIn(draft), context), documentIn)),
    async author({ previous, feedback, advice, scope }) {
      const material = [...inputs];
      if (advice.length > 0) material.push({ name: 'lessons from earlier runs', content: advice.join('\n') });
      if (previous) material.push({ name: 'your last draft', content: previous.value.document });
      if (feedback) material.push({ name: 'feedback', content: formatFeedback({ name, ...feedback }) });
      const reply = await agent.ask({
        task: paragraphs(
          task,
          'Edit no file. If this cannot honestly be done, report "blocked" with the reason.',
          feedback && 'Your last draft was sent back. Fix what the feedback names.',
        ),
        inputs: material,
        schema: documentSchema,
        validate: ({ status, document }) =>
          status === 'complete' && !document.trim() ? ['The document is empty.'] : [],
        purpose,
        scope: reading(scope),
        dependsOn: null,
        workspace: { dir, access: 'read' },
      });
      return reply.status === 'complete' ? reply : new Blocked(reply.summary);
    },
  });
  const { document, ...claim } = value;
  return { name, content: document, claim };
}
