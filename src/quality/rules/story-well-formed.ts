import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

/** A benefit is optional, and a story told without the sentence at all, as spec-kit's are, is not judged. */
export const storyWellFormed = defineRule({
  id: 'story-well-formed',
  examines: 'stories',
  deduction: 2,
  englishOnly: true,
  *check({ stories }) {
    for (const story of stories) {
      const missing = [!story.role && 'role ("As a …")', !story.goal && 'goal ("I want …")'].filter(Boolean);
      if (!story.sentence || missing.length === 0) continue;
      const fix = 'Write it as "As a <role>, I want <goal>, so that <benefit>".';
      yield { message: `${storyName(story)} has no ${missing.join(' and no ')}.`, fix, ...at(story) };
    }
  },
});

export const examples: Examples = {
  bad: [
    '## Story 1: A\nAs the team, we confirm it, so we can go on.',
    'As a clerk, I want x.\nAs a clerk, I want y.\nI want to print.',
  ],
  good: ['As a clerk, I want x.', '## Story 1: A\nProse.'],
};
