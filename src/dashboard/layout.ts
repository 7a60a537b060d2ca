import { html } from './html.js';
import type { Page } from './site.js';

const SECTIONS = [
  ['approvals', 'Approvals', '/'],
  ['runs', 'Runs', '/runs'],
  ['tasks', 'Tasks', '/tasks'],
  ['insights', 'Insights', '/insights'],
] as const;

export function layout(base: string, { title, section, body }: Page, hidden: readonly string[]): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Countersign</title>
<link rel="icon" href="${base}/icon.svg">
<link rel="stylesheet" href="${base}/style.css">
<script src="${base}/live.js" type="module"></script>
<script src="${base}/draft.js" type="module"></script>
</head>
<body>
<a class="skip" href="#main">Skip to the content</a>
<header class="top">
<span class="brand"><img src="${base}/icon.svg" alt="" width="24" height="24">Countersign</span>
<nav aria-label="Sections">${SECTIONS.filter(([name]) => !hidden.includes(name)).map(([name, text, path]) => html`<a href="${base}${path}" aria-current="${String(name === section)}">${text}</a>`)}</nav>
</header>
<div class="banners"><p id="offline" class="notice bad" role="alert" hidden></p>
<p id="held" class="notice wait" aria-live="polite" hidden>An update would replace what you have selected or typed. <button class="busy">Show it</button></p></div>
<main id="main" tabindex="-1">${body}</main>
</body>
</html>`.markup;
}
