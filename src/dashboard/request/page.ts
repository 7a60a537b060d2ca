import { pastDeadline } from '../../approval/deadline.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { describeTerms } from '../../approval/terms.js';
import { describeDecision, textOf } from '../../core/decision.js';
import { CountersignError } from '../../core/errors.js';
import { excerpt, plural } from '../../core/text.js';
import { compare } from '../changes.js';
import { checkRow, headlineOf, splitChecks } from '../evidence.js';
import { type Content, html } from '../html.js';
import { ago, badge, card, heading, live, toneOf } from '../parts.js';
import { linkTo, type Page, runLink, type Site, taskLink } from '../site.js';
import { readDraft, type Typed, tabKey } from './drafts.js';
import { decisionForm, editor, isEdit } from './form.js';
import { answersIn, showEdit, showHistory } from './history.js';
import { showSubject } from './subject.js';

const TITLE_LENGTH = 120;

/** A submitted form that recorded no decision. Without a `refusal`, the reason is that its edit needs a preview. */
export interface Unsent {
  status: number;
  refusal?: string | undefined;
  typed: Typed;
}

/** A request with any expired deadline applied, even if no worker has processed that deadline yet. */
export async function currentRequest({ approvals }: Site, id: string): Promise<ApprovalRequest | undefined> {
  const request = await approvals.get(id);
  return request?.status === 'pending' ? pastDeadline(request, Date.now()) : request;
}

export async function findRequest(site: Site, id: string): Promise<ApprovalRequest> {
  const request = await currentRequest(site, id);
  if (!request) throw new CountersignError('not-found', 'There is no such request.');
  return request;
}

/** Answers "should I accept this?": what the gates said, what has changed, and then the thing itself. */
export async function requestPage(site: Site, id: string, unsent?: Unsent): Promise<Page> {
  const request = await findRequest(site, id);
  const title = excerpt(request.summary, TITLE_LENGTH);
  const isOpen = request.status === 'pending';
  const top = live(standing(site, request, title), isOpen ? 'open' : 'done');
  // live.js polls only for the live region, and a diff is too expensive to compute on every poll.
  if (site.query.has('live')) return { title, section: 'approvals', body: top };

  const typed = unsent?.typed ?? (await readDraft(site, id)) ?? {};
  const isPreview = isOpen && unsent !== undefined && !unsent.refusal;
  const [subject, history, edit, preview] = await Promise.all([
    showSubject(site, request),
    showHistory(site, request),
    showEdit(site, request),
    isPreview && compare(site, request.subject, typed.content, 'P'),
  ]);
  const { latest, earlier } = splitChecks(request.checks);
  const body = html`<div class="split"><div>${top}${unsent?.refusal && html`<p class="notice bad" role="alert">${unsent.refusal}</p>`}
    ${preview && card('Your edit', [html`<p class="notice wait" role="alert">Nothing has been sent yet, and no gate has checked this. While the request is open, approve again to send it.</p>`, preview])}${edit}${history}
    ${latest.length > 0 && card('What the gates found', html`<ul class="rows">${latest.map(({ gate, verdict }) => checkRow(gate, verdict, subject.anchorOf))}</ul>`)}
    ${subject.content}${isOpen && editor(request, typed)}
    ${earlier.length > 0 && html`<details class="card"><summary>${plural(earlier.length, 'earlier check')}</summary><ul class="rows">${earlier.map(({ draft, gate, verdict }) => checkRow(`Draft ${draft}: ${gate}`, verdict))}</ul></details>`}
    ${isOpen && html`<a class="to-decision" href="#decision">Decide</a>`}
    </div><aside id="decision">${isOpen ? card('Your decision', decisionForm(site, request, typed, isPreview)) : leftOver(site, request, typed)}</aside></div>`;
  return { title, section: 'approvals', body };
}

function standing(site: Site, request: ApprovalRequest, title: string): Content {
  const { summary, kind, status, author, requestedAt, runId, taskId, workflow, decision, checks } = request;
  const source = runId
    ? linkTo(site, 'runs', runLink(site, runId), `Run of ${workflow}`)
    : linkTo(site, 'tasks', taskLink(site, taskId), `Task ${taskId}`);
  const gates = headlineOf(splitChecks(checks).latest);
  const terms = status === 'pending' && describeTerms(request);
  const said = answersIn(request).map((answer) => `${describeDecision(answer)}\n`);
  return [
    heading(title, [
      badge(decision?.decision ?? (status === 'pending' ? kind : status)),
      source,
      author && html`<span>by ${author}</span>`,
      ago(requestedAt),
    ]),
    title !== summary && html`<p class="notice plain">${summary}</p>`,
    decision &&
      html`<p class="notice ${toneOf(decision.decision)}" role="status" data-closed>${said}${ago(decision.decidedAt)}</p>`,
    decision?.content !== undefined &&
      html`<p class="notice wait">An edit settles nothing by itself. It goes through the gates, and to anyone else who must approve in a new request.</p>`,
    status === 'withdrawn' &&
      html`<p class="notice plain" role="status" data-closed>It was withdrawn: its work ended, or its content changed.</p>`,
    terms && html`<p class="notice busy" role="status">${terms}\n${said}</p>`,
    html`<p class="notice ${gates.tone}">${gates.text}</p>`,
  ];
}

/** Shows the unsent text of a request that has been closed. draft.js fills in what only this tab has saved. */
function leftOver(site: Site, { id, subject }: ApprovalRequest, { notes, conditions, content }: Typed): Content {
  const texts = Object.entries({ notes, conditions, content: isEdit(content, textOf(subject)) ? content : '' });
  return html`<section class="card" data-left-over="${tabKey(site, id)}" ${!texts.some(([, text]) => text?.trim()) && 'hidden'}>
    <h2>What you had typed</h2><p class="meta">It is no part of the decision.</p>${texts.map(([name, text]) => html`<pre data-field="${name}">${text}</pre>`)}</section>`;
}
