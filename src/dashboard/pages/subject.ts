import { structuredPatch } from 'diff';
import type { ApprovalRequest } from '../../approval/request.js';
import { isSnapshot } from '../../checkout/snapshot.js';
import { diffOf } from '../../checkout/trees.js';
import { messageOf } from '../../core/errors.js';
import type { Artifact } from '../../core/gate.js';
import { clip } from '../../core/text.js';
import { describeWork } from '../../tasks/describe.js';
import { type Content, html } from '../html.js';
import { markdown } from '../markdown.js';
import { card } from '../parts.js';
import type { Site } from '../site.js';

const DIFF_LENGTH = 500_000;
const isArtifact = (subject: unknown): subject is Artifact =>
  typeof (subject as Artifact | undefined)?.content === 'string';

/** What a decision is about, and how it differs from its last version. */
export async function subjectCards(site: Site, request: ApprovalRequest): Promise<Content> {
  const { subject } = request;
  if (subject === undefined) return undefined;
  if (isSnapshot(subject)) {
    // A workflow may have put anything here, and git must be given only ids.
    const isReadable = [subject.base, subject.tree].every((id) => /^[\da-f]{40,64}$/.test(id));
    const diff = isReadable
      ? await diffOf(subject).catch((error) => `The change cannot be read on this machine. ${messageOf(error)}`)
      : JSON.stringify(subject);
    return card('The change', diffView(clip(diff, DIFF_LENGTH).split('\n')));
  }
  if (!isArtifact(subject))
    return card(
      'The subject',
      typeof subject === 'string' ? markdown(subject) : html`<pre>${JSON.stringify(subject, null, 2)}</pre>`,
    );

  const { name, content, version } = subject;
  const isMarkdown =
    request.taskId !== undefined || !('value' in subject || /\.(?!md$|markdown$)[a-z]{1,5}$/i.test(name));
  const previous = await previousVersion(site, request, subject);
  return [
    previous !== undefined &&
      html`<details class="card" open><summary>Changes since the last version</summary>${changes(previous, content)}</details>`,
    card(`${name}${version ? `, draft ${version}` : ''}`, isMarkdown ? markdown(content) : html`<pre>${content}</pre>`),
  ];
}

async function previousVersion(
  { runs, board }: Site,
  { runId, taskId, requestedAt }: ApprovalRequest,
  { name, content }: Artifact,
) {
  const earlier = taskId && (await board.get(taskId))?.context.previous_attempt;
  const task = Number.isSafeInteger(earlier) && Number(earlier) > 0 ? await board.get(Number(earlier)) : undefined;
  if (!runId) return task?.plan && describeWork(task).content;
  const drafts = (await runs.events(runId)).flatMap((event) => {
    const draft =
      event.type === 'checkpoint-completed' &&
      event.at <= requestedAt &&
      (event.result as { subject?: unknown } | undefined)?.subject;
    return isArtifact(draft) && draft.name === name ? draft.content : [];
  });
  const own = drafts.lastIndexOf(content);
  return drafts.slice(0, Math.max(0, own)).findLast((draft) => draft !== content);
}

function changes(before: string, after: string): Content {
  const patch = structuredPatch('', '', `${before}\n`, `${after}\n`, '', '', { context: 2, timeout: 1000 });
  if (!patch) return html`<p>Too much has changed to show line by line.</p>`;
  return patch.hunks.length > 0 ? patch.hunks.map(({ lines }) => diffView(lines)) : html`<p>Nothing has changed.</p>`;
}

function diffView(lines: readonly string[]): Content {
  const line = (text: string) =>
    text[0] === '+'
      ? html`<ins>${text}</ins>`
      : text[0] === '-'
        ? html`<del>${text}</del>`
        : html`<span>${text || ' '}</span>`;
  return html`<pre class="diff">${lines.map(line)}</pre>`;
}
