import { z } from 'zod';
import type { Agent } from '../agent/agent.js';
import { bullets, numbered } from '../agent/prompt.js';
import { hasCode } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { overriding, type Scope } from '../core/scope.js';
import { withoutHistory } from '../git/worktree/lend.js';
import { describeCommand } from '../tooling/detect/command.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { COULD_NOT_RUN, type TestCase } from '../tooling/reports/test-case.js';
import { survey } from '../tooling/survey.js';
import { runSuite } from './run-suite.js';
import type { Exposure } from './signatures.js';
import { type HiddenSuite, keyOf } from './suite.js';
import { addTests, avoidingNames, readNewTests } from './test-files.js';

/** What the writer and the judge both work from. */
export interface Brief {
  dir: string;
  /** The tree before the change. */
  base: string;
  criteria: readonly string[];
  inputs: readonly Artifact[];
  exposure: Exposure;
  tooling: ToolingGateOptions;
  scope: Scope;
}

const TASK = `Someone else has changed this project to meet the criteria below. Write the tests that will show whether they
did. The current directory holds the project as it was before the change. You will not see the change, and must not look
for it or make it yourself.

Read the code and the tests that the criteria bear on. Then write about six to ten small tests, more if there are many
criteria, each of one behaviour and with a title of its own:
- example: each case that the criteria give or plainly imply, edge cases too. It fails now, and passes once the work is done.
- variant: the same rule on other inputs, and by the other paths that lead to it, so that a fix for one example, or one that
  only hides the symptom, still fails. It also fails now.
- guard: nearby behaviour that works now and that a careless change would break. It passes now, and must go on passing.

Every right solution must pass them all, however it is built. Go through the entry points that users call, and check
results and effects. Work out each expected value from the criteria and the project's own conventions. Do not demand a
name, a wording or a form that those leave open, and do not mock or call what is internal to the change.

Put the tests in new files beside the project's own, in its runner and style and so that its linter accepts them, and
change no other file. Keep the guards in a file that loads without the change. Run the tests if you can, to see that each
fails or passes for the right reason. Leave out a criterion that no test could show. Do not commit.`;

const declared = z.object({
  title: z.string().describe("The test's own title or name, as in the file"),
  criterion: z.int().describe('The number of the criterion that it is about'),
  kind: z.enum(['example', 'variant', 'guard']),
});
/** An author's reply fits this schema too: without `tests`, the run on the base shows each test's kind. */
const replySchema = z.object({
  summary: z.string().describe('What you tested, or why you could not'),
  tests: z.array(declared).optional(),
  status: z.enum(['complete', 'blocked', 'failed']),
});

/** The inputs for the writer or the judge. Those that every item shares come first. */
export function materialOf({ inputs, criteria, exposure }: Brief): Artifact[] {
  return [
    ...inputs,
    { name: 'criteria', content: numbered(criteria), isAssignment: true },
    ...(exposure.text ? [{ name: 'the new files and signatures of the change', content: exposure.text }] : []),
  ];
}

/** Asks the writer for tests in a worktree of the base, and runs them on the base. */
export async function writeSuite(writer: Agent, brief: Brief): Promise<HiddenSuite> {
  const { dir, base, criteria, tooling, scope } = brief;
  const commands = await scope.step('commands', async ({ signal }) =>
    (await survey(dir, tooling, signal)).tools.map((tool) => `${tool.kind}: ${describeCommand(tool)}`),
  );
  let files: Artifact[] = [];
  // The files are journalled with the reply, so that a replay has them.
  const keepingFiles = overriding(scope, ({ step }) => ({
    async step(name, work, options) {
      const kept = await step(name, async (context) => ({ value: await work(context), files }), options);
      files = kept.files;
      return kept.value;
    },
  }));
  const reply = await writer
    .ask({
      task: TASK,
      inputs: [{ name: "the project's commands", content: bullets(commands) }, ...materialOf(brief)],
      schema: replySchema,
      purpose: 'hidden-tests',
      scope: keepingFiles,
      workspace: { dir, access: 'write' },
      lend: (call) =>
        withoutHistory(dir, base, { ...tooling.checkout, signal: scope.signal }, async (copy) => {
          await addTests(copy, files);
          const response = await call(copy);
          files = await readNewTests(copy, base);
          return response;
        }),
    })
    .catch((error) => (hasCode(error, 'invalid-reply') ? undefined : Promise.reject(error)));

  const taken = brief.exposure.takenNames.filter((name) =>
    files.some(({ content }) => new RegExp(`^(?:func|type|var|const) ${name}\\b`, 'm').test(content)),
  );
  files = files.map((file) =>
    file.name.endsWith('.go') ? { ...file, content: avoidingNames(file.content, taken) } : file,
  );
  const results = await scope.step('base', ({ signal }) => runOnBase(files, brief, signal));
  return {
    files,
    declared: (reply?.tests ?? []).map(({ title, criterion, kind }) => ({
      title: avoidingNames(title, taken),
      criterion: criteria[criterion - 1],
      kind,
    })),
    onBase: Object.fromEntries(
      results.flatMap((test) =>
        test.name === COULD_NOT_RUN ? [] : [[keyOf(test), test.status === 'passed' ? 'passed' : 'failed']],
      ),
    ),
    exposed: brief.exposure.names,
    summary: reply?.summary ?? 'Its reply could not be read.',
  };
}

/**
 * Runs the suite on the base. In a compiled language, a file that needs the change breaks the build for the guards in
 * other files, so each file is then run alone.
 */
async function runOnBase(
  files: readonly Artifact[],
  { dir, base, tooling }: Brief,
  signal: AbortSignal,
): Promise<TestCase[]> {
  const run = (some: readonly Artifact[]) => runSuite(dir, base, some, { ...tooling, signal });
  const results = await run(files);
  const compiled = files.filter(({ name }) => /\.(?:go|java|rs|kt)$/.test(name));
  if (compiled.length < 2 || !results.some(({ name }) => name === COULD_NOT_RUN)) return results;
  for (const file of compiled)
    results.push(...(await run(files.filter((each) => each === file || !compiled.includes(each)))));
  return results;
}
