import { createPatch } from 'diff';
import type { ApprovalRequest } from '../../approval/request.js';
import { isArtifact, textOf } from '../../core/decision.js';
import { messageOf } from '../../core/errors.js';
import { isSnapshot, type Snapshot } from '../../git/snapshot.js';
import { diffOf } from '../../git/trees.js';
import { describeWork } from '../../tasks/describe.js';
import { diffView } from '../diff.js';
import { type Content, html } from '../html.js';
import { markdown, plainText, type Shown } from '../markdown.js';
import { card } from '../parts.js';
import type { Site } from '../site.js';

const DIFF_LENGTH = 2_000_000;
/** The page says these in its own words. */
const TOLD = { artifact: 'name content version author editedBy', code: 'dir base tree leftOut' };

const nothing = (content: Content): Shown => ({ content, anchorOf: () => undefined });
const asText = (subject: unknown) => textOf(subject) ?? JSON.stringify(subject, null, 2);

/** What a decision is about. Every field of it is on the page. */
export async function showSubject({ subject, taskId }: ApprovalRequest): Promise<Shown> {
  if (subject === undefined) return nothing(undefined);
  if (isCode(subject)) return inCard('The change', await showDiff(subject, 'F'), otherFields(subject, TOLD.code));
  if (!isArtifact(subject))
    return inCard('The subject', typeof subject === 'string' ? markdown(subject) : plainText(asText(subject)));

  const { name = 'The text', content, version, editedBy, value } = subject as typeof subject & { value?: unknown };
  const isMarkdown = taskId !== undefined || !(value !== undefined || /\.(?!md$|markdown$)[a-z]{1,5}$/i.test(name));
  const isDiff = content.startsWith('diff --git ');
  const title = `${name}${version ? `, draft ${version}` : ''}${editedBy ? `, edited by ${editedBy}` : ''}`;
  const told = `${TOLD.artifact}${asText(value) === content ? ' value' : ''}`;
  const shown = isDiff ? diffView(content, 'F') : isMarkdown ? markdown(content) : plainText(content);
  const anchorOf: Shown['anchorOf'] = (place) =>
    isDiff || !place.file || place.file === name ? shown.anchorOf(place) : undefined;
  return inCard(title, { ...shown, anchorOf }, otherFields(subject, told));
}

/** How it differs from what people were last asked about. Absent the first time. */
export async function showChanges(site: Site, request: ApprovalRequest): Promise<Content> {
  const { subject, before = await earlierPlan(site, request) } = request;
  if (before === undefined || subject === undefined) return undefined;
  const title = 'What has changed since it was last put to you';
  if (isCode(subject) && isCode(before))
    return card(title, (await showDiff({ ...subject, base: before.tree }, 'C')).content);
  const patch = createPatch('', `${asText(before)}\n`, `${asText(subject)}\n`, '', '', { context: 2, timeout: 1000 });
  return card(title, patch ? diffView(patch, 'C').content : html`<p>Too much has changed to show line by line.</p>`);
}

export async function showEdit({ subject, decision }: ApprovalRequest): Promise<Content> {
  const { content, reviewer } = decision ?? {};
  const patch =
    content && createPatch('', `${asText(subject)}\n`, `${content}\n`, '', '', { context: 2, timeout: 1000 });
  return content && card(`The edit by ${reviewer}`, patch ? diffView(patch, 'E').content : html`<pre>${content}</pre>`);
}

/** A workflow may have put anything in a subject, and git must be given only ids. */
function isCode(subject: unknown): subject is Snapshot {
  return (
    isSnapshot(subject) &&
    typeof subject.dir === 'string' &&
    [subject.base, subject.tree].every((id) => /^[\da-f]{40,64}$/.test(id))
  );
}

async function showDiff(change: Snapshot, prefix: string): Promise<Shown> {
  const elsewhere = html`Read it with <code>git diff ${change.base} ${change.tree}</code> in ${change.dir}.`;
  try {
    const diff = await diffOf(change);
    return diff.length > DIFF_LENGTH
      ? nothing(html`<p class="notice wait">The change is too large for a page. ${elsewhere}</p>`)
      : diffView(diff, prefix);
  } catch (error) {
    return nothing(
      html`<p class="notice bad">The change cannot be read on this machine: ${messageOf(error)} ${elsewhere}</p>`,
    );
  }
}

function inCard(title: string, { content, anchorOf }: Shown, more?: Content): Shown {
  return { content: card(title, [content, more]), anchorOf };
}

function otherFields(subject: object, told: string): Content {
  const rest = Object.entries(subject).filter(
    ([key, value]) => !told.split(' ').includes(key) && !(Array.isArray(value) && value.length === 0),
  );
  const rows = rest.map(
    ([key, value]) =>
      html`<dt>${key}</dt><dd>${typeof value === 'string' ? value : JSON.stringify(value, null, 2)}</dd>`,
  );
  return rows.length > 0 && html`<dl class="fields">${rows}</dl>`;
}

/** A task that replaces a rejected one names it. */
async function earlierPlan({ board }: Site, { taskId }: ApprovalRequest) {
  const earlier = taskId && (await board.get(taskId))?.context.previous_attempt;
  const task = Number.isSafeInteger(earlier) && Number(earlier) > 0 ? await board.get(Number(earlier)) : undefined;
  return task?.plan && describeWork(task);
}
