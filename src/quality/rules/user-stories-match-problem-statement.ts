import { normalise } from '../../document/lexicon.js';
import { defineRule, type Examples } from '../rule.js';
import { at, sharesAny, stems, storyName } from '../wording.js';

/** Shared words are weak evidence, so only a story with none is reported. `judgedRule` can weigh the meaning. */
export const userStoriesMatchProblemStatement = defineRule({
  id: 'user-stories-match-problem-statement',
  examines: 'stories',
  deduction: 10,
  englishOnly: true,
  *check({ sections, stories, title }, { lexicon }) {
    const firstStory = stories[0]?.line ?? 0;
    const statements = sections.filter(
      (section) =>
        section.title !== title &&
        section.endLine < firstStory &&
        lexicon.mentions('problem', normalise(section.title)),
    );
    const problem = stems(statements.map(({ text }) => text).join(' '));
    if (problem.size === 0) return;
    for (const story of stories) {
      if (sharesAny(stems(`${story.title} ${story.goal ?? ''} ${story.benefit ?? ''}`), problem)) continue;
      yield {
        message: `${storyName(story)} does not seem to address the stated problem: they have no word in common.`,
        fix: 'Say in its benefit how it helps with the problem, or remove it.',
        ...at(story),
      };
    }
  },
});

export const examples: Examples = {
  bad: ['## Problem\nWork is lost offline.\n## Stories\nAs a clerk, I want to export.'],
  good: ['## Problem\nExports are slow.\n## Stories\nAs a clerk, I want to export.'],
};
