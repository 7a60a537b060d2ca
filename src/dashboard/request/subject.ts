import type { ApprovalRequest } from '../../approval/request.js';
import { isArtifact } from '../../core/decision.js';
import { asText, isCode, showDiff, unanchored } from '../changes.js';
import { diffView } from '../diff.js';
import { type Content, html } from '../html.js';
import { markdown, plainText, type Shown } from '../markdown.js';
import { card } from '../parts.js';
import type { Site } from '../site.js';

/** The fields of a subject that the page presents specially, and so omits from the list of other fields. */
const FIELDS_SHOWN_ELSEWHERE = { artifact: 'name content version author editedBy', code: 'dir base tree leftOut' };

/** What a decision is about. Every field of it is on the page. */
export async function showSubject(site: Site, { subject, taskId }: ApprovalRequest): Promise<Shown> {
  if (subject === undefined) return unanchored(undefined);
  if (isCode(subject))
    return inCard('The change', await showDiff(site, subject, 'F'), otherFields(subject, FIELDS_SHOWN_ELSEWHERE.code));
  if (!isArtifact(subject))
    return inCard('The subject', typeof subject === 'string' ? markdown(subject) : plainText(asText(subject)));

  const { name = 'The text', content, version, editedBy, value } = subject as typeof subject & { value?: unknown };
  const isMarkdown = taskId !== undefined || !(value !== undefined || /\.(?!md$|markdown$)[a-z]{1,5}$/i.test(name));
  const isDiff = content.startsWith('diff --git ');
  const title = `${name}${version ? `, draft ${version}` : ''}${editedBy ? `, edited by ${editedBy}` : ''}`;
  const told = `${FIELDS_SHOWN_ELSEWHERE.artifact}${asText(value) === content ? ' value' : ''}`;
  const shown = isDiff ? diffView(content, 'F') : isMarkdown ? markdown(content) : plainText(content);
  const anchorOf: Shown['anchorOf'] = (place) =>
    isDiff || !place.file || place.file === name ? shown.anchorOf(place) : undefined;
  return inCard(title, { ...shown, anchorOf }, otherFields(subject, told));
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
