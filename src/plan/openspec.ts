import { posix } from 'node:path';
import { criteriaIn, criteriaSections } from './criteria-sections.js';
import { isRemoved, openSpecFaults, REQUIREMENT, withoutScenario } from './faults/openspec.js';
import { backgroundOf, documentsUnder, folderOf, nameOf, pageIfPresent, projectPath, taskPage } from './folder.js';
import { goalOf } from './goal.js';
import {
  cutAtSections,
  type Group,
  group,
  inSequence,
  isAsideTitle,
  itemOf,
  remainderOf,
  withUniqueIds,
} from './groups.js';
import type { PlanFormat } from './plan.js';
import { at, type Page, plain, sectionsOf } from './rows.js';
import { readTaskFile, tickGroup } from './task-file.js';

const NUMBERED =
  /^(?:(?:phase|task|step|stage|group|part)\s*)?(\d+(?:\.\d+)*[a-z]?)(?:[.):：、]\s*|\s+|$)(?:[-–—]\s+)?/i;
const SCENARIO =
  /^(?:scenario|场景|場景|情境|シナリオ|시나리오|escenario|cenário|scénario|szenario|сценарий)[\s\d.]*[:：]\s*/i;

/**
 * An OpenSpec change. Each numbered group of `tasks.md` is an item, and they run in order. OpenSpec does not tie
 * scenarios to tasks, so every group gets them all, and the last proves them.
 */
export const openSpec: PlanFormat = {
  name: 'OpenSpec',

  async recognises(dir, path) {
    const { folder, names } = await changeOf(dir, path);
    if (names.has('proposal.md')) return names.has('tasks.md') || names.has('specs') || folder.includes('changes/');
    return names.has('.openspec.yaml') || (names.has('tasks.md') && /(?:^|\/)openspec\/changes\//.test(folder));
  },

  async load(dir, path) {
    const { folder } = await changeOf(dir, path);
    const tasks = await taskPage(dir, posix.join(folder, 'tasks.md'), 'Have OpenSpec write the tasks of this change.');
    const proposal = await pageIfPresent(dir, posix.join(folder, 'proposal.md'));
    const specs = (await documentsUnder(dir, posix.join(folder, 'specs'))).filter((file) => file.endsWith('.md'));
    const { groups, criteria: whole, warnings } = readTaskFile(tasks, groupsOf);
    const scenarios: string[][] = [];
    for (const file of specs) {
      const page = await pageIfPresent(dir, file);
      if (!page) continue;
      scenarios.push(scenariosOf(page));
      warnings.push(...withoutScenario(page).map(({ location, message }) => at(file, location?.line ?? 1, message)));
    }
    const criteria = [...new Set(scenarios.flat())];
    if (criteria.length === 0)
      warnings.push(
        at(tasks.file, 1, `No scenario was found in ${posix.join(folder, 'specs')}, so no item has criteria.`),
      );

    const items = groups.map((each) => ({
      ...itemOf(each, tasks.file, warnings),
      criteria: each.isAside ? [] : criteria,
    }));
    inSequence(items.filter((_, index) => !groups[index]?.isAside));

    const root = /^(?:(.*)\/)?changes\//.exec(folder)?.[1] ?? 'openspec';
    const files = [tasks.file, ...(proposal ? [proposal.file] : []), ...specs];
    const background = await backgroundOf(dir, [
      ...files.slice(1),
      posix.join(folder, 'design.md'),
      ...['project.md', 'config.yaml'].map((name) => posix.join(root, name)),
    ]);
    background.push(...remainderOf(tasks, groups).background);
    return {
      name: nameOf(dir, folder),
      goal: goalOf(proposal, /^(?:why|intent|summary|problem|motivation)\b/i),
      items,
      criteria: [...new Set([...whole, ...criteriaIn(criteriaSections(proposal?.rows ?? []))])],
      files,
      background,
      warnings,
    };
  },

  faults: async (dir, path) => openSpecFaults(dir, (await changeOf(dir, path)).folder),
  tick: (dir, item) => tickGroup(dir, item, groupsOf),
};

/** The change's folder. A path inside its `specs` folder resolves to the change too. */
function changeOf(dir: string, path: string) {
  return folderOf(dir, projectPath(dir, path).replace(/(changes\/(?:archive\/)?[^/]+)\/specs(?:\/.*)?$/, '$1'));
}

function groupsOf({ rows }: Page): Group[] {
  return withUniqueIds(
    cutAtSections(rows, (title) => NUMBERED.test(title)).map(({ rows, title, isOpened }) => {
      const [lead = '', id] = (isOpened && NUMBERED.exec(title)) || [];
      const name = title.slice(lead.length);
      return group(rows, name || title, id, !isOpened && isAsideTitle(name));
    }),
  );
}

/** The scenarios of the requirements that a change adds or modifies. */
function scenariosOf({ rows }: Page): string[] {
  const scenarios: string[] = [];
  for (const section of sectionsOf(rows)) {
    const title = plain(section.heading.text);
    if (isRemoved(section)) continue;
    const above = plain(section.parent?.heading.text ?? '');
    // OpenSpec itself treats any heading under a requirement as a scenario.
    if (!SCENARIO.test(title) && !REQUIREMENT.test(above)) continue;
    const steps = section.rows.slice(1).filter(({ kind }) => kind !== 'blank');
    const name = [REQUIREMENT.test(above) && above.replace(REQUIREMENT, ''), title.replace(SCENARIO, '')];
    const lines = steps.map(({ kind, raw, text }) => (kind === 'hidden' ? raw.trim() : plain(text)));
    scenarios.push([name.filter(Boolean).join(': '), ...lines].join('\n'));
  }
  return scenarios;
}
