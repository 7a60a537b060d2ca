import { readText } from '../../core/files.js';
import { parseDocument } from '../../document/parse-document.js';
import { text } from '../option-types.js';
import { defineRule } from '../rule.js';
import { hasSection } from './section-exists.js';

/** Headings with a slot in them, and those marked optional, are not required. */
const VARIABLE = /\{|\[|<|\boptional\b|\bif applicable\b|\binclude if\b/i;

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
