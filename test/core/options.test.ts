import { Agent, HumanGate, ReviewPanel, ToolingGate } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { expect, test, vi } from 'vitest';
import { cli, tempDir } from '../support/system.js';
import { setUp } from '../support/workflows.js';

const agent = new Agent({ name: 'qa', llm: new ScriptedLlm({}) });

test.each([
  ['fokus', 'focus', () => new ReviewPanel({ reviewers: [{ agent, fokus: 'Tests' }] })],
  ['aprovers', 'approvers', () => new HumanGate({ summary: 'Go?', aprovers: ['owner'] })],
  ['minimun', 'minimum', () => new ToolingGate({ coverage: { report: 'lcov.info', minimun: 90 } })],
  ['budgets', 'budget', () => setUp(async () => {}).workflow.start(undefined, { budgets: { calls: 2 } })],
])('the unknown option %s is refused, with the nearest name', async (given, nearest, call) => {
  await expect((async () => call())()).rejects.toMatchObject({
    code: 'invalid-input',
    message: expect.stringMatching(`no option "${given}".*"${nearest}"`),
  });
});

test.each([
  ['qourum', (ctx) => ctx.approval('go', { summary: 'Go?', qourum: 2 })],
  ['timeout', (ctx) => ctx.step('work', () => 1, { timeout: 5 })],
  ['quorom', (ctx) => ctx.produce('a.md', { author: () => 'A', escalation: { quorom: 2 } })],
])('a run that gives the unknown option %s fails there, and asks nobody', async (given, call) => {
  const after = vi.fn();
  const { workflow, pending } = setUp((ctx) => call(ctx).then(after));
  expect((await workflow.start()).error.message).toContain(`no option "${given}"`);
  expect([await pending(), after.mock.calls]).toEqual([[], []]);
});

test.each([
  [['chain', '1', '--uat-retries=1'], 'Use --max-fix-attempts'],
  [['epic', '1', '--skip-contract-validation'], 'Leave it out'],
])('%s is refused, with what to do', async (args, advice) => {
  expect(await cli(tempDir(), args)).toMatchObject({ code: 64, stderr: expect.stringContaining(advice) });
});
