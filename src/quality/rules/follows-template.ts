import { readText } from '../../core/files.js';
import { parseDocument } from '../../document/parse-document.js';
import { text } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';
import { hasSection } from './section-exists.js';

/** Headings with a slot in them, and those marked optional, are not required. */
const VARIABLE = /\{|\[|<|\boptional\b|\bif applicable\b|\binclude if\b/i;

/** One of the template's required second-level headings is missing. */
export const followsTemplate = defineRule({
  id: 'follows-template',
  deduction: 20,
  option: text,
  async check(document, { inputs, lexicon }, path) {
    const template = await parseDocument(inputs.find(({ name }) => name === path)?.content ?? (await readText(path)), {
      name: path,
    });
    const required = template.sections.filter(({ depth, title }) => depth === 2 && !VARIABLE.test(title));
    const missing = required
      .filter(({ title }) => !hasSection(document, title, lexicon))
      .map(({ title }) => `"${title}"`);
    if (missing.length === 0) return [];
    return [
      { message: `The template's sections ${missing.join(', ')} are missing.`, fix: `Add ${missing.join(', ')}.` },
    ];
  },
});

export const examples: Examples = {
  option: 'template.md',
  inputs: [{ name: 'template.md', content: '## Goals\n## Risks\n## Extras (optional)\n' }],
  bad: ['## Goals\nText'],
  good: ['## Risks\n## Goals'],
};
