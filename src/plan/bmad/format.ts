import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { CountersignError, invalid } from '../../core/errors.js';
import { epicFaults } from '../faults/bmad.js';
import type { PlanFormat } from '../plan.js';
import { type Choice, epicsAt } from './epics-at.js';
import { sameId } from './ids.js';
import { SPRINT_STATUS } from './layout.js';
import { loadEpic } from './load-epic.js';
import { planOf } from './plan-of.js';
import { loadSpecFolder } from './spec-folder.js';
import { tickStory } from './tick-story.js';

export { planOf };

/** The BMad Method's epic format. The path is an epic's file or folder, or `FILE#N` for one epic of several. */
export const bmad: PlanFormat = {
  name: 'bmad',

  async recognises(dir, written) {
    const path = tidyPath(written);
    if (SPRINT_STATUS.test(path) || folderWith('stories.yaml', dir, path) || folderWith('tickets.toml', dir, path))
      return true;
    return (await epicsAt(dir, path)).length > 0;
  },

  async load(dir, written) {
    const { path, wanted } = partsOf(dir, written);
    const spec = folderWith('stories.yaml', dir, path);
    if (spec && wanted) throw invalid(`${path} is one epic. Leave out #${wanted}.`);
    if (spec) return planOf(await loadSpecFolder(dir, spec));
    if (folderWith('tickets.toml', dir, path))
      throw invalid(
        `${path} is planned in tickets.toml, which is not supported. List its stories in an epics file or a stories.yaml.`,
      );

    const choices = await epicsAt(dir, path);
    const [choice, other] = wanted ? choices.filter(({ id }) => sameId(id, wanted)) : choices;
    if (choices.length === 0) throw new CountersignError('not-found', `${path} has no epic with stories.`);
    if (!choice) throw new CountersignError('not-found', `${path} has no epic ${wanted}. ${offer(path, choices)}`);
    if (other) throw invalid(`${path} has ${choices.length} epics. ${offer(path, choices)}`);
    return planOf(await loadEpic(dir, choice.id, choice));
  },

  async faults(dir, written) {
    const { path, wanted } = partsOf(dir, written);
    const choice = (await epicsAt(dir, path)).find(({ id }) => !wanted || sameId(id, wanted));
    return choice ? epicFaults(dir, choice.id, choice) : [];
  },

  tick: tickStory,
};

function partsOf(dir: string, written: string) {
  const [, file = written, wanted] = (!existsSync(join(dir, written)) && /^(.*)#([\w.-]+)$/.exec(written)) || [];
  return { path: tidyPath(file), wanted };
}

function tidyPath(path: string): string {
  return posix.normalize(path.replaceAll('\\', '/')).replace(/(?<=.)\/$/, '');
}

/** The folder that has `marker`, if `path` is that folder, that file, or the `SPEC.md` beside it. */
function folderWith(marker: string, dir: string, path: string): string | undefined {
  const folder = [marker, 'SPEC.md'].includes(posix.basename(path)) ? posix.dirname(path) : path;
  return existsSync(join(dir, folder, marker)) ? folder : undefined;
}

function offer(path: string, choices: readonly Choice[]): string {
  return `Name one of these:${choices.map(({ id, name }) => `\n  ${path}#${id}${name ? `  (${name})` : ''}`).join('')}`;
}
