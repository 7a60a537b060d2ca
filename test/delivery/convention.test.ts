import { expect, test } from 'vitest';
import { inConvention, readConvention } from '../../src/delivery/commit/convention.js';
import { repositoryOf } from '../../src/git/repository.js';
import { git, repository } from '../support/git.js';

test("a dependency bot's messages are not the project's convention", async () => {
  const dir = repository({ 'a.txt': 'a' });
  const commit = (name, message) =>
    git(dir, 'commit', '--allow-empty', `--author=${name} <a@example.com>`, '-m', message);
  for (let count = 0; count < 5; count++) commit('maintainer', 'Tidy up');
  for (let count = 0; count < 9; count++) commit('updates[bot]', 'build(deps): bump a');
  expect(await readConvention(await repositoryOf(dir))).toMatchObject({
    isConventional: false,
    examples: expect.not.arrayContaining(['build(deps): bump a']),
  });
});

test.each([
  ['Fix the sort order', 'fix: fix the sort order'],
  ['Add a fixture', 'feat: add a fixture'],
  ['Fixtures are read lazily', 'feat: fixtures are read lazily'],
])('"%s" has the type that it says', (text, expected) => {
  expect(inConvention({ text, type: 'feat' }, { isConventional: true })).toBe(expected);
});
