import { excerpt } from '../../core/text.js';
import { defineRule, type Examples } from '../rule.js';
import { at, withoutQuotations } from '../wording.js';

/** A number, a literal, a scenario's outcome, or something that a tester can do or see. */
const MEASURABLE = /\d|§|\bthen\b|\bcan\s+\w+|\b(?:displays?|returns?|shows?)\s+\w+/i;
const JUDGEMENT =
  /\b(?:good|great|nice|well|better|fast|quick(?:ly)?|eas(?:y|ily)|simple|intuitive|user-friendly|seamless(?:ly)?|smooth(?:ly)?|robust|efficient(?:ly)?|pleasant|happy|satisfied|properly|as expected|acceptable|modern|beautiful|high[- ]quality|reasonabl[ey]|performant)\b|^(?:it|everything|the \w+) works\W*$/i;

/** "A repository is created" has no number and can be tested, so only a judgement with nothing to measure is reported. */
export const acceptanceCriteriaAreTestable = defineRule({
  id: 'acceptance-criteria-are-testable',
  examines: 'criteria',
  englishOnly: true,
  *check({ stories, criteria }) {
    for (const criterion of [...stories.flatMap((story) => story.criteria), ...criteria]) {
      const text = withoutQuotations(criterion.text.replace(criterion.id ?? '', '')).replace(/\bas well\b/gi, '');
      if (MEASURABLE.test(text) || !JUDGEMENT.test(text)) continue;
      yield {
        message: `The criterion "${excerpt(criterion.text)}" cannot be tested.`,
        fix: 'State an outcome that can be observed or measured, such as "completes in under 30 seconds".',
        ...at(criterion),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    'As a clerk, I want to export a report.\n\nAcceptance criteria:\n- User experience should be good',
    'As a clerk, I want to export a report.\n\nAcceptance criteria:\n- AC1: It is fast',
  ],
  good: [
    'As a clerk, I want to export a report.\n\nAcceptance criteria:\n- A repository is created',
    'As a clerk, I want to export a report.\n\nAcceptance criteria:\n- It is fast: under 2 s',
  ],
};
