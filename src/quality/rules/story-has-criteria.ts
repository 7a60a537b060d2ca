import type { Document, Story } from '../../document/document.js';
import { type Lexicon, normalise } from '../../document/lexicon.js';
import { isSetAside } from '../../document/set-aside.js';
import { sectionFinder } from '../headings.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName } from '../wording.js';

/** A story that is still planned has no criteria. It only warns if the document keeps all its criteria elsewhere. */
export const storyHasCriteria = defineRule({
  id: 'story-has-criteria',
  examines: 'stories',
  severity: 'error',
  deduction: 10,
  *check(document, { lexicon }) {
    const { criteria, requirements, status = '' } = document;
    const stories = withoutPurpose(document, lexicon);
    const leadToRequirements =
      requirements.some(({ id, kind }) => id && kind === 'functional') && stories.every(({ id }) => !id);
    const minor = (criteria.length > 0 || leadToRequirements) && stories.every((story) => story.criteria.length === 0);
    for (const story of stories) {
      if (story.criteria.length > 0 || isSetAside(story.title, story.status ?? status)) continue;
      yield {
        message: `${storyName(story)} has no acceptance criteria${minor ? ' of its own' : ''}.`,
        fix: `Under ${story.id ? `story ${story.id}` : 'the story'}, add "Acceptance Criteria" with a list of outcomes that can be checked.`,
        minor,
        ...at(story),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    '## Story 1: Export',
    '## Story 1: Calendar (future bookings)',
    '## Story 1: Billing [deferred payments]',
    '## Story 1: Refund when a class is cancelled',
    '## Purpose\nAs a clerk, I want x.',
  ],
  minor: ['## Stories\nAs a clerk, I want x.\n## Requirements\n- FR1: It saves'],
  good: [
    '# Epic 1\nStatus: archived\n## Story 1: Export\n## Story 2: Print\nGiven a bill, then it prints',
    '## Story 1: Export (deferred to May)',
    '## Story 1: Export (merged into 2.1)',
    '## Story 1: Export\nStatus: cancelled',
    '## Story 1: Export\n**Exit Criteria:**\n- A file is saved',
    'As a clerk, I want to export a report.\n\nAcceptance criteria:\n- A file is saved',
    '## Purpose\nAs a clerk, I want x.\n## Requirements\n### Requirement: Saving\nThe app SHALL save.',
  ],
};

/** An unnumbered story under a heading such as "Purpose" sums up the requirements or stories that follow it. */
function withoutPurpose({ stories, sections, requirements }: Document, lexicon: Lexicon): Story[] {
  if (requirements.length === 0 && stories.every(({ criteria }) => criteria.length === 0)) return stories;
  const sectionAt = sectionFinder(sections);
  return stories.filter(({ id, line }) => id || !lexicon.is('problem', normalise(sectionAt(line)?.title ?? '')));
}
