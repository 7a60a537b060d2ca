import { join } from 'node:path';
import { NotAcceptedError } from '../../core/errors.js';
import { writeText } from '../../core/files.js';
import { parseDocument } from '../../document/parse-document.js';
import { QualityGate } from '../../quality/quality-gate.js';
import { ReviewPanel } from '../../review/review-panel.js';
import { ToolingGate, type ToolingVerdict } from '../../tooling/tooling-gate.js';
import { frozenFiles, storyLabel } from '../briefing.js';
import type { Phase } from '../phase.js';
import { ignoring, toolingFor } from './checking.js';
import { keepsCriteriaOf } from './kept-criteria.js';

export const preflight: Phase = {
  name: 'preflight',
  async run({ scope, workspace, settings, draft }) {
    const { missing } = await scope.step('tools', async ({ signal }) => {
      await workspace.prepare(draft, signal);
      return new ToolingGate(settings.tooling).preflight(workspace.dir);
    });
    if (missing.length > 0)
      throw new NotAcceptedError(missing.map(({ message }) => message).join(' '), 'blocked', undefined, []);
  },
};

export const draftStory: Phase = {
  name: 'story',
  writes: true,
  async run(work) {
    const { id, title, stage, file, text: outline = '' } = work.item;
    if (stage !== 'outline' || !file) return;
    const task = `Write the story file for story ${id}, from its outline. Open with "# Story ${id}: ${title}" and "Status: ready-for-dev". Then give the story sentence, "Acceptance Criteria" that keep all of the outline's, and "Tasks".`;
    const { content } = await work.write('story.md', {
      role: 'pm',
      task,
      gates: [QualityGate.preset('story'), keepsCriteriaOf(outline)],
    });
    const tasks = await work.ctx.step('save', async () => {
      await writeText(join(work.dir, file), content);
      return (await parseDocument(content)).stories[0]?.tasks.map(({ text, done }) => ({ text, done })) ?? [];
    });
    work.item = { ...work.item, text: content, tasks };
    // Replace the outline in the inputs with the drafted story, which `write` appended.
    const inputs = work.inputs
      .slice(0, -1)
      .map((each) => (each.name === storyLabel(file) ? { ...each, content } : each));
    work.inputs.splice(0, Infinity, ...inputs);
  },
};

export const design: Phase = {
  name: 'design',
  writes: true,
  run(work) {
    const reviewers = [
      { agent: work.agent('architect', 'design-review'), focus: 'Whether the plan keeps to the architecture' },
    ];
    const isReviewed = work.settings.hasArchitecture && !work.settings.skip.includes('design-review');
    return work.write('design.md', {
      role: 'developer',
      task: 'Plan the implementation of the story: the files to create or change, the patterns and dependencies to use, which code meets each acceptance criterion, the tests, and the risks.',
      gates: isReviewed ? [new ReviewPanel({ name: 'architect', reviewers })] : [],
    });
  },
};

export const testSpec: Phase = {
  name: 'test-spec',
  writes: true,
  run: (work) =>
    work.write('test-spec.md', {
      role: 'qa',
      task: 'Specify the tests for the story, as Given/When/Then. Cover each acceptance criterion, with its error cases and boundaries, by the behaviour that a user sees.',
    }),
};

export const failingTests: Phase = {
  name: 'test-impl',
  writes: true,
  async run(work) {
    const task =
      'Write the tests for the story, and do not implement it: they must fail now, and pass once it is done. They will then be frozen. If the project has no test runner yet, set one up.';
    const [red] = await work.edit('tests', { role: 'qa', task, gates: [toolingFor(work).red()] });
    work.baseline = (red?.verdict as ToolingVerdict | undefined)?.next;
    work.inputs.push(...frozenFiles(work.baseline?.frozen ?? []));
  },
};

export const implementation: Phase = {
  name: 'implement',
  writes: true,
  async run(work) {
    const tasks = work.settings.byTask ? work.item.tasks.filter(({ done }) => !done) : [];
    if (tasks.length === 0) {
      const task =
        'Implement the story, so that its acceptance criteria are met and its tests pass. Add tests where it has none.';
      await work.edit('code', { role: 'developer', task });
      return;
    }

    // The story's own tests cannot pass until its last task, so each task's gate ignores their failures.
    const frozen = work.baseline?.frozen ?? [];
    const gate = ignoring(
      toolingFor(work, { prove: false, mustPass: [] }),
      ({ rule, location }) =>
        rule === 'no-tests' || (rule !== 'frozen-file-changed' && frozen.includes(location?.file ?? '')),
    );
    for (const [index, { text }] of tasks.entries())
      await work.edit(`task ${index + 1}`, {
        role: 'developer',
        task: 'Do the one task of the story that is named below, and no other.',
        inputs: [{ name: 'the task to do now', content: text, isAssignment: true }],
        gates: [gate],
      });
  },
};
