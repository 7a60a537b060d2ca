import { listed, plural } from '../../core/text.js';
import { addUsage, NO_USAGE, type UsageTotals } from '../../core/usage.js';
import { labelOf } from '../../delivery/result.js';
import type { Proof } from '../../delivery/traceability.js';
import type { RunActivity } from '../../workflow/events.js';
import { isWithin } from '../../workflow/history.js';
import { type Content, html } from '../html.js';
import { badge, card, facts, spent } from '../parts.js';
import type { Site } from '../site.js';
import type { Item } from './items.js';

/** A proof's tests, without the `lost` ones that the branch no longer has. */
export const testsOf = ({ tests }: Proof, lost: readonly string[]) => tests.filter((id) => !lost.includes(id));
export const provedAmong = (proofs: readonly Proof[], lost: readonly string[]) =>
  proofs.filter((proof) => testsOf(proof, lost).length > 0);

export const usageOfAll = (items: readonly Item[]): UsageTotals =>
  items.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);

export const anchorOfItem = (commit: string) => `item-${commit.slice(0, 10)}`;

/** Each story or item: whether it landed, what was caught on the way, what proves it, and what it cost. */
export function workCard(
  site: Site,
  items: readonly Item[],
  activities: readonly RunActivity[],
  lost: readonly string[],
): Content {
  const rows = items.map((item) => itemRow(site, item, activities, lost));
  return items.length > 0 && card('The work', html`<ul class="rows">${rows}</ul>`);
}

function list(title: string, rows: readonly Content[] = [], isOpen = false): Content {
  return (
    rows.length > 0 &&
    html`<details ${isOpen && 'open'}><summary>${title}</summary><ul class="findings">${rows.map((row) => html`<li>${row}</li>`)}</ul></details>`
  );
}

function itemRow(site: Site, item: Item, activities: readonly RunActivity[], lost: readonly string[]): Content {
  const { status, reason, commit, shelved, phase, path, usage, testsAdded, proofs, caught, unverified, checks } = item;
  const proved = provedAmong(proofs, lost).length;
  const doing = path && activities.findLast((each) => isWithin(each.path, path));
  const concerns = [
    ...(item.reviewerConcerns ?? []).map((text) => html`<small>reviewer</small> ${text}`),
    ...item.concerns.map((text) => html`<small>author</small> ${text}`),
  ];
  const proofRow = (proof: Proof) => {
    const tests = listed(testsOf(proof, lost), 5);
    const none = proof.tests.length > 0 ? 'Its tests are not in the last commit' : 'No test';
    return html`${proof.criterion}<br><small>${tests && proof.hidden && 'Hidden: '}${tests || none}</small>`;
  };
  return html`<li${commit && html` id="${anchorOfItem(commit)}"`}><div class="row"><strong>${labelOf(item)}</strong>${badge(status)}</div>
    ${facts([
      phase && (phase !== 'land' || status === 'interrupted') && `at ${phase}`,
      commit && html`<code>${commit.slice(0, 10)}</code>`,
      commit && checks.length > 0 && plural(testsAdded, 'new test'),
      spent(site, usage),
    ])}
    ${doing && html`<p class="doing">${doing.text}</p>`}
    ${reason && html`<p class="said">${reason}</p>`}${shelved && html`<p class="meta"><span>Its edits are in <code>${shelved}</code></span></p>`}
    ${list(
      `Caught: ${plural(caught.length, 'fault')}`,
      caught.map(({ gate, message }) => html`<small>${gate}</small> ${message}`),
      caught.length <= 3,
    )}
    ${list(`Proved: ${proved} of ${plural(proofs.length, 'criterion', 'criteria')}`, proofs.map(proofRow), proved < proofs.length)}
    ${list(
      `Waived: ${item.waivers.length}`,
      item.waivers.map(({ message, by, reason }) => `${message} Waived by ${by}: ${reason}`),
    )}
    ${list(`Concerns: ${concerns.length}`, concerns)}
    ${list(
      `Decided by its author: ${item.decisions.length}`,
      item.decisions.map(({ what, why }) => `${what} Why: ${why}`),
    )}
    ${list(`Not verified: ${unverified.length}`, unverified)}${list('Checks, as it landed', checks)}</li>`;
}
