import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Agent } from '../../agent/agent.js';
import { verdictOn } from '../../change/findings.js';
import { announced } from '../../core/announce.js';
import { readTextIfPresent } from '../../core/files.js';
import type { Artifact, Finding, Gate } from '../../core/gate.js';
import { beforeEachStep } from '../../core/scope.js';
import type { PlannedEpic } from '../../plan/bmad/source.js';
import { classifyUat } from '../../uat/classify.js';
import { parseUat, uatPath } from '../../uat/load.js';
import type { Scenario } from '../../uat/scenario.js';
import type { WorkflowContext } from '../../workflow/context.js';
import { type Delivery, readingTip } from '../on-branch.js';
import { writeDocument } from '../write-document.js';

type Story = Artifact & { id: string };

const UAT_TASK = `Write the user acceptance tests for the stories below, for someone who has the project and has not read its code.
Give each scenario a heading "## Scenario N: title", and a line "Story: ID". Put its commands in an sh fence, runnable as they
are from the project's root. Then state what must happen in lines of exactly these forms: "Expected exit code: 0",
"Expected output: \`text\`", "Expected status: 200". Use "Expected: …" only for what a person must judge.
Use only the project's own scripts and programs, and curl on 127.0.0.1, with no placeholders. If the scenarios need a server, put these lines above the first, and use $PORT in the requests: "Service: \`npm start\`" and "Ready: http://127.0.0.1:$PORT/". The server is given PORT in its environment; if it takes no notice of that, write its real port.`;

function faultsOf({ kind, expectations, placeholders, held }: Scenario): string[] {
  const isCheckable = expectations.some(({ assertions }) => assertions.length > 0);
  return [
    expectations.length === 0 && 'has no "Expected" line.',
    kind === 'automatable' && !isCheckable && 'expects no exit code, output or status.',
    placeholders.length > 0 && `has a placeholder: ${placeholders.join(', ')}.`,
    held && `has a command that may not run: ${held}`,
  ].filter((fault) => typeof fault === 'string');
}

function coversStories(placed: () => Promise<string>, stories: readonly Story[]): Gate {
  return {
    name: 'uat-form',
    async check({ content }) {
      const { scenarios, service } = classifyUat(await parseUat(content), { dir: await placed() });
      const covered = Array.from(
        content.matchAll(/^\W*Stor(?:y|ies)\W+(.*)/gim),
        ([, ids = '']) => ids.match(/\w+(?:[.-]\w+)*/g)?.flatMap((id) => [id, ...id.split('-')]) ?? [],
      ).flat();
      const problems = [
        ...scenarios.flatMap((scenario) => faultsOf(scenario).map((fault) => `Scenario ${scenario.id} ${fault}`)),
        ...(service?.held ? [`The service may not run: ${service.held}`] : []),
        ...stories.filter(({ id }) => !covered.includes(id)).map(({ id }) => `No scenario has "Story: ${id}".`),
        ...(scenarios.length === 0 ? ['There is no heading "## Scenario N: title".'] : []),
      ];
      return verdictOn(problems.map((message): Finding => ({ rule: 'uat-form', severity: 'error', message })));
    },
  };
}

/** Has an agent write the epic's UAT document. An existing document may be a person's, so it is left alone. */
export async function writeUat(
  ctx: WorkflowContext,
  delivery: Delivery,
  epic: PlannedEpic,
  landed: readonly { id: string }[],
): Promise<Artifact | undefined> {
  const { resources } = delivery;
  const name = uatPath(epic.id);
  const read = await ctx.step('stories', () =>
    readingTip(ctx, delivery, async (dir, head, tree) => {
      if ([dir, resources.dir].some((each) => existsSync(join(each, name)))) return undefined;
      const stories = epic.stories
        .filter(({ id }) => landed.some((item) => item.id === id))
        .map(async ({ id, file, content }) => ({
          id,
          name: file,
          content: (await readTextIfPresent(join(dir, file))) ?? content,
        }));
      return { head, tree, stories: await Promise.all(stories) };
    }),
  );
  if (!read) return undefined;
  const worktree = await resources.worktrees.get();
  const placed = () => announced(worktree.place(read, ctx.signal).then(() => worktree.dir));
  const agent = new Agent({ name: 'qa', llm: resources.llmFor('uat') });
  const job = {
    name: 'uat.md',
    agent,
    purpose: 'uat',
    task: UAT_TASK,
    inputs: read.stories,
    gates: [coversStories(placed, read.stories)],
  };
  const { content } = await writeDocument(ctx, job, {
    dir: worktree.dir,
    reading: (scope) => beforeEachStep(scope, placed),
  });
  return { name, content };
}
