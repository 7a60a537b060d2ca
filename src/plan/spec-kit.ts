import { posix } from 'node:path';
import { specKitFaults } from './faults/spec-kit.js';
import { backgroundOf, documentsUnder, folderOf, nameOf, pageIfPresent, taskPage } from './folder.js';
import { goalOf } from './goal.js';
import { absorb, cutAtSections, group, inheritNeedsOfDone, isAsideTitle, itemOf, withUniqueIds } from './groups.js';
import type { PlanFormat } from './plan.js';
import { requirementsIn } from './requirements.js';
import { at, type Page, plain } from './rows.js';
import { orderPhases, type Phase } from './spec-kit-order.js';
import { readSpec, storiesIn, type UserStory } from './spec-kit-stories.js';
import { readTaskFile, tickGroup } from './task-file.js';

const PHASE =
  /^(?:phase|fase|フェーズ|阶段|階段|단계|фаза|этап)\s*(\d+(?:\.\d+)*[a-z]?|[A-Z](?:\+\d)?)(?![a-z\d])[\s.:：–—-]*/i;
const TASK_ID = /^\W{0,3}T-?[\dX]{2,}/;
const SETUP = /^(?:(?:project )?set-?up|foundation|セットアップ|基盤|设置|設置|設定|基础|基礎)/i;
const POLISH = /polish|cross-cutting|仕上げ|完善|收尾|^(?:documentation|clean-?up|final)/i;
const BACKGROUND = ['plan.md', 'data-model.md', 'research.md', 'quickstart.md'];

/**
 * A spec-kit feature. Each phase of `tasks.md` is an item, with the scenarios of the user story that it names. The
 * `[P]` label is ignored, because one agent does a whole phase.
 */
export const specKit: PlanFormat = {
  name: 'spec-kit',

  async recognises(dir, path) {
    const { folder, names } = await folderOf(dir, path);
    if (names.has('proposal.md') || /(?:^|\/)(?:\.kiro|openspec)\//.test(folder)) return false;
    const isFeature = /(?:^|\/)specs\/\d{3,}-[^/]+$/.test(folder);
    if (names.has('spec.md')) return names.has('tasks.md') || isFeature;
    return isFeature && names.has('tasks.md') && !names.has('requirements.md');
  },

  async load(dir, path) {
    const { folder } = await folderOf(dir, path);
    const tasks = await taskPage(dir, posix.join(folder, 'tasks.md'), 'Write it with the tasks command of spec-kit.');
    const file = posix.join(folder, 'spec.md');
    const spec = await pageIfPresent(dir, file);
    const { stories, shared } = await readSpec(spec ?? { file, rows: [] });
    const { groups: phases, criteria: whole, warnings } = readTaskFile(tasks, phasesOf);
    if (!spec) warnings.push(at(file, 1, 'It does not exist, so no item has criteria.'));

    const work = phases.filter(({ isAside }) => !isAside);
    const needs = orderPhases(work, tasks, warnings);
    const named = new Set(work.flatMap((phase) => phase.stories));
    // If no phase names a story, every phase except setup and polish gets all the scenarios as criteria.
    const everything = [...shared, ...[...stories.values()].flat().flatMap(({ scenarios }) => scenarios)];
    const building = work.filter(({ title }) => !SETUP.test(title) && !POLISH.test(title));
    const answering = new Set(named.size > 0 ? [] : building.length > 0 ? building : work);

    const items = phases.map((phase) => {
      const item = { ...itemOf(phase, tasks.file, warnings), needs: [...(needs.get(phase.id) ?? [])] };
      if (answering.has(phase)) item.criteria = everything;
      for (const number of phase.stories) {
        const found = stories.get(number) ?? [];
        const fault = faultOf(found, number, file);
        if (fault && item.status === 'todo') item.obstacle ??= at(tasks.file, item.line, fault);
        if (fault || !found[0]) continue;
        item.criteria = item.criteria.concat(found[0].scenarios);
        item.text += `\n\nFrom ${file}:\n\n${found[0].text}`;
      }
      return item;
    });
    inheritNeedsOfDone(items);
    if (spec && everything.length === 0)
      warnings.push(at(file, 1, 'It has no acceptance scenarios, so no item has criteria.'));
    for (const [number, [story]] of named.size > 0 ? stories : [])
      if (story && !named.has(number))
        warnings.push(
          at(file, story.line, `No phase names user story ${number}, so nothing will prove its scenarios.`),
        );

    const root = /^(.*)\/specs\//.exec(folder)?.[1] ?? '.';
    const background = await backgroundOf(dir, [
      file,
      ...BACKGROUND.map((name) => posix.join(folder, name)),
      ...(await documentsUnder(dir, posix.join(folder, 'contracts'))),
      ...['.specify/memory', 'memory'].map((place) => posix.join(root, place, 'constitution.md')),
    ]);
    const files = spec ? [tasks.file, file] : [tasks.file];
    const own = new Set(items.flatMap((item) => item.criteria));
    const criteria = [...requirementsIn(spec?.rows ?? []), ...whole].filter((criterion) => !own.has(criterion));
    return {
      name: nameOf(dir, folder),
      goal: featureGoal(spec ?? tasks),
      items,
      criteria,
      files,
      background,
      warnings,
    };
  },

  faults: specKitFaults,
  tick: (dir, item) => tickGroup(dir, item, phasesOf),
};

function phasesOf({ rows }: Page): Phase[] {
  const parts = cutAtSections(rows, (title) => PHASE.test(title));
  const hasPhases = parts.some(({ isOpened }) => isOpened);
  const phases: Phase[] = [];
  let failing: Phase | undefined;

  for (const { rows: own, title, isOpened } of parts) {
    const [lead = '', id] = (isOpened && PHASE.exec(title)) || [];
    const phase: Phase = { ...group(own, title.slice(lead.length) || title, id), stories: [] };
    const hasTasks = phase.boxes.some(({ text }) => TASK_ID.test(text));
    const isWork = isOpened || (POLISH.test(title) && !/checklist/i.test(title)) || storiesIn(title).length > 0;
    phase.isAside = !isWork && (isAsideTitle(title) || (!hasTasks && (hasPhases || /checklist/i.test(title))));
    if (!phase.isAside) phase.stories = storiesOf(phase);

    // Merge a tests-first phase with the phases that implement it, since no commit between them could pass.
    if (failing && !phase.isAside && !POLISH.test(phase.title) && String(phase.stories) === String(failing.stories)) {
      if (!failing.title.includes(' + ')) failing.title = `${brief(failing.title)} + ${brief(phase.title)}`;
      absorb(failing, phase);
    } else {
      phases.push(phase);
      if (!phase.isAside) failing = isTestsFirst(phase) ? phase : undefined;
    }
  }
  return withUniqueIds(phases);
}

/** The stories in a phase's title, or else in the labels of its tasks, if most have one. */
function storiesOf({ title, boxes }: Phase): string[] {
  if (SETUP.test(title)) return [];
  const inTitle = storiesIn(title);
  if (inTitle.length > 0 || POLISH.test(title)) return inTitle;
  const labels = boxes.map(({ text }) => storiesIn(text.match(/\[US[^[\]]*\]/g)?.join() ?? ''));
  return labels.filter((each) => each.length > 0).length * 2 > boxes.length ? [...new Set(labels.flat())] : [];
}

function isTestsFirst({ title, rows, boxes }: Phase): boolean {
  const name = brief(title);
  if (!/\btests?\b|\bTDD\b|テスト|测试|測試/i.test(name) || /implement|実装|实现/i.test(name)) return false;
  const intro = rows.filter(({ line }) => line < (boxes[0]?.row.line ?? 0)).map(({ text }) => text);
  return /\bfirst\b|\bTDD\b|\bfail|\bred\b|complete before|失[敗败]|[优優]先/i.test(intro.join(' '));
}

function brief(title: string): string {
  return title.split(/[(（⚠]/)[0]?.trim() || title;
}

function faultOf(found: readonly UserStory[], number: string, file: string): string | undefined {
  const [story, second] = found;
  const lead = `This phase names user story ${number}`;
  if (!story) return `${lead}, which ${file} does not have.`;
  if (second) return `${lead}, which ${file} has at both line ${story.line} and line ${second.line}.`;
  return story.scenarios.length > 0
    ? undefined
    : `${lead}, which has no acceptance scenarios at ${file}:${story.line}.`;
}

/** The title and the user's own description, without the branch, date and status that stand between them. */
function featureGoal(page: Page): string | undefined {
  const rows = page.rows.filter(({ text }) => !/^(?:feature branch|created|status)\s*:/i.test(plain(text)));
  return goalOf({ ...page, rows }, /^(?:primary user story|overview|summary)\b/i);
}
