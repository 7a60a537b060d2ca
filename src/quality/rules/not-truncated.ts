import type { Nodes } from 'mdast';
import type { Document } from '../../document/document.js';
import { isFiller } from '../../document/filler.js';
import type { Lexicon } from '../../document/lexicon.js';
import { recordSections, standsAlone } from '../headings.js';
import { defineRule, type Examples } from '../rule.js';

const DANGLING = /\s(?:the|an?|and|or|shall|must|whose|than)$/;
const FIX = 'Write the rest of the document.';

/** The last block is unfinished: an open fence, a sentence that lacks its next word, or a heading that lacks its text. */
export const notTruncated = defineRule({
  id: 'not-truncated',
  severity: 'error',
  deduction: 20,
  *check(document, { lexicon }) {
    const last = lastBlock(document.tree);
    const { line, column, offset } = last.position?.start ?? {};
    const source = document.text.slice(offset).trimEnd();
    const section = document.sections.at(-1);

    if (last.type === 'code' && isOpenFence(source)) {
      yield { message: 'The document ends inside a code fence.', fix: `Close the fence. ${FIX}`, line, column };
    } else if (last.type === 'paragraph' && document.isEnglish && DANGLING.test(source.slice(-20))) {
      yield { message: 'The document ends in the middle of a sentence.', fix: FIX, line: last.position?.end.line };
    } else if (last.type === 'heading' && section && section.line === line) {
      if (standsAlone(section, document, lexicon) || endsOnBlankRecord(document, lexicon)) return;
      yield { message: `The document ends on the bare heading "${section.title}".`, fix: FIX, line, column };
    }
  },
});

export const examples: Examples = {
  bad: [
    'Text\n\n```js\nconst',
    '- a\n  ````\n  ```',
    'It mails the',
    'Text\n## Risks\n',
    '# Shop\nText\n## End of Life',
    'Text\n## Story 2: Export',
    '## Notes\nReal notes.\n## File List',
    '## Dev Agent Record\n### Debug Log',
  ],
  good: [
    '```\na\n```\n',
    '    code',
    'Text\n## Status: Draft',
    '# Shop Design\nText\n## End of Shop Design',
    '### Completion Notes List\n### File List',
    '## Dev Agent Record\nBuilt.\n## QA Results',
  ],
};

function lastBlock(node: Nodes): Nodes {
  const isContainer = ['root', 'list', 'listItem', 'blockquote'].includes(node.type);
  const child = isContainer && 'children' in node ? node.children.at(-1) : undefined;
  return child ? lastBlock(child) : node;
}

function isOpenFence(source: string): boolean {
  const [opening = '', ...rest] = source.split('\n');
  const fence = /^(?:`{3,}|~{3,})/.exec(opening)?.[0];
  return fence !== undefined && !new RegExp(`^[>\\s]*${fence}${fence[0]}*$`).test(rest.at(-1) ?? '');
}

/** A story's records are filled in one at a time, so a whole record may be blank, or a run of its fields. */
function endsOnBlankRecord(document: Document, lexicon: Lexicon): boolean {
  const records = recordSections(document, lexicon);
  const [before, last] = document.sections.slice(-2);
  if (!before || !last || !records.has(before) || !records.has(last) || before.depth < last.depth) return false;
  return last.depth <= 2 || isFiller(before.text);
}
