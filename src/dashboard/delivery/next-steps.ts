import { againCommand } from '../../delivery/again.js';
import { branchOfRun, shelvesOf } from '../../delivery/branch-names.js';
import type { PlanResult } from '../../delivery/result.js';
import { listRefs } from '../../git/refs.js';
import { shellQuote } from '../../system/process.js';
import type { Run } from '../../workflow/run.js';
import { type Content, html } from '../html.js';
import { notice } from '../parts.js';
import { command } from '../run/advice.js';
import type { Site } from '../site.js';
import { progressOf } from './progress.js';

export function afterDelivery(site: Site, run: Run, outcome: string): Content {
  const { branch, pullRequest } = run.output as Partial<PlanResult>;
  return [
    outcome === 'failed' &&
      notice('bad', ['Not all of the work was accepted. The reasons are below.', again(site, run)]),
    outcome === 'inconclusive' && notice('wait', 'It ran to its end, and could not show that the work is right.'),
    branch &&
      pullRequest &&
      notice('good', [`What landed is on the branch ${branch}.`, publish(site, run, branch, pullRequest)]),
  ];
}

export async function afterCancel(site: Site, run: Run): Promise<Content> {
  const branch = branchOfRun(run);
  const { dir } = await progressOf(site, run);
  if (!dir) return notice('plain', [`It was cancelled before it began any item on ${branch}.`, again(site, run)]);
  const prefix = shelvesOf(branch, run.id);
  const saved = await listRefs(dir, prefix).then(
    (refs) => refs.map((ref) => html`\nUnfinished work is saved in <code>${ref}</code>.`),
    () => html`\nAny unfinished work is saved under <code>${prefix}</code>.`,
  );
  return notice('plain', [
    `It was cancelled. Whatever had landed is on the branch ${branch}.`,
    saved,
    again(site, run),
  ]);
}

/** How to retry. A run that a program started shows its input, since flags cannot express its clients and options. */
function again(site: Site, { workflow, metadata, input }: Run): Content {
  if (metadata.command) return command(site, 'To try the rest again:', againCommand(workflow, metadata.command));
  const rest = workflow === 'epic' || workflow === 'chain' ? { ...(input as object), skipDone: true } : input;
  return command(site, 'To try the rest again, start it from your program with this input:', JSON.stringify(rest));
}

function publish(
  site: Site,
  { metadata }: Run,
  branch: string,
  { title, file, isDraft }: NonNullable<PlanResult['pullRequest']>,
): Content {
  const name = shellQuote(branch);
  return command(
    site,
    'To push it and open its pull request:',
    metadata.command
      ? `countersign deliver --pr --branch ${name}`
      : `git push origin ${name}\ngh pr create${isDraft ? ' --draft' : ''} --head ${name} --title ${shellQuote(title)} --body-file ${shellQuote(file)}`,
  );
}
