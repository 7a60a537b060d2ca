import { expect, test } from 'vitest';
import { unquotedPath } from '../../src/git/quoted-path.js';
import { git, repository } from '../support/git.js';

test('a path that git quotes is read back as it was', () => {
  const name = 'é "a"\\\x07\b\t\n\v\f\r.txt';
  expect(unquotedPath(git(repository({ [name]: '' }), 'ls-files'))).toBe(name);
});
