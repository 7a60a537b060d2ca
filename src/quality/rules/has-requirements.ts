import { defineRule, type Examples } from '../rule.js';

/** There is no story, criterion or functional requirement. */
export const hasRequirements = defineRule({
  id: 'has-requirements',
  severity: 'error',
  deduction: 30,
  *check({ stories, requirements, criteria, isEnglish }) {
    if (stories.length > 0 || criteria.length > 0 || requirements.some(({ kind }) => kind === 'functional')) return;
    const otherwise = isEnglish ? '' : ' If it has them, add the words of its language to the vocabulary.';
    yield {
      message: 'The document has neither user stories nor listed functional requirements.',
      fix: `Add user stories with acceptance criteria, or a "Functional Requirements" list (FR1, FR2, …).${otherwise}`,
    };
  },
});

export const examples: Examples = {
  bad: ['# PRD\n## Non-Functional Requirements\n- It starts in 2 s', '## Functional Requirements\n- FR1: TBD'],
  good: ['As a clerk, I want x.', '## Requirements\n- It saves', '## Requirements\n- Todo items can be reordered'],
};
