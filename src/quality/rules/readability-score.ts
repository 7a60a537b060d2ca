import { announced } from '../../core/announce.js';
import { defineRule, type Examples } from '../rule.js';

const MINIMUM = /^\s*(?:min(?:imum)?|>=)?\s*(-?\d+(?:\.\d+)?)\s*$/i;

/** Flesch reading ease. A list item counts as a sentence, with or without a full stop. */
export const readabilityScore = defineRule({
  id: 'readability-score',
  deduction: 20,
  englishOnly: true,
  option: {
    expected: 'a number, or "min 60"',
    read(given) {
      const number = MINIMUM.exec(String(given))?.[1];
      return number === undefined ? undefined : Number(number);
    },
  },
  async check({ prose }, _context, least) {
    const { syllable } = await announced(import('syllable'));
    const text = prose.map(({ text, opensBlock }) => (opensBlock ? `\n${text}` : ` ${text}`)).join('');
    const sentences = text.split(/\n|[.!?](?=\s)/).filter((sentence) => /\p{L}/u.test(sentence)).length;
    const words = text.toLowerCase().match(/\p{L}[\p{L}'’]{0,40}/gu) ?? [];
    if (words.length === 0) return [];
    const counts = new Map([...new Set(words)].map((word) => [word, Math.max(1, syllable(word))]));
    const syllables = words.reduce((sum, word) => sum + (counts.get(word) ?? 1), 0);
    const score = Math.round(206.835 - 1.015 * (words.length / sentences) - 84.6 * (syllables / words.length));
    const message = `The readability score is ${score}; the minimum is ${least}.`;
    return score < least ? [{ message, fix: 'Use shorter sentences and simpler words.' }] : [];
  },
});

export const examples: Examples = {
  option: 'min 60',
  bad: ['Organisational interoperability necessitates comprehensive standardisation.'],
  good: ['- The cat sat\n- It was warm'],
};
