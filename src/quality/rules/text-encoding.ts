import { defineRule, type Examples } from '../rule.js';

/** The text has a character that could not be decoded. */
export const textEncoding = defineRule({
  id: 'text-encoding',
  deduction: 0,
  *check({ text }) {
    const index = text.indexOf('\uFFFD');
    if (index < 0) return;
    yield {
      message: 'The file is not valid UTF-8, so some characters were lost and may hide a heading or a label.',
      fix: 'Save the file as UTF-8.',
      line: text.slice(0, index).split('\n').length,
    };
  },
});

export const examples: Examples = {
  bad: ['Caf\uFFFD'],
  good: ['Café'],
};
