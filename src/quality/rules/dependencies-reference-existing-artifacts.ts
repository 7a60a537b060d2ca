import { posix } from 'node:path';
import { defineRule, type Examples } from '../rule.js';
import { at } from '../wording.js';
import { danglingStoryDependencies } from './references-exist.js';

/** A dependency names a file or a story that is not at hand. */
export const dependenciesReferenceExistingArtifacts = defineRule({
  id: 'dependencies-reference-existing-artifacts',
  deduction: 15,
  async check(document, context) {
    const fileName = (path: string) => posix.basename(path.replaceAll('\\', '/')).toLowerCase();
    const known = new Set([context.artifact, ...context.inputs].map(({ name }) => fileName(name)));
    const files = [document, ...document.stories]
      .flatMap(({ dependencies }) => dependencies)
      .filter(({ kind, target, relation }) => kind === 'file' && relation === 'needs' && !known.has(fileName(target)))
      .map((dependency) => ({
        message: `The dependency ${dependency.target} is not among the inputs.`,
        fix: 'Correct the name, or remove the dependency.',
        ...at(dependency),
      }));
    return [...files, ...(await danglingStoryDependencies(document, context))];
  },
});

export const examples: Examples = {
  inputs: [{ name: 'prd.md', content: '# PRD' }],
  bad: ['## Dependencies\n- brief.md'],
  good: ['## Dependencies\n- docs/prd.md\n- Redis'],
};
