import type { Nodes, Parents } from 'mdast';
import { CountersignError } from '../core/errors.js';
import { checkSize } from '../document/markdown/limits.js';
import { parseMarkdown } from '../document/markdown/parse.js';
import { type Content, Html, html } from './html.js';

/** Rendered text, with a lookup from a source line to the id of the element that contains it. */
export interface Shown {
  content: Content;
  anchorOf(location: { file?: string; line?: number }): string | undefined;
}

const TAGS: Partial<Record<Nodes['type'], string>> = {
  emphasis: 'em',
  strong: 'strong',
  delete: 'del',
  blockquote: 'blockquote',
  tableCell: 'td',
};
const ENTITY = /&(?:#x?[\da-f]+|\w+);/gi;

/**
 * Renders an agent's markdown so that an approver sees every word: URLs, titles, comments and HTML all appear as text.
 * Markdown that cannot be rendered that way, or exceeds the parser's limits, is shown as plain text.
 */
export function markdown(given: string): Shown {
  const text = given.replace(/\r\n?/g, '\n').replace(/^\uFEFF/, '');
  try {
    checkSize(text, 'The text');
    const renderer = new Renderer(text);
    const content = html`<div class="prose">${renderer.render(parseMarkdown(text, 'The text'))}</div>`;
    if (hasEveryLetter(content, text))
      return { content, anchorOf: ({ line = 0 }) => anchorAt(renderer.starts.findLast((start) => start <= line)) };
  } catch (error) {
    if (!(error instanceof CountersignError)) throw error;
  }
  return plainText(text);
}

export function plainText(text: string): Shown {
  const lines = text.split(/\r\n?|\n/);
  const content = html`<pre class="numbered">${lines.map((line, index) => html`<span id="L${index + 1}" data-line="${index + 1}">${line}\n</span>`)}</pre>`;
  return { content, anchorOf: ({ line }) => anchorAt(line && line <= lines.length ? line : undefined) };
}

const anchorAt = (line: number | undefined) => (line === undefined ? undefined : `L${line}`);

/** Whether the text's letters and digits are all on the page, in their order. */
function hasEveryLetter({ markup }: Html, text: string): boolean {
  const shown = markup.replace(/<[^>]*>|&#\d+;/g, '');
  let at = 0;
  for (const [letter] of text.replace(ENTITY, '').matchAll(/[\p{L}\p{N}]/gu)) {
    at = shown.indexOf(letter, at) + 1;
    if (at === 0) return false;
  }
  return true;
}

class Renderer {
  /** The lines at which an element with an id begins, in order. */
  readonly starts: number[] = [];

  constructor(private readonly text: string) {}

  render(node: Nodes): Content {
    switch (node.type) {
      case 'root':
        return this.#inside(node);
      case 'text':
        // Keep the break between lines such as `Version: 1` and `Author: pm`, which markdown would join.
        return node.value
          .split(/\n(?=\p{Lu}[\p{L} ]{0,24}: |$)/u)
          .map((line, index) => [index > 0 && html`<br>`, line]);
      case 'break':
        return html`<br>`;
      case 'thematicBreak':
        return html`<hr>`;
      case 'paragraph':
        return html`<p${this.#id(node)}>${this.#inside(node)}</p>`;
      case 'heading': {
        // The page itself uses h1 and h2.
        const level = Math.min(node.depth + 2, 6);
        return html`<h${level}${this.#id(node)}>${this.#inside(node)}</h${level}>`;
      }
      case 'list':
        return html`<ul>${this.#inside(node)}</ul>`;
      case 'listItem': {
        // Keep the source's numbers: a browser would renumber the items, and the text may refer to them.
        const [, number, box] = /^\s*(?:(\d+[.)])|.)\s*(\[.\])?/.exec(this.#source(node).slice(0, 30)) ?? [];
        const marker = [number, typeof node.checked === 'boolean' && box].filter(Boolean).join(' ') || '•';
        return html`<li${this.#id(node)}><span class="marker">${marker} </span><div>${this.#inside(node)}</div></li>`;
      }
      case 'table':
        return html`<table>${this.#inside(node)}</table>`;
      case 'tableRow':
        return html`<tr${this.#id(node)}>${this.#inside(node)}</tr>`;
      case 'code':
        return html`<pre${this.#id(node)}>${Boolean(node.lang) && html`<small>${node.lang ?? ''} ${node.meta ?? ''}\n</small>`}${node.value}</pre>`;
      case 'inlineCode':
        return html`<code>${node.value}</code>`;
      case 'link': {
        const { url, title } = node;
        const address = /^(?:https?|mailto):/i.test(url) ? html`<a href="${url}" rel="noreferrer">${url}</a>` : url;
        if (!this.#source(node).startsWith('[')) return this.#inside(node);
        return html`${this.#inside(node)} <small>(${address}${title ? ` "${title}"` : ''})</small>`;
      }
      default: {
        const tag = TAGS[node.type];
        if (tag && 'children' in node) return html`<${tag}>${this.#inside(node)}</${tag}>`;
        const isBlock = ['yaml', 'definition', 'footnoteDefinition'].includes(node.type);
        return isBlock
          ? html`<pre${this.#id(node)}>${this.#source(node)}</pre>`
          : html`<code class="raw">${this.#source(node)}</code>`;
      }
    }
  }

  #inside({ children }: Parents): Content {
    return children.map((child) => this.render(child));
  }

  #source({ position }: Nodes): string {
    return this.text.slice(position?.start.offset ?? 0, position?.end.offset ?? 0);
  }

  #id({ position }: Nodes): Content {
    const line = position?.start.line ?? 0;
    if (line <= (this.starts.at(-1) ?? 0)) return undefined;
    this.starts.push(line);
    return new Html(` id="L${line}"`);
  }
}
