import { anyOf } from '../../document/lexicon.js';
import { defineRule, type Examples } from '../rule.js';
import { VAGUE_TERMS } from '../vague-terms.js';
import { at, normativeProse, withoutQuotations } from '../wording.js';

const FIXES = new Map(VAGUE_TERMS.flatMap(({ terms, fix }) => terms.map((term) => [term, fix] as const)));
const PATTERN = new RegExp(`(?<!-)${anyOf([...FIXES.keys()])}(?!-)`, 'giu');
/** The same words, where they are exact. */
const EXACT =
  /\b(?:how (?:many|long|often|much)|at most|most recent(?:ly)?|as (?:long|well) as|(?:less|more|greater|fewer|faster|better) than \d|(?:maximum|minimum)(?=[^.;]{0,40}\d)|(?<=\d \w{1,12} )(?:maximum|minimum|long|later))/gi;

/** A requirement or a criterion has a vague term, with nothing beside it that makes it exact. */
export const vagueWording = defineRule({
  id: 'vague-wording',
  deduction: 1,
  englishOnly: true,
  *check(document, { lexicon }) {
    for (const line of normativeProse(document)) {
      // A scenario's starting state demands nothing, and may be loose on purpose.
      if (lexicon.pattern('^<given>(?!.*(?:<outcome>|shall|must))').test(line.text)) continue;
      const found = [...new Set(withoutQuotations(line.text).replace(EXACT, '§').toLowerCase().match(PATTERN))];
      if (found.length === 0) continue;
      const fixes = new Set(found.map((term) => FIXES.get(term)));
      yield {
        message: `Vague: ${found.map((term) => `"${term}"`).join(', ')}.`,
        fix: [...fixes].join(' '),
        ...at(line),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    'Given a bill, then it loads quickly.',
    'It shall respond quickly.',
    'It logs errors, if possible.',
    'It imports CSV, etc.',
  ],
  good: [
    'Given some bills\nThen each is listed',
    'It shows "easy" and `fast` at http://localhost/some.',
    'It holds a maximum of 5.',
    '## Goals\nBe fast.\n## Requirements\n- It saves.',
  ],
};
