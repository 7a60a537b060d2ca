import { shellQuote } from '../../system/process.js';
import type { Run } from '../../workflow/run.js';
import { type Content, html } from '../html.js';
import { type Site, shows } from '../site.js';

/** A shell command with its lead-in. `hide: ['commands']` removes both, so the text before them must stand alone. */
export function command(site: Site, lead: string, line: string): Content {
  return shows(site, 'commands') && html`\n${lead}<pre class="command">${line}</pre>`;
}

export function resume(site: Site, { id, metadata }: Run, lead: string, flags = ''): Content {
  const isKnownToCli = Boolean(metadata.delivery ?? metadata.definition);
  return [
    command(site, lead, `countersign resume ${shellQuote(id)}${flags}`),
    shows(site, 'commands') &&
      !isKnownToCli &&
      html`<small>That needs the workflow in countersign.config.js. From your own program, call its <code>resume</code>.</small>`,
  ];
}

/** Strips the trailing shell command from a delivery's message when commands are hidden. */
export function fitted(site: Site, text: string): string {
  return shows(site, 'commands') ? text : text.replace(/ To [^.:]*: countersign .*$/, '');
}
