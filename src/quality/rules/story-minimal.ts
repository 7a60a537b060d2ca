import { excerpt } from '../../core/text.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName, withoutQuotations } from '../wording.js';

const ABBREVIATION = /\b(?:e\.g|i\.e|etc|vs|approx|no|dr|mr|mrs|ms)\.|\b(?:[a-z]\.){2,}/gi;
const EXTRA = new RegExp(
  [
    // An aside in brackets, though not an acronym or a plural's "(s)".
    String.raw`\((?![A-Z\d]{2,6}s?\)|e?s\))[^()]{2,}\)|\[[^[\]]{2,}\]`,
    // More text after the sentence has ended, unless it is the story's next part.
    String.raw`(?<=[.;!?] |\s[-–—] )(?![Ss]o (?:that|I|we)\b|I want)\p{L}.*`,
    // A list of details after a colon.
    String.raw`(?<=\p{L}: )(?![Ss]o that|I want)[^,:]{1,80},[^,]{1,80},.*`,
  ].join('|'),
  'u',
);

/** A story's sentence holds an aside, a further sentence or a list of details. */
export const storyMinimal = defineRule({
  id: 'story-minimal',
  examines: 'stories',
  deduction: 2,
  englishOnly: true,
  *check({ stories }) {
    for (const story of stories) {
      const extra = EXTRA.exec(
        withoutQuotations(story.sentence ?? '').replace(ABBREVIATION, (word) => word.replaceAll('.', '')),
      );
      if (!extra) continue;
      yield {
        message: `${storyName(story)} holds more than a role, a goal and a benefit: "${excerpt(extra[0], 50)}".`,
        fix: 'Move the detail to its acceptance criteria or notes.',
        ...at(story),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    'As a clerk, I want x (see the mock-up).',
    'As a clerk, I want x. Note: blue.',
    'As a clerk, I want to see these fields: date, payer, total.',
    'As a clerk, I want a list. So that I can file it (see the mock-up).',
  ],
  good: [
    'As a clerk, I want my file(s).',
    'As a clerk, I want a plan (DMP).',
    'As a clerk, I want formats, e.g. CSV.',
    'As a clerk, I want a list. So I can file it.',
    'As a clerk, I want one thing: a list.',
  ],
};
