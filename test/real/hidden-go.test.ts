import { Agent, HiddenTestGate, takeSnapshot } from 'countersign';
import { expect, test } from 'vitest';
import { planAgent } from '../fixtures/plan-agent.js';
import { repository } from '../support/git.js';
import { withoutSandbox, write } from '../support/system.js';

const goTest = (name, check) =>
  `package shop\n\nimport "testing"\n\nfunc ${name}(t *testing.T) {\n\tif ${check} {\n\t\tt.Fail()\n\t}\n}\n`;

test("in Go, hidden tests may share a name with the author's, and a guard is run on a base where the others do not compile", async () => {
  withoutSandbox();
  const dir = repository({
    'go.mod': 'module shop\n\ngo 1.19\n',
    'price.go': 'package shop\n\nfunc Price() int { return 12 }\n',
    'price_test.go': goTest('TestPrice', 'Price() != 12'),
  });
  write(dir, {
    'total.go': 'package shop\n\nfunc Total(n int) int { return n * Price() }\n',
    'total_test.go': goTest('TestTotal', 'Total(1) != 12'),
  });
  const llm = planAgent(({ write: add }) => {
    add({
      'total_test.go': goTest('TestTotal', 'Total(3) != 36'),
      'guard_test.go': goTest('TestMistaken', 'Price() != 13'),
    });
    return { tests: [{ title: 'TestMistaken', criterion: 1, kind: 'guard' }] };
  });
  const gate = new HiddenTestGate({ criteria: ['Total(3) is 36'], writer: new Agent({ name: 'tester', llm }) });
  const { status, tests } = await gate.check(await takeSnapshot(dir));
  expect([status, ...tests.map((each) => `${each.title} ${each.status}`).sort()]).toEqual([
    'passed',
    'TestMistaken dropped',
    'TestTotalHidden passed',
  ]);
});
