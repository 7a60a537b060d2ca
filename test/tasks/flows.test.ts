import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { APPROVED, bug, classification, DONE, feature, PASSED, plan, proposal, setUpBoard } from '../support/tasks.js';

const OWNER = { decision: 'approved', reviewer: 'owner' };
const REJECTED = { decision: 'rejected', revisions: ['Fewer files'] };
const DELIVERED = ['design_proposal', 'implementation_plan', 'technical_review', 'verify_fix'].map(
  (type) => `${type} completed`,
);
const triage = { type: 'classify_error', context: { error_message: 'TypeError: score of null', stage: 'scoring' } };

function travel(ms) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

describe('the worked examples', () => {
  test('a feature with the approval of the product owner', async () => {
    const { board, hand, states, approvals } = setUpBoard();
    const { id } = await board.create({
      ...feature({ significance: 'significant', requirements: ['Persist it'] }),
      priority: 7,
    });
    await hand('architect', proposal({ estimated_effort: 6 }));
    expect(await states()).toEqual(['design_proposal awaiting_po_approval']);
    expect(await approvals.list({ status: 'pending' })).toMatchObject([
      { taskId: id, subject: { content: expect.stringContaining('6 hours') } },
    ]);
    expect(await board.claim()).toBeUndefined();

    expect(await board.decide(id, OWNER)).toMatchObject({
      status: 'completed',
      approvals: [{ gate: 'owner', reviewer: 'owner' }],
    });
    expect(await hand('developer', plan())).toMatchObject({
      id: 2,
      status: 'awaiting_architect_approval',
      priority: 7,
    });
    await hand('architect', APPROVED);
    expect(await board.get(2)).toMatchObject({ status: 'pending', needs: 'result' });
    await hand('developer', DONE);
    await hand('qa', PASSED);
    expect(await states()).toEqual(DELIVERED);
    expect(await board.tree(4)).toMatchObject({ id: 1, children: [{ id: 2, children: [{ id: 3 }, { id: 4 }] }] });
  });

  test('a bug fix that needs no approval', async () => {
    const { board, hand, states, approvals } = setUpBoard();
    await board.create(triage);
    await hand('triage', classification());
    expect((await hand('developer', DONE)).context).toMatchObject({
      error_type: 'null_pointer',
      suggested_fix: 'Check for null',
    });
    expect((await hand('qa', PASSED)).context).toEqual({
      original_error: triage.context.error_message,
      files_changed: DONE.files_changed,
    });
    expect([await states(), await approvals.list()]).toEqual([
      ['classify_error completed', 'fix_bug completed', 'verify_fix completed'],
      [],
    ]);
  });

  test('an architectural bug fix', async () => {
    const { board, hand, states } = setUpBoard();
    await board.create(triage);
    await hand('triage', classification({ requires_schema_changes: true }));
    await board.decide((await hand('architect', proposal({ requires_migration: true }))).id, OWNER);
    for (const [assignee, result] of [
      ['developer', plan()],
      ['architect', APPROVED],
      ['developer', DONE],
      ['qa', PASSED],
    ])
      await hand(assignee, result);
    expect(await states()).toEqual(['classify_error completed', ...DELIVERED]);
  });
});

test.each([
  [{ estimated_effort: 4 }, {}, 'completed'],
  [{ estimated_effort: 4.5 }, { significance: 'minor' }, 'awaiting_po_approval'],
  [{ breaking_changes: ['The API'] }, {}, 'awaiting_po_approval'],
  [{ requires_migration: true }, {}, 'awaiting_po_approval'],
  [{}, { significance: 'significant' }, 'awaiting_po_approval'],
  [{}, { workflow_type: 'bug_fix_architectural' }, 'awaiting_po_approval'],
])('a design with %j and %j is %s', async (result, context, status) => {
  const { board, hand } = setUpBoard();
  await board.create(feature(context));
  expect(await hand('architect', proposal(result))).toMatchObject({
    status,
    childIds: status === 'completed' ? [2] : [],
  });
});

test.each(['affects_multiple_modules', 'requires_schema_changes', 'changes_core_logic', 'impacts_api_contracts'])(
  'a bug that %s needs a design',
  async (flag) => {
    const { board, hand } = setUpBoard();
    await board.create(triage);
    await hand('triage', classification({ [flag]: true }));
    expect(await board.get(2)).toMatchObject({
      type: 'design_proposal',
      context: { workflow_type: 'bug_fix_architectural' },
    });
  },
);

test('a large refactor needs a design, and a small one or a performance fix a technical review', async () => {
  const { board, hand, states } = setUpBoard({ thresholds: { refactorLines: 100 } });
  const refactor = (files, estimated_lines) =>
    board.create({ type: 'refactor', context: { description: 'Tidy', files, estimated_lines } });
  await refactor(['a', 'b', 'c'], 1);
  await refactor(['a'], 101);
  await refactor(['a', 'b'], 100);
  await refactor([], 1);
  await board.create(bug({ context: { error_message: 'Slow', performance: true } }));
  await hand('developer', plan());
  await hand('developer', plan({ files: [{ path: 'a', estimated_lines: 150, changed_lines: 101 }] }));
  await hand('developer', plan());
  expect(await states()).toEqual([
    'design_proposal pending',
    'design_proposal pending',
    'refactor awaiting_architect_approval',
    'refactor completed',
    'fix_bug awaiting_architect_approval',
    'technical_review pending',
    'design_proposal pending',
    'technical_review pending',
  ]);
});

test('conditions reach every later task, through a rejected plan and a failed verification', async () => {
  const { board, hand } = setUpBoard();
  await board.create(feature({ significance: 'significant' }));
  await board.create(bug({ parentId: 1, assignee: 'other' }));
  await hand('architect', proposal());
  await board.decide(1, { ...OWNER, decision: 'approved_with_conditions', conditions: ['No new dependency'] });
  for (const [assignee, result] of [
    ['developer', plan()],
    ['architect', REJECTED],
    ['developer', plan()],
    ['architect', { decision: 'approved_with_conditions', conditions: ['Two files'] }],
    ['developer', DONE],
    ['qa', { status: 'failed', summary: 'One fails' }],
    ['developer', DONE],
  ])
    await hand(assignee, result);
  const tasks = await board.list();
  expect(tasks.filter(({ conditions }) => !conditions.includes('No new dependency'))).toEqual([]);
  expect(tasks[0]).toMatchObject({ type: 'verify_fix', round: 2, conditions: ['No new dependency', 'Two files'] });
});

test.each([
  ['approved', ['pending']],
  ['revise', ['failed', 'pending']],
  ['rejected', ['failed']],
])('a rejected plan is replaced, and after the last round a person decides: %s', async (decision, after) => {
  const { board, hand, approvals } = setUpBoard({ thresholds: { maxAttempts: 2 } });
  await board.create(feature());
  await hand('architect', proposal());
  for (const _round of [1, 2]) {
    await hand('developer', plan());
    await hand('architect', REJECTED);
  }
  const plans = async () => (await board.list({ type: 'implementation_plan' })).reverse();
  expect(await plans()).toMatchObject([
    { status: 'failed' },
    { status: 'awaiting_po_approval', parentId: 1, context: { previous_attempt: 2, revisions: ['Fewer files'] } },
  ]);
  expect(await board.logs(3, { level: 'error' })).toMatchObject([{ message: 'Fewer files' }]);

  const [request] = await approvals.list({ status: 'pending' });
  await approvals.decide(request.id, { decision, reviewer: 'owner', notes: 'Why' });
  await board.advance();
  expect((await plans()).slice(1).map(({ status }) => status)).toEqual(after);
});

test('the four validation rules', async () => {
  const { board, hand } = setUpBoard();
  const implement = () => board.create({ type: 'implement_feature', parentId: 1, priority: 10 });
  await expect(board.create({ type: 'implement_feature' })).rejects.toThrow('needs a design_proposal');
  await board.create(feature());
  await expect(implement()).rejects.toThrow('must be approved');
  await expect(board.create({ type: 'verify_fix', parentId: 1 })).rejects.toThrow("needs a developer's task");
  await hand('architect', proposal());

  const early = await implement();
  await hand('developer', plan());
  expect(await board.get(early.id)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('approved implementation_plan'),
  });
  await hand('architect', APPROVED);
  const { id } = await implement();
  const check = await board.create({ type: 'verify_fix', parentId: id });
  expect(await board.claim({ assignee: 'qa' })).toBeUndefined();
  expect(await hand('developer', DONE)).toMatchObject({ id, plan: plan() });
  expect(await board.claim({ assignee: 'qa' })).toMatchObject({ id: check.id });
});

test('nobody approves, reviews or verifies their own work', async () => {
  const { board, hand } = setUpBoard();
  const alone = async (result) => board.complete(await board.claim({ worker: 'solo' }), result);
  await board.create(feature({ significance: 'significant' }));
  await alone(proposal());
  await expect(board.decide(1, { ...OWNER, reviewer: 'Solo' })).rejects.toThrow('cannot approve');
  await board.decide(1, OWNER);
  await alone(plan());
  expect(await board.claim({ worker: 'SOLO' })).toBeUndefined();
  await expect(board.decide(2, { ...OWNER, reviewer: 'solo' })).rejects.toThrow('cannot approve');
  const review = await board.claim();
  await board.decide(2, OWNER);
  await expect(board.complete(review, REJECTED)).rejects.toMatchObject({ code: 'lease-lost' });
  await alone(DONE);
  expect(await board.claim({ worker: 'solo' })).toBeUndefined();
  expect(await hand('qa', PASSED)).toMatchObject({ status: 'completed' });
});

test("claims go by priority and then age, and a dead worker's task comes back until it has outlived three", async () => {
  const { board } = setUpBoard();
  for (const priority of [1, 10, 5, 10])
    await board.create(bug({ priority, assignee: priority === 5 ? 'other' : 'developer' }));
  const claim = () => board.claim({ assignee: ['developer', 'other'], leaseMs: 60_000 });
  const claims = [await claim(), await claim(), await claim(), await claim()];
  expect(claims.map(({ id }) => id)).toEqual([2, 4, 3, 1]);
  for (const each of claims.slice(1)) await board.renew(each, { leaseMs: 1e9 });
  for (const _lapse of [1, 2]) {
    travel(61_000);
    expect((await claim()).id).toBe(2);
  }
  await expect(board.complete(claims[0], DONE)).rejects.toMatchObject({ code: 'lease-lost' });
  travel(61_000);
  expect([await claim(), (await board.get(2)).status]).toEqual([undefined, 'blocked']);
  await board.decide(2, { decision: 'revise', reviewer: 'owner', notes: 'Try the small file' });
  expect(await claim()).toMatchObject({ id: 2, notes: ['Try the small file'] });
});

test('turnaround runs from the request to the decision, and automatic approvals do not count', async () => {
  const { board, hand } = setUpBoard();
  for (const significance of ['significant', 'significant', 'minor', 'significant'])
    await board.create(feature({ significance }));
  travel(9e6);
  for (const _task of [1, 2, 3, 4]) await hand('architect', proposal());
  travel(1000);
  await board.decide(1, OWNER);
  travel(2000);
  await board.decide(2, { ...OWNER, decision: 'rejected' });
  expect(await board.metrics()).toMatchObject({
    awaitingApproval: 1,
    byStatus: { failed: 1, completed: 2 },
    approvals: { all: { decisions: 2, turnaroundMs: 2000, rejectionRate: 0.5 }, architect: { decisions: 0 } },
  });
});

test('your own type has its schemas, its approval and what follows it', async () => {
  const release = {
    assignee: 'ops',
    context: z.object({ version: z.string() }),
    needsApproval: ({ result }) => result.risky,
    next: () => [bug()],
  };
  const { board, hand, states } = setUpBoard({ types: { release } });
  await expect(board.create({ type: 'release' })).rejects.toThrow(/context of a release[\s\S]*version/);
  await expect(board.create({ type: 'relase' })).rejects.toThrow('Did you mean "release"');
  await board.create({ type: 'release', context: { version: '2' } });
  await board.decide((await hand('ops', { risky: true })).id, OWNER);
  expect(await states()).toEqual(['release completed', 'fix_bug pending']);
});

test('a bad result is refused with its place, and the claim stands', async () => {
  const { board } = setUpBoard();
  await board.create(feature());
  const claim = await board.claim();
  await expect(board.complete(claim, proposal({ estimated_effort: 'soon' }))).rejects.toThrow('estimated_effort');
  await expect(board.complete(claim, proposal({ approach: 'x'.repeat(2e6) }))).rejects.toMatchObject({
    code: 'limit-exceeded',
  });
  expect((await board.complete(claim, proposal())).status).toBe('completed');
});

test('an author is not given the verification of a later round, and a workflow can be cancelled by its root', async () => {
  const { board, hand, states } = setUpBoard();
  await board.create(bug());
  await board.complete(await board.claim({ worker: 'first' }), DONE);
  await hand('qa', { status: 'failed', summary: 'No' });
  await board.complete(await board.claim({ worker: 'second' }), DONE);
  expect(await board.claim({ worker: 'first' })).toBeUndefined();
  await board.cancel(1, 'Not needed');
  expect((await states()).at(-1)).toBe('verify_fix failed');
  await expect(board.cancel(1, 'Again')).rejects.toThrow('nothing under it is open');
});

test('a threshold must be a count, and one that is gone gives its new name', () => {
  expect(setUpBoard({ thresholds: { maxAttempts: 7 } }).board.thresholds.maxAttempts).toBe(7);
  expect(() => setUpBoard({ thresholds: { maxAttempts: 0 } })).toThrow('`thresholds.maxAttempts` must be');
  expect(() => setUpBoard({ thresholds: { maxRounds: 3 } })).toThrow('It is now "maxAttempts"');
});
