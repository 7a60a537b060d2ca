import { z } from 'zod';
import type { Agent } from '../agent/agent.js';
import { paragraphs } from '../agent/prompt.js';
import { rethrowUnlessFault } from '../core/check-gate.js';
import { withoutHistory } from '../git/worktree/lend.js';
import type { HiddenSuite, HiddenTest } from './suite.js';
import { type Brief, materialOf } from './write-suite.js';

const TASK = `Tests were written from the criteria below by someone who had not seen the change, and some of them fail on it.
Rule on each failure, by asking whether a maintainer who had set this task would refuse the change for it. You may read the
project in the current directory, as it was before the change.

- code-is-wrong: a case that the criteria give does not work. Or the very thing that they ask for fails on other values, as when
  the change fits only their example or hides the symptom. Or behaviour that used to work, and that users rely on, is broken.
- asks-too-much: the test is mistaken, or it would fail a right solution. It demands a name, a wording or one of several
  right forms that the criteria do not give, or leans on how the change is built. Or it shows an older fault, which the change did
  not cause, in a feature or a form of input that the criteria never mention: that is work for another task, and your reason goes
  on the record.
- left-open: the criteria can be read both ways, the difference matters to users, and only a person can choose.

For code-is-wrong, \`text\` goes to the author, who must not learn the test: say in plain words what the code does and what it
should do, as a rule for all such inputs, with no code, title or file of the test. For asks-too-much, say why. For
left-open, ask the question, with the concrete input and the two results.`;

const STATUSES = { 'code-is-wrong': 'failed', 'asks-too-much': 'dropped', 'left-open': 'open' } as const;

const replySchema = z.object({
  rulings: z.array(
    z.object({
      failure: z.int().describe('Its number'),
      text: z.string().min(1),
      ruling: z.enum(['code-is-wrong', 'asks-too-much', 'left-open']),
    }),
  ),
});

/** Rules on all of a draft's failures in one call. A test that gets no usable ruling stays failed. */
export async function rule(
  judge: Agent,
  failures: readonly HiddenTest[],
  { files }: HiddenSuite,
  brief: Brief,
): Promise<HiddenTest[]> {
  const { dir, base, criteria, scope } = brief;
  const describe = ({ id, kind, criterion, failure }: HiddenTest, index: number) =>
    paragraphs(
      `Failure ${index + 1}: ${id}`,
      criterion && `It is about criterion ${criteria.indexOf(criterion) + 1}.`,
      kind === 'guard' && 'It guards behaviour that the project had before the change.',
      failure,
    );
  const reply = await judge
    .ask({
      task: TASK,
      inputs: [...materialOf(brief), ...files, { name: 'failures', content: failures.map(describe).join('\n\n') }],
      schema: replySchema,
      purpose: 'ruling',
      scope,
      workspace: { dir, access: 'read' },
      lend: (call) => withoutHistory(dir, base, { sourceOnly: true }, call),
    })
    .catch((error) => rethrowUnlessFault(error, scope));
  return failures.map((test, index) => {
    const given = reply?.rulings.find(({ failure }) => failure === index + 1);
    return given ? { ...test, status: STATUSES[given.ruling], ruling: given.text } : test;
  });
}
