import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { bullets, paragraphs } from '../../agent/prompt.js';
import { readText } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import { clip } from '../../core/text.js';
import { compareIds } from '../../plan/bmad/ids.js';
import type { PlannedEpic } from '../../plan/bmad/source.js';
import { inline, section } from '../../report/escape.js';
import { signalOf } from '../../uat/signals.js';
import type { ChainLink } from './result.js';

/** The most characters that are read of one handoff. A briefing shows only its start, and names the file. */
const PROMPT_LENGTH = 12_000;

export const handoffPath = (records: string, from: string, to: string) =>
  posix.join(records, `handoffs/epic-${from}-to-${to}-handoff.md`);

/** Builds a handoff from the epic's results, with no model involved. */
export function formatHandoff({ epic, delivery, acceptance }: ChainLink, to: string): string {
  const stories = delivery?.items ?? [];
  const done = stories.filter(({ status }) => status === 'landed');
  const list = (items: readonly string[]) => bullets([...new Set(items)].map(inline)) || 'None.';
  const open = [
    ...stories.flatMap(({ id, status, reason }) =>
      status === 'landed' || reason?.endsWith('as done.') ? [] : `Story ${id}: ${status}. ${reason}`,
    ),
    ...(delivery?.issues ?? []),
    ...(acceptance?.verdict.scenarios ?? []).flatMap(({ id, title, status, reason }) =>
      status === 'passed' ? [] : `Scenario ${id} (${title}): ${status}. ${reason}`,
    ),
    ...done.flatMap(({ id, concerns }) => concerns.map((concern) => `A concern of story ${id}: ${concern}`)),
  ];
  return `${paragraphs(
    `# Handoff from epic ${epic} to epic ${to}`,
    `Stories delivered: ${done.length} of ${stories.length}. Acceptance tests: ${acceptance ? `${signalOf(acceptance.verdict)} (${acceptance.verdict.summary})` : 'not run'}.`,
    section(
      '## Decisions',
      list(done.flatMap(({ id, decisions }) => decisions.map(({ what, why }) => `Story ${id}: ${what} Why: ${why}`))),
    ),
    section('## Open issues', list(open)),
    section(
      '## Changed files',
      list(
        [...done, ...(acceptance?.fixes.filter(({ commit }) => commit) ?? [])]
          .flatMap(({ filesChanged }) => filesChanged)
          .sort(),
      ),
    ),
  )}\n`;
}

/** Reads an epic's handoffs from their files, so that they also reach an epic that is delivered later, on its own. */
export async function readHandoffs(dir: string, { records, id }: PlannedEpic): Promise<Artifact[]> {
  const folder = posix.join(records, 'handoffs');
  const names = (await readdir(join(dir, folder)).catch(() => [])).filter((name) =>
    name.endsWith(`-to-${id}-handoff.md`),
  );
  return Promise.all(
    names.sort(compareIds).map(async (name) => ({
      name: `${folder}/${name}`,
      content: clip(await readText(join(dir, folder, name)), PROMPT_LENGTH),
    })),
  );
}
