import { duration, plural } from '../core/text.js';
import type { UsageTotals } from '../core/usage.js';
import { type Content, type Html, html } from './html.js';
import type { Site } from './site.js';

const TONES: Readonly<Record<string, RegExp>> = {
  good: /^(?:completed|passed|landed|approved?|active|pinned)$/,
  bad: /^(?:failed|rejected|reject|error|blocked|stalled|refused)$/,
  wait: /^(?:suspended|sleeping|interrupted|overruled|escalated|awaiting_|inconclusive|warning|escalation|revise|approved?_with)/,
  busy: /^(?:running|landing|sign-off)$/,
};
const WORDS = new Map([
  ['awaiting_po_approval', 'awaiting product owner'],
  ['awaiting_architect_approval', 'awaiting architect'],
  ['suspended', 'waiting'],
  ['nothing-to-do', 'nothing to do'],
  ['queued', 'queued to land'],
  ['revise', 'sent back'],
  ['recheck', 'tried again'],
]);

export const words = (name: string) => WORDS.get(name) ?? name.replaceAll('_', ' ');

export function toneOf(status: string): string {
  return Object.keys(TONES).find((tone) => TONES[tone]?.test(status)) ?? 'plain';
}

export function badge(status: string): Html {
  return html`<span class="badge ${toneOf(status)}">${words(status)}</span>`;
}

export function ago(time: string): Html {
  const ms = Date.now() - Date.parse(time);
  return html`<time datetime="${time}" title="${time}">${ms < 60_000 ? 'just now' : `${duration(ms)} ago`}</time>`;
}

export function heading(title: string, lead?: Content): Html {
  return html`<header class="page"><h1>${title}</h1>${lead && html`<p class="meta">${lead}</p>`}</header>`;
}

export function card(title: string, body: Content): Html {
  return html`<section class="card"><h2>${title}</h2>${body}</section>`;
}

export function empty(title: string, hint: string): Html {
  return html`<div class="card empty"><strong>${title}</strong><p>${hint}</p></div>`;
}

export function figures(items: readonly (readonly [label: string, value: Content])[]): Html {
  return html`<dl class="figures">${items.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value ?? '–'}</dd></div>`)}</dl>`;
}

/** A region that live.js keeps up to date. Each poll sends `edition` back, so the server can skip expensive parts. */
export function live(body: Content, state: 'open' | 'done' = 'open', edition = '1'): Html {
  return html`<div data-live="${state}" data-edition="${edition}">${body}</div>`;
}

export function pager(links: readonly (false | undefined | '' | readonly [text: string, href: string])[]): Content {
  const shown = links.flatMap((link) => (link ? html`<a href="${link[1]}">${link[0]}</a>` : []));
  return shown.length > 0 && html`<nav class="pager" aria-label="Pages">${shown}</nav>`;
}

export function tabs(label: string, items: readonly { href: string; text: string; isCurrent: boolean }[]): Html {
  return html`<nav class="tabs" aria-label="${label}">${items.map(({ href, text, isCurrent }) => html`<a href="${href}" aria-current="${String(isCurrent)}">${text}</a>`)}</nav>`;
}

export const percent = (share: number | undefined) => (share === undefined ? undefined : `${Math.round(share * 100)}%`);

export const notice = (tone: string, body: Content) => html`<div class="notice ${tone}">${body}</div>`;

/** A line of facts side by side, without the empty ones. */
export const facts = (all: readonly Content[]) =>
  html`<p class="meta">${all.map((fact) => (fact ? html`<span>${fact}</span>` : ''))}</p>`;

export const shortId = (id: string) => id.replace(/^([\da-f]{8})-[\da-f-]{27}$/, '$1');

export function spent({ money }: Site, { calls, cost }: UsageTotals): string | undefined {
  return calls > 0 ? [plural(calls, 'call'), money(cost)].filter(Boolean).join(', ') : undefined;
}
