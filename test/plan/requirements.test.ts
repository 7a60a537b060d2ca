import { readPlan } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { tempDir } from '../support/system.js';

const STORY =
  '### User Story 1 - Total (Priority: P1)\n\n**Acceptance Scenarios**:\n\n1. **Given** a cart, **When** I ask, **Then** I see 36\n';
const criteriaOf = async (spec) => {
  const tasks = '# Tasks\n\n## Phase 1: User Story 1 - Total\n\n- [ ] T001 [US1] Total it\n';
  const dir = tempDir({ 'specs/001-shop/spec.md': `# Shop\n\n${STORY}\n${spec}`, 'specs/001-shop/tasks.md': tasks });
  return (await readPlan(dir, 'specs/001-shop')).criteria;
};

test.each(['\n', '\r\n'])(
  "a spec's edge cases and functional requirements are the plan's criteria (%j)",
  async (end) => {
    const spec = `### Edge Cases

<!-- Fill these in. -->
- What if it is negative? It is
  refused.
  - With a RangeError.
- What happens when [boundary condition]?

## Requirements

- **FR-001**: Amounts MUST be cents.
- ~~**FR-002**: Gone.~~
- A remark.

**FR-003**: See [the guide](guide.md).
`;
    expect(await criteriaOf(spec.replaceAll('\n', end))).toEqual([
      'What if it is negative? It is refused. With a RangeError.',
      'FR-001: Amounts MUST be cents.',
      'FR-003: See [the guide](guide.md).',
    ]);
  },
);

test('so are the rows of a table of edge cases', async () => {
  expect(await criteriaOf('## Edge cases\n\n| Case | Result |\n|---|---|\n| Empty | 0 |\n')).toEqual([
    'Case: Empty; Result: 0',
  ]);
});

test("the rows of a BMad story's matrix are its own criteria", async () => {
  const folder = '_bmad-output/implementation-artifacts';
  const dir = tempDir({
    [`${folder}/sprint-status.yaml`]: 'development_status:\n  1-1-lend: ready-for-dev\n',
    [`${folder}/1-1-lend.md`]:
      '# Story 1.1: Lend\n\n## Acceptance Criteria\n\n1. A book is lent\n\n## I/O & Edge-Case Matrix\n\n| Scenario | Input | Error Handling |\n|--|--|--|\n| Out | lent \\| lost | N/A |\n',
  });
  const { items } = await readPlan(dir, `${folder}/sprint-status.yaml`);
  expect(items[0].criteria).toEqual(['A book is lent', 'Scenario: Out; Input: lent \\| lost']);
});
