import { excerpt } from '../../core/text.js';
import { idKey } from '../../document/dependencies.js';
import type { Document } from '../../document/document.js';
import { REQUIREMENT_ID } from '../../document/requirements.js';
import { defineRule, type Examples, type RuleProblem } from '../rule.js';
import { stems } from '../wording.js';

const MENTION = new RegExp(
  `(?<![\\w-])(${REQUIREMENT_ID})(?:\\s*(?:[-–]|to|through)\\s*(?:[A-Z][A-Z\\d]*-)*[A-Z]*(\\d+)\\b)?`,
  'g',
);

/** A functional requirement of an input is covered if its id is cited here, or one story has half of its words. */
export const requirementsCovered = defineRule({
  id: 'requirements-covered',
  examines: 'stories',
  async check(document, context) {
    const inputs = await context.inputDocuments();
    if (document.stories.length === 0 || inputs.length === 0) return [];
    const cited = citedIds(document);
    const storiesWith = indexStems(document);
    const problems: RuleProblem[] = [];

    for (const { name, document: input } of inputs) {
      // Beside a numbered list, other lists are notes.
      const isNumbered = input.requirements.some(({ id, kind }) => id && kind === 'functional');
      for (const { id, kind, text, line } of input.requirements) {
        if (kind !== 'functional' || (id ? cited.has(idKey(id)) : isNumbered)) continue;
        const words = stems(text);
        const hits = new Map<number, number>();
        for (const word of words)
          for (const story of storiesWith.get(word) ?? []) hits.set(story, (hits.get(story) ?? 0) + 1);
        if ([...hits.values()].some((count) => count >= words.size / 2)) continue;
        problems.push({
          message: `No story covers ${id ?? 'a requirement'} (${name}:${line}): "${excerpt(text)}"`,
          fix: `Add a story for it, or cite ${id ?? 'it'} in the story that covers it.`,
        });
      }
    }
    return problems;
  },
});

export const examples: Examples = {
  inputs: [
    { name: 'prd.md', content: '## Requirements\n- FR1: Clerks archive invoices\n- FR2: Clerks export reports' },
  ],
  bad: [
    'As a clerk, I want to export reports.',
    '## Inventory\n- FR1: Clerks archive invoices\n## Stories\nAs a clerk, I want to export reports.',
  ],
  good: [
    'As a clerk, I want to export reports.\nAs a clerk, I want to archive an invoice.',
    'As a clerk, I want x.\n\nCovers FR1-FR2.',
  ],
};

/** Restating a requirement in an inventory does not cover it. */
function citedIds({ text, requirements }: Document): Set<string> {
  const restated = new Set(requirements.map(({ line }) => line));
  const cited = new Set<string>();
  for (const [index, line] of text.split('\n').entries()) {
    if (restated.has(index + 1) || line.startsWith('#')) continue;
    for (const [, id = '', last] of line.matchAll(MENTION)) {
      const [, family, first] = /^(.*?)(\d+)$/.exec(idKey(id)) ?? [];
      cited.add(idKey(id));
      for (let n = Number(first); n <= Math.min(Number(last), Number(first) + 200); n++) cited.add(`${family}${n}`);
    }
  }
  return cited;
}

function indexStems({ stories }: Document): Map<string, number[]> {
  const index = new Map<string, number[]>();
  for (const [number, { title, sentence, criteria }] of stories.entries()) {
    for (const stem of stems([title, sentence, ...criteria.map(({ text }) => text)].join(' '))) {
      const list = index.get(stem) ?? [];
      list.push(number);
      index.set(stem, list);
    }
  }
  return index;
}
