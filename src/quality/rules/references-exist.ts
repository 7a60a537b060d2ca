import { idKey } from '../../document/dependencies.js';
import type { Document } from '../../document/document.js';
import { REQUIREMENT_ID } from '../../document/requirements.js';
import { defineRule, type Examples, type RuleContext, type RuleProblem } from '../rule.js';
import { at } from '../wording.js';

const FIX = 'Correct the id, or add what it refers to.';

/** An id is missed only when others of its family are at hand. Otherwise it lives in a document that we were not given. */
export const referencesExist = defineRule({
  id: 'references-exist',
  examines: 'ids',
  async check(document, context) {
    const documents = await withInputs(document, context);
    const isMissing = missingFrom(documents.flatMap(({ requirements }) => requirements));
    const problems = await danglingStoryDependencies(document, context);
    const pattern = new RegExp(`(?<![\\w-])${REQUIREMENT_ID}`, 'g');
    // "FR39–FR45: Sign-in" sums up requirements that are written out elsewhere.
    const summary = new RegExp(`^${REQUIREMENT_ID} ?[-–] ?${REQUIREMENT_ID}:`);
    for (const line of document.prose) {
      for (const id of new Set(line.text.replace(summary, '').match(pattern))) {
        if (isMissing(id))
          problems.push({ message: `${id} is referred to, but never defined.`, fix: FIX, ...at(line) });
      }
    }
    return problems;
  },
});

export const examples: Examples = {
  inputs: [
    { name: 'prd.md', content: '## Requirements\n- FR1: Clerks archive invoices\n- FR2: Clerks export reports' },
  ],
  bad: ['It covers FR9.', '## Story 1.1: A\nDepends on: None\n## Story 1.2: A\nDepends on: Story 1.7\n'],
  good: [
    '## Requirements\n- FR1: It saves\n- **[v2] FR2:** It loads\n## Notes\nSee FR2.',
    'It covers FR2 and NFR3.',
    '- FR8–FR9: Sign-in, for later',
    '## Story 2.1: A\nDepends on: Story 1.7\n',
  ],
};

export async function danglingStoryDependencies(document: Document, context: RuleContext): Promise<RuleProblem[]> {
  const stories = (await withInputs(document, context)).flatMap((each) =>
    each.stories.length > 1 ? each.stories : [],
  );
  const isMissing = missingFrom(stories);
  return [document, ...document.stories]
    .flatMap(({ dependencies }) => dependencies)
    .filter(({ kind, target }) => kind === 'story' && isMissing(target))
    .map((dependency) => ({
      message: `Story ${dependency.target} is referred to, but never defined.`,
      fix: FIX,
      ...at(dependency),
    }));
}

async function withInputs(document: Document, context: RuleContext): Promise<Document[]> {
  return [document, ...(await context.inputDocuments()).map((input) => input.document)];
}

function missingFrom(defined: readonly { id?: string | undefined }[]): (id: string) => boolean {
  const keys = new Set(defined.flatMap(({ id }) => (id ? idKey(id) : [])));
  const familyOf = (key: string) => key.replace(/\.?\d+(?:\.[a-z])?$/, '');
  const families = new Set([...keys].map(familyOf));
  return (id) => !keys.has(idKey(id)) && !families.has(idKey(id)) && families.has(familyOf(idKey(id)));
}
