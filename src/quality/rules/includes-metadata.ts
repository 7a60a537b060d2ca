import { normalise } from '../../document/lexicon.js';
import { texts } from '../option-types.js';
import { defineRule } from '../rule.js';

export const includesMetadata = defineRule({
  id: 'includes-metadata',
  deduction: 10,
  option: texts,
  check: ({ metadata }, _context, fields) =>
    fields
      .filter((field) => !Object.hasOwn(metadata, normalise(field)))
      .map((field) => ({ message: `Missing metadata: ${field}`, fix: `Add a line "${field}: …" under the title.` })),
});
