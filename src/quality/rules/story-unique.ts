import type { Story } from '../../document/document.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

const IDLE_WORDS = /\b(?:a|an|the|my|to|be able|have the ability)\b/g;

/** Two stories have the same role and goal. */
export const storyUnique = defineRule({
  id: 'story-unique',
  examines: 'stories',
  deduction: 2,
  *check({ stories }) {
    const seen = new Map<string, Story>();
    for (const story of stories) {
      if (!story.goal) continue;
      const words = `${story.role} ${story.goal}`
        .toLowerCase()
        .replace(IDLE_WORDS, '')
        .match(/[\p{L}\p{N}]+/gu);
      const key = words?.join(' ') ?? '';
      const first = seen.get(key);
      if (!first) seen.set(key, story);
      else {
        const message = `${storyName(story)} has the same role and goal as the story on line ${first.line}.`;
        yield { message, fix: 'Merge the two, or say how they differ.', ...at(story) };
      }
    }
  },
});

export const examples: Examples = {
  bad: ['As a clerk, I want to print a list.\nAs a clerk, I want to be able to print the list.'],
  good: ['As a clerk, I want to print a list.\nAs a clerk, I want to print a map.'],
};
