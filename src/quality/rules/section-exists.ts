import type { Document } from '../../document/document.js';
import { type Lexicon, normalise, type Term } from '../../document/lexicon.js';
import { DEFAULT_VOCABULARY } from '../../document/vocabulary.js';
import { texts } from '../option-types.js';
import { defineRule, type Examples } from '../rule.js';

const TERMS = [
  'problem',
  'stories',
  'criteria',
  'nonFunctional',
  'requirements',
  'dependencies',
  'tasks',
  'design',
] as const;

/** No heading has the title, and no synonym or content stands for it. */
export const sectionExists = defineRule({
  id: 'section-exists',
  deduction: 15,
  option: texts,
  *check(document, { lexicon }, option) {
    for (const title of option) {
      if (hasSection(document, title, lexicon)) continue;
      const hasOwnWords = TERMS.some((term) => lexicon.vocabulary[term] !== DEFAULT_VOCABULARY[term]);
      if (!document.isEnglish && !hasOwnWords && termFor(normalise(title), lexicon)) {
        const message = `No "${title}" section was recognised, but the document is not in English.`;
        yield { message, fix: 'Add its headings to the vocabulary.', minor: true, deduction: 0 };
      } else {
        yield { message: `Missing required section: ${title}`, fix: `Add the section "${title}".` };
      }
    }
  },
});

export const examples: Examples = {
  option: 'Problem Statement',
  bad: ['# A\n## Scope\nText', '# Overview of A\n', '```\n## Problem Statement\n```'],
  good: ['## 1. PROBLEM STATEMENT', '## Goals and Background Context'],
};

/** A standard title, such as "Problem Statement", is also met by its synonyms and by the content that it stands for. */
export function hasSection(document: Document, title: string, lexicon: Lexicon): boolean {
  const key = normalise(title);
  const term = termFor(key, lexicon);
  const { sections, stories, requirements, criteria, dependencies } = document;
  const content: Partial<Record<Term, boolean>> = {
    stories: stories.length > 0,
    criteria: criteria.length > 0 || stories.some((story) => story.criteria.length > 0),
    requirements: requirements.some(({ kind }) => kind === 'functional'),
    nonFunctional: requirements.some(({ kind }) => kind === 'non-functional'),
    dependencies: dependencies.length > 0 || stories.some((story) => story.dependencies.length > 0),
    tasks: stories.some((story) => story.tasks.length > 0),
  };
  if (term && content[term]) return true;
  return sections.some((section) => {
    const found = normalise(section.title);
    if (section.title === document.title) return found === key;
    if (term === 'requirements' && lexicon.mentions('nonFunctional', found)) return false;
    return ` ${found} `.includes(` ${key} `) || (term !== undefined && lexicon.mentions(term, found));
  });
}

function termFor(key: string, lexicon: Lexicon): Term | undefined {
  return TERMS.find((term) => normalise(lexicon.vocabulary[term][0] ?? '') === key);
}
