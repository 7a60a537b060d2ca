import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { WorkflowMemory } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';
import { ScriptedLlm, votes } from 'countersign/testing';
import { expect, onTestFinished, test } from 'vitest';
import { createPlanning } from '../fixtures/format-1/planning.js';
import { fixture, tempDir } from '../support/system.js';
import { APPROVED, DONE, PASSED, plan, setUpBoard } from '../support/tasks.js';

// Every release must pass this file as it stands.
async function open() {
  const file = join(tempDir(), 'state.db');
  copyFileSync(fixture('format-1/state.db'), file);
  const store = await openSqliteStore(file);
  onTestFinished(() => store.close());
  return setUpBoard({ store });
}

test('runs that were stored in format 1 finish, and repeat no call', async () => {
  const { store, approvals } = await open();
  const llm = new ScriptedLlm({ qa: [votes.approve()] });
  const planning = createPlanning(store, llm);
  expect((await planning.resumeReady()).runs).toMatchObject([{ id: 'decided', status: 'completed' }]);
  await planning.resume('mid-panel', { budget: { calls: 4 } });
  for (const runId of ['waiting', 'mid-panel']) {
    const [request] = await approvals.list({ status: 'pending', runId });
    await approvals.decide(request.id, { decision: 'approved', reviewer: 'later' });
    expect((await planning.resume(runId)).output).toEqual({
      reviewer: 'later',
      version: 2,
      content: expect.stringContaining('the place is freed'),
    });
  }
  llm.assertDone();
  expect(await new WorkflowMemory({ store }).metrics({ by: 'all' })).toMatchObject([{ runs: 6 }]);
});

test('tasks that were stored in format 1 finish, with their conditions', async () => {
  const { board } = await open();
  await board.decide(4, { decision: 'approved', reviewer: 'later' });
  await board.work({
    handlers: {
      architect: () => APPROVED,
      developer: ({ needs }) => (needs === 'plan' ? plan() : DONE),
      qa: () => PASSED,
    },
  });
  expect((await board.list()).map(({ status }) => status)).toEqual(Array(10).fill('completed'));
  expect((await board.tree(1)).children[0].children[1]).toMatchObject({
    type: 'verify_fix',
    conditions: ['No new dependency'],
  });
});

test('memory that was stored in format 1 keeps its patterns', async () => {
  const patterns = await new WorkflowMemory({ store: (await open()).store }).patterns({ kind: 'quality' });
  expect(patterns).toContainEqual(expect.objectContaining({ facet: 'story-has-criteria', count: 3 }));
});
