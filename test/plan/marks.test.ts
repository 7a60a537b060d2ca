import { expect, test } from 'vitest';
import { readPlan } from '../../src/plan/read-plan.js';
import { tempDir } from '../support/system.js';

const planWith = (line) =>
  readPlan(tempDir({ 'a.md': `## Step 1\n- [x] T001 Add\n- [x] 1.1 Count\n${line}\n` }), 'a.md');

test.each(['- [o] Pay', '- [W] Pay', '-[o] Pay', '1. [*] Pay', '- [⚠️] Pay'])('%j is an open task', async (line) => {
  const { items } = await planWith(line);
  expect(items).toMatchObject([{ status: 'todo', tasks: [{}, {}, { text: 'Pay', done: false }] }]);
});

test.each([
  ...['- [xx] Pay', '-[] Pay', '[ ] Pay', '- ( ) Pay', '☐ Pay', '- \\[ \\] Pay', '- [WIP] Pay', 'a. [ ] Pay'],
  ...['| Pay | [ ] |', '- T012 Pay', '- [P] T012 Pay', '- T012 [ ] Pay', '- 1.2 Pay'],
])('%j is reported, and its item is not done', async (line) => {
  const { items, warnings } = await planWith(line);
  expect(warnings).toEqual([expect.stringMatching(/^a\.md:4: .* looks like a task/)]);
  expect(items).toMatchObject([{ status: 'todo', obstacle: warnings[0] }]);
});

test.each([
  ...['- [P] tasks run at once', '- [US1] is first', '- [1] A source', '[^1]: A note', '- [a](a.md)', '- [a][b]'],
  ...['[x]: https://example.com', '- [o] = begun', '- T001 comes first', '- 2.0 is out', '| `[ ]` | string[] |'],
  ...['```\n[ ] Pay\n```', '## Legend\n[ ] Not begun', '- (a) First'],
])('%j is no task', async (line) => {
  expect(await planWith(line)).toMatchObject({ items: [{ status: 'done' }], warnings: [] });
});

test("a line among a BMad story's tasks that cannot be read is reported", async () => {
  const dir = tempDir({ 'docs/stories/1-1-a.md': '# Story 1.1: A\n\nStatus: draft\n\n## Tasks\n\n- [xx] Pay\n' });
  expect((await readPlan(dir, 'docs/stories')).warnings).toContainEqual(
    expect.stringMatching(/a\.md:7: .* like a task/),
  );
});
