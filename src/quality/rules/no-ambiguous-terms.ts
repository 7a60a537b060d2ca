import { anyOf } from '../../document/lexicon.js';
import { texts } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';
import { at, withoutQuotations } from '../wording.js';

/** The prose has one of the listed words. */
export const noAmbiguousTerms = defineRule({
  id: 'no-ambiguous-terms',
  deduction: 10,
  option: { ...texts, read: (given) => texts.read(given ?? ['might', 'could', 'maybe', 'probably']) },
  *check({ prose }, _context, terms) {
    const pattern = new RegExp(anyOf(terms), 'giu');
    // The deduction is taken once, and each place is still shown.
    let deduction: number | undefined;
    for (const line of prose) {
      const found = new Set(withoutQuotations(line.text).toLowerCase().match(pattern));
      if (found.size === 0) continue;
      const quoted = [...found].map((term) => `"${term}"`).join(', ');
      yield {
        message: `Ambiguous: ${quoted}.`,
        fix: `Replace ${quoted} with what will or will not happen.`,
        deduction,
        ...at(line),
      };
      deduction = 0;
    }
  },
});

export const examples: Examples = {
  bad: ['It might save.\n\nIt could, maybe, log.'],
  good: ['A mighty `could` says "maybe".'],
};
