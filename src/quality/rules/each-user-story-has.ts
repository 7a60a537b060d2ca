import { normalise } from '../../document/lexicon.js';
import { texts } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

const PARTS = ['role', 'goal', 'benefit'] as const;

/** A story's sentence lacks one of the phrases. */
export const eachUserStoryHas = defineRule({
  id: 'each-user-story-has',
  examines: 'stories',
  option: texts,
  *check({ stories }, { lexicon }, phrases) {
    // "So that" asks for a benefit, and "so I can" gives one.
    const wanted = phrases.map((phrase) => ({
      phrase,
      part: PARTS.find((part) => lexicon.is(part, normalise(phrase))),
    }));
    for (const story of stories) {
      const missing = wanted
        .filter(({ phrase, part }) =>
          part ? !story[part] : !story.sentence?.toLowerCase().includes(phrase.toLowerCase()),
        )
        .map(({ phrase }) => `"${phrase}"`);
      if (missing.length === 0) continue;
      const fix = `Write it with ${phrases.map((phrase) => `"${phrase} …"`).join(', ')}.`;
      yield { message: `${storyName(story)} lacks ${missing.join(', ')}.`, fix, ...at(story) };
    }
  },
});

export const examples: Examples = {
  option: ['As a', 'I want', 'So that'],
  bad: ['As a clerk, I want x.', '## Story 1: A'],
  good: ['As an admin, I want x so I can y.'],
};
