import { defineRule, type Examples } from '../rule.js';
import { at, sharesAny, stems, storyName } from '../wording.js';
import { storyHasCriteria } from './story-has-criteria.js';

/** A story has no criterion that shares a word with it. */
export const acceptanceCriteriaMatchUserStories = defineRule({
  id: 'acceptance-criteria-match-user-stories',
  examines: 'stories',
  async check(document, context) {
    const missing = [...(await storyHasCriteria.check(document, context, undefined))];
    const unrelated = document.stories.filter(({ title, goal = '', benefit = '', criteria }) => {
      const covered = stems(criteria.map(({ text }) => text).join(' '));
      return document.isEnglish && covered.size > 0 && !sharesAny(stems(`${title} ${goal} ${benefit}`), covered);
    });
    return [
      ...missing.map((problem) => ({ ...problem, deduction: 10 })),
      ...unrelated.map((story) => ({
        message: `${storyName(story)} has criteria that do not mention its goal.`,
        fix: 'Write criteria that show the goal is met.',
        minor: true,
        ...at(story),
      })),
    ];
  },
});

export const examples: Examples = {
  bad: ['As a clerk, I want to export a report.\n\nAcceptance criteria:\n- The logo is blue', 'As a clerk, I want x.'],
  good: ['As a clerk, I want to export a report.\n\nAcceptance criteria:\n- The report is saved'],
};
