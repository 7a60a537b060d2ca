import type { Story } from '../../document/document.js';
import { defineRule, type Examples } from '../rule.js';
import { at, storyName, withoutQuotations } from '../wording.js';

const JOINT = String.raw`(?:and\/or|and|or|as well as|&)`;
const NO_PREPOSITION = String.raw`(?!(?:in|on|at|of|for|from|by|with|as|via|through|not|if|when|all)\b)`;
/** A conjunction before a subject, an infinitive or an adverb that opens a clause. */
const SECOND_CLAUSE =
  /\b(?:and|or|but|while) (?:also|then|still|I|be able|(?:not )?to be)\b|(?<=[,;.] )I (?:also )?(?:want|need)\b/i;
/** A word between a conjunction and the start of an object is a verb, as in "and print the bill". */
const SECOND_VERB = new RegExp(
  String.raw`(?<= )${JOINT}(?= (?:to )?${NO_PREPOSITION}[a-z]+ (?:an?|the|my|our|their|its|it|them|all|each)\b)`,
  'i',
);
/** What is joined to the opening verb is a verb too, as in "add, edit" or "import/export". */
const PAIRED_VERBS = new RegExp(
  `(?<=^[a-z]{2,20}(?: (?:up|in|out))? ?)(?:[/,]|(?<= )${JOINT}(?= ))(?= ?${NO_PREPOSITION}[a-z])`,
  'i',
);
/** A subordinate clause describes the goal, so its verbs are no goals. */
const SUBORDINATE = /\s(?:that|which|who|what|when|whenever|where|how|if|whether|without|instead of|rather than)\s.*/i;

/** The goal joins two actions. Nouns that are joined, such as "email and password", are one action's object. */
export const storyAtomic = defineRule({
  id: 'story-atomic',
  examines: 'stories',
  deduction: 2,
  englishOnly: true,
  *check({ stories }) {
    for (const story of stories) {
      const joint = jointIn(story);
      if (!joint) continue;
      yield {
        message: `${storyName(story)} asks for more than one thing, joined by "${joint}".`,
        fix: 'Split it into one story for each.',
        ...at(story),
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    'As a clerk, I want to create and edit a record.',
    'As a clerk, I want to import/export data.',
    'As a clerk, I want to add, remove invoices.',
    'As a clerk, I want to be able to lock / unlock an invoice.',
    'As a clerk, I want to close an order and print the bill.',
    'As a clerk, I want to replace an invoice while still keeping the old one.',
    'As a clerk, I want to print an invoice, I need a preview.',
    'As a clerk, I want to work offline and not to be logged out.',
  ],
  good: [
    'As a clerk, I want to sign in with email and password.',
    'As a clerk, I want to sign in with password and email.',
    'As a clerk, I want email and password sign-in.',
    'As a clerk, I want to move between lists and maps.',
    'As a clerk, I want a list of the forms I need.',
    'As a clerk, I want to find invoices that name a payer and lack a date.',
    'As a clerk, I want to see, at a glance, the total.',
    'As a clerk, I want to rename a report so auditors can find and read it.',
  ],
};

function jointIn({ goal = '', sentence = '' }: Story): string | undefined {
  const plain = withoutQuotations(goal).replace(/\([^()]*\)/g, '§');
  const main = plain.replace(SUBORDINATE, '');
  const action = main.replace(/^(?:be able|(?:have )?the ability) to /i, '');
  const opensWithVerb = action !== main || ['to', 'can'].some((word) => sentence.includes(` ${word} ${goal}`));
  const paired = opensWithVerb ? PAIRED_VERBS.exec(action) : null;
  return (paired ?? SECOND_VERB.exec(main) ?? SECOND_CLAUSE.exec(plain))?.[0];
}
