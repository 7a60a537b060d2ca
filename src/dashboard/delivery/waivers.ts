import { describeWaiverAnswer, type Review, type WaiverAnswer } from '../../delivery/record/review.js';
import { UPDATE } from '../../delivery/update.js';
import { commit, put, read, synced } from '../../store/records.js';
import type { Run } from '../../workflow/run.js';
import { type Content, html } from '../html.js';
import { notice } from '../parts.js';
import { NO_DEFAULT, nameField } from '../request/form.js';
import { isDelivery } from '../run/headline.js';
import { runLink, type Site } from '../site.js';
import { keyFor, readReview } from './review.js';

/** The landed items' waivers. Those of a merge of the base are left out, since they cover only the base's changes. */
function waiversIn({ landed }: Review) {
  const all = landed.flatMap((item) => (item.id === UPDATE ? [] : item.waivers));
  return [...new Map(all.map((waiver) => [waiver.id, waiver])).values()];
}

/** Each waiver that an agent gave, with a person's answer or the form for one. */
export function waiverRows(site: Site, run: Run, review: Review): Promise<Content[]> {
  const rows = waiversIn(review).map(async ({ id, message, by, reason }) => {
    const answer = (await read<WaiverAnswer>(site.store, keyFor(run, 'waiver', id)))?.value;
    const form = html`<form class="inline" method="post" action="${runLink(site, run.id)}" autocomplete="off">${NO_DEFAULT}
      <input type="hidden" name="waiver" value="${id}">${!site.reviewer && nameField()}
      <label>Your reason<input name="reason" required></label>
      <div class="buttons"><button name="answer" value="agree" class="busy">Agree</button><button name="answer" value="object" class="bad">Object</button></div></form>`;
    return html`<li id="waiver-${id}"><p class="said"><strong>Waived by ${by}:</strong> ${reason}</p><pre>${message}</pre>
      ${answer ? notice(answer.isConfirmed ? 'good' : 'bad', describeWaiverAnswer(answer)) : form}
      <p class="meta"><span>An answer goes into the pull request's text when that is next written. Its check still needs <code>/waive ${id} REASON</code> in a review.</span></p></li>`;
  });
  return Promise.all(rows);
}

/** Records the first answer to a waiver. Resolves to why it was refused, if it was. */
export async function answerWaiver(site: Site, run: Run, form: URLSearchParams) {
  const field = (name: string) => form.get(name)?.trim() ?? '';
  const review = isDelivery(run) ? await readReview(site, run) : undefined;
  const waiver = review && waiversIn(review).find(({ id }) => id === field('waiver'));
  if (!waiver) return { status: 404, message: 'The branch has no such waiver.' };
  const answer: WaiverAnswer = {
    isConfirmed: field('answer') === 'agree',
    by: site.reviewer ?? field('reviewer'),
    reason: field('reason'),
  };
  if (!['agree', 'object'].includes(field('answer'))) return { status: 400, message: 'Choose one of the buttons.' };
  if (!answer.by || !answer.reason)
    return { status: 400, message: answer.by ? 'Give your reason.' : 'Enter your name.' };
  const key = keyFor(run, 'waiver', waiver.id);
  if (await commit(site.store, [synced(put(key, answer, 0))])) return undefined;
  const isRepeat = (await site.store.get(key))?.value === JSON.stringify(answer);
  return isRepeat
    ? undefined
    : { status: 409, message: `That waiver had already been answered. You wrote: ${answer.reason}` };
}
