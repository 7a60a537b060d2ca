import { normalise } from '../../document/lexicon.js';
import { texts } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';

/** One of the fields is not in the document's metadata. */
export const includesMetadata = defineRule({
  id: 'includes-metadata',
  deduction: 10,
  option: texts,
  check: ({ metadata }, _context, fields) =>
    fields
      .filter((field) => !Object.hasOwn(metadata, normalise(field)))
      .map((field) => ({ message: `Missing metadata: ${field}`, fix: `Add a line "${field}: …" under the title.` })),
});

export const examples: Examples = {
  option: ['version'],
  bad: ['# A\n## Notes\nVersion: 2'],
  good: ['# A\n**Version:** 2'],
};
