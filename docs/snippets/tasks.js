import { InMemoryStore, TaskBoard } from 'countersign';

const board = new TaskBoard({ store: new InMemoryStore() });
await board.create({ type: 'design_proposal', context: { feature_description: 'Add dark mode' } });

const task = await board.claim({ assignee: 'architect' });
if (task) {
  await board.complete(task, {
    title: 'Dark mode',
    summary: 'A toggle in the settings',
    approach: 'CSS variables',
    estimated_effort: 6, // over 4 hours, so it waits for the product owner
    requires_migration: false,
    breaking_changes: [],
  });
  await board.decide(task.id, { decision: 'approved', reviewer: 'product-owner' });
}
