import { plural } from '../../core/text.js';
import { count } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';

/** There are fewer stories than the option asks for. */
export const minUserStories = defineRule({
  id: 'min-user-stories',
  deduction: 10,
  option: count,
  *check({ stories }, _context, minimum) {
    if (stories.length >= minimum) return;
    yield {
      message: `Found ${plural(stories.length, 'user story', 'user stories')}; the minimum is ${minimum}.`,
      fix: `Add at least ${plural(minimum - stories.length, 'user story', 'user stories')}, as "As a …, I want …, so that …".`,
    };
  },
});

export const examples: Examples = {
  option: 2,
  bad: ['As a clerk, I want x.'],
  good: ['As a clerk, I want x.\nAs a clerk, I want y.'],
};
