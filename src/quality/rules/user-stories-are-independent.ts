import { idKey, idsAfter } from '../../document/dependencies.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

/** A story needs or mentions another. */
export const userStoriesAreIndependent = defineRule({
  id: 'user-stories-are-independent',
  examines: 'stories',
  *check({ stories }, { lexicon }) {
    for (const story of stories) {
      const declared = story.dependencies.filter(({ kind, relation }) => kind === 'story' && relation === 'needs');
      const mentioned = idsAfter(
        'story',
        [story.sentence, ...story.criteria.map(({ text }) => text)].join('\n'),
        lexicon,
      );
      const others = new Set(
        [...declared, ...mentioned].map(({ target }) => target).filter((id) => idKey(id) !== idKey(story.id ?? '')),
      );
      if (others.size === 0) continue;
      yield {
        message: `${storyName(story)} depends on story ${[...others].join(', ')}.`,
        fix: 'Split the work so that each story can be built and tested alone, or merge the stories.',
        ...at(story),
      };
    }
  },
});

export const examples: Examples = {
  bad: ['## Story 1.2: A\nDepends on: Story 1.1\n'],
  good: ['## Story 1.2: A\nDepends on: None\n'],
};
