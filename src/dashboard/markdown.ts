import type { Nodes, Root } from 'mdast';
import rehypeSanitize from 'rehype-sanitize';
import rehypeStringify from 'rehype-stringify';
import remarkRehype from 'remark-rehype';
import { unified } from 'unified';
import { CountersignError } from '../core/errors.js';
import { clean } from '../document/markdown/clean.js';
import { checkSize } from '../document/markdown/limits.js';
import { parseMarkdown } from '../document/markdown/parse.js';
import { Html, html } from './html.js';

const processor = unified().use(remarkRehype).use(rehypeSanitize).use(rehypeStringify).freeze();

/** Renders an agent's markdown. A document past the reader's limits is shown as plain text. */
export function markdown(text: string): Html {
  try {
    checkSize(text, 'The text');
    const tree = defuse(parseMarkdown(clean(text), 'The text')) as Root;
    return html`<div class="prose">${new Html(processor.stringify(processor.runSync(tree)))}</div>`;
  } catch (error) {
    if (!(error instanceof CountersignError)) throw error;
    return html`<pre tabindex="0">${text}</pre>`;
  }
}

/** An image would be fetched, and what the sanitiser drops would be hidden from the person who signs. Both become text. */
function defuse(node: Nodes): Nodes {
  if (node.type === 'html') return { type: 'inlineCode', value: node.value };
  if (node.type === 'yaml') return { type: 'code', value: node.value };
  if (node.type === 'image') return { type: 'text', value: `[image: ${node.alt} ${node.url}]` };
  if (node.type === 'imageReference') return { type: 'text', value: `[image: ${node.alt}]` };
  // The page has its own first two levels.
  const depth = node.type === 'heading' && { depth: Math.min(node.depth + 2, 6) };
  return 'children' in node
    ? ({ ...node, ...depth, children: node.children.flatMap(keepLabelLines).map(defuse) } as Nodes)
    : node;
}

/** Markdown would run `Version: 1` and `Author: pm` on two lines together. */
function keepLabelLines(node: Nodes): Nodes[] {
  if (node.type !== 'text') return [node];
  const lines = node.value.split(/\n(?=\p{Lu}[\p{L} ]{0,24}: |$)/u);
  return lines.flatMap((value, index): Nodes[] => [
    ...(index > 0 ? [{ type: 'break' } as const] : []),
    { type: 'text', value },
  ]);
}
