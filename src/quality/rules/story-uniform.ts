import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

/** Compares the words that open the goal. "As an" for "As a", or a missing benefit, is no change of template. */
export const storyUniform = defineRule({
  id: 'story-uniform',
  examines: 'stories',
  deduction: 1,
  *check({ stories }, { lexicon }) {
    const told = stories.flatMap((story) => {
      const opening = story.goal && lexicon.pattern('<goal>').exec(story.sentence ?? '')?.[0];
      return opening ? [{ story, opening, key: opening.toLowerCase() }] : [];
    });
    const counts = new Map<string, number>();
    for (const { key } of told) counts.set(key, (counts.get(key) ?? 0) + 1);
    const usual = told.find(({ key }) => (counts.get(key) ?? 0) > told.length / 2);
    for (const { story, opening, key } of told) {
      if (!usual || key === usual.key) continue;
      const message = `${storyName(story)} says "${opening}" where most say "${usual.opening}".`;
      yield { message, fix: `Use "${usual.opening}".`, ...at(story) };
    }
  },
});

export const examples: Examples = {
  bad: ['As a clerk, I want x.\nAs a clerk, I want y.\nAs a clerk, I need z.'],
  good: ['As a clerk, I want x.\nAs an admin, I want y, so that z.'],
};
