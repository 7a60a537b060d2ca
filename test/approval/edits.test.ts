import { HumanGate } from 'countersign';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failed, gate, passed, setUp } from '../support/workflows.js';

const WAYS = {
  'a HumanGate': (ctx, options, policy) =>
    ctx.produce('a.md', { ...options, gates: [...options.gates, new HumanGate({ summary: 'Good?', ...policy })] }),
  'ctx.approval': async (ctx, options, policy) => {
    const subject = await ctx.produce('a.md', options);
    await ctx.approval('go', { summary: 'Good?', subject, ...policy });
    return subject;
  },
};

eitherWay('an edit passes the earlier gates, is what the run goes on with, and names its editor', async (start) => {
  const { answer, seen } = await start();
  const { output } = await answer('approved', { content: 'Edited' });
  expect([output, seen]).toEqual([{ content: 'Edited', version: 2, editedBy: 'owner' }, ['Draft 1', 'Edited']]);
});

eitherWay('an edit that fails a gate goes to the author, and the revision needs a new approval', async (start) => {
  const { answer, pending } = await start();
  expect((await answer('approved', { content: 'TBD' })).status).toBe('suspended');
  expect((await pending())[0].subject.content).toBe('Draft 2');
  expect((await answer()).output).toEqual({ content: 'Draft 2', version: 3 });
});

eitherWay('after an edit, those who approved the old text are asked again', async (start) => {
  const { answer, pending } = await start({ quorum: 2 });
  await answer('approved', { reviewer: 'first' });
  expect((await answer('approved', { reviewer: 'second', content: 'Edited' })).status).toBe('suspended');
  expect(await pending()).toMatchObject([
    { subject: { content: 'Edited' }, before: { content: 'Draft 1' }, votes: [{ reviewer: 'second' }] },
  ]);
  expect((await answer('approved', { reviewer: 'first' })).output.content).toBe('Edited');
});

function eitherWay(title, check) {
  test.each(Object.keys(WAYS))(`with %s, ${title}`, (way) =>
    check(async (policy = {}) => {
      const seen = [];
      let drafts = 0;
      const gates = [gate('plain', ({ content }) => (seen.push(content) && content === 'TBD' ? failed() : passed))];
      const parts = setUp(async (ctx) => {
        const { content, version, editedBy } = await WAYS[way](
          ctx,
          { author: () => `Draft ${++drafts}`, gates },
          policy,
        );
        return { content, version, editedBy };
      });
      await parts.workflow.start();
      return { ...parts, seen };
    }),
  );
}

test('an edit is refused where the run would go on without it', async () => {
  const schema = z.object({ amount: z.number() });
  const subjects = [
    () => 'Plain text',
    () => ({ amount: 3 }),
    (ctx) => ctx.produce('typed', { author: () => ({ amount: 3 }), schema }),
  ];
  for (const subjectIn of subjects) {
    const { workflow, answer } = setUp(async (ctx) =>
      ctx.approval('go', { summary: 'Go?', subject: await subjectIn(ctx) }),
    );
    await workflow.start();
    await expect(answer('approved', { content: 'Other' })).rejects.toThrow('This request cannot be edited');
  }
});

test('text that is marked editable comes back in the decision, and only with an approval', async () => {
  const { workflow, answer } = setUp((ctx) => ctx.approval('go', { summary: 'Go?', subject: 'Helo', editable: true }));
  await workflow.start();
  await expect(answer('rejected', { content: 'Hello' })).rejects.toThrow('An edit goes with an approval');
  expect((await answer('approved', { content: 'Hello' })).output.content).toBe('Hello');
});

eitherWay("an editor's line ends are no edit, and a file in UTF-16 is refused", async (start) => {
  const { answer } = await start();
  await expect(answer('approved', { content: 'D\0r\0' })).rejects.toThrow('Save it as UTF-8');
  expect((await answer('approved', { content: '\uFEFFDraft 1\r\nMore' })).output.content).toBe('Draft 1\nMore');
});

eitherWay('an edit keeps the conditions of those who had approved', async (start) => {
  const { answer, pending } = await start({ quorum: 2 });
  await answer('approved_with_conditions', { reviewer: 'a', conditions: ['Not on Friday'] });
  await answer('approved', { reviewer: 'b', content: 'Edited' });
  expect((await pending())[0].votes).toMatchObject([{ reviewer: 'b', conditions: ['Not on Friday'] }]);
});

eitherWay('an edit does not undo an escalation', async (start) => {
  const { answer } = await start({ timeoutMs: 0, onTimeout: { escalate: { approvers: ['a', 'b'], quorum: 2 } } });
  await answer('approved', { reviewer: 'a', content: 'Edited' });
  expect((await answer('approved', { reviewer: 'b' })).output.content).toBe('Edited');
});

test('of two people who edit one artifact at parallel approvals, the second is asked again', async () => {
  const { workflow, answer, pending } = setUp(async (ctx) => {
    const subject = { name: 'a.md', content: 'Draft' };
    await Promise.all(['legal', 'sales'].map((name) => ctx.approval(name, { summary: name, subject })));
    return subject.content;
  });
  await workflow.start();
  await answer('approved', { content: 'First' });
  expect((await answer('approved', { content: 'Second' })).status).toBe('suspended');
  expect(await pending()).toMatchObject([{ subject: { content: 'First' }, before: 'Second' }]);
  expect((await answer()).output).toBe('First');
});
