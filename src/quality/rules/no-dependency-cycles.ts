import { orderByNeeds } from '../../core/graph.js';
import { excerpt } from '../../core/text.js';
import { idKey } from '../../document/dependencies.js';
import { defineRule, type Examples } from '../rule.js';

/** Stories need each other, directly or through others. */
export const noDependencyCycles = defineRule({
  id: 'no-dependency-cycles',
  examines: 'stories',
  severity: 'error',
  deduction: 15,
  *check({ stories }) {
    const byKey = new Map(
      stories.flatMap((story) => (story.id ? [[idKey(story.id), { story, needs: [] as string[] }]] : [])),
    );
    for (const [key, { story, needs }] of byKey) {
      for (const { kind, target, relation } of story.dependencies) {
        // A story file may name itself while explaining what it needs.
        if (kind !== 'story' || (idKey(target) === key && byKey.size === 1)) continue;
        if (relation === 'needs') needs.push(idKey(target));
        else byKey.get(idKey(target))?.needs.push(key);
      }
    }
    for (const cycle of orderByNeeds([...byKey.keys()], (key) => byKey.get(key)?.needs ?? []).cycles) {
      const members = cycle.map((key) => byKey.get(key)?.story);
      yield {
        message: `These stories need each other in a cycle: ${excerpt(members.map((story) => story?.id).join(' → '), 200)}.`,
        fix: 'Remove one of the dependencies, so that there is a story to start with.',
        line: members[0]?.line,
      };
    }
  },
});

export const examples: Examples = {
  bad: [
    '## Story 1.1: A\nDepends on: Story 1.2\n## Story 1.2: A\nDepends on: Story 1.1\n',
    '## Story 1.1: A\nDepends on: Story 1.2\nBlocks: Story 1.2\n## Story 1.2: A\nDepends on: None\n',
  ],
  good: ['## Story 1.1: A\nDepends on: None\n## Story 1.2: A\nDepends on: Story 1.1\n'],
};
