import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sh } from '../support/git.js';
import { agentFlags, checklistOf, PROJECT } from '../support/plans.js';
import { cli, ROOT, tempDir } from '../support/system.js';

test('a repository with reftable is delivered to, and its agent can use git', async () => {
  const env = { PATH: `${join(ROOT, '.tools/git/bin')}:${process.env.PATH}`, GIT_DEFAULT_REF_FORMAT: 'reftable' };
  const dir = tempDir({ ...PROJECT, 'PLAN.md': checklistOf('a') });
  const identity = 'git config user.name Test && git config user.email test@example.com';
  sh(dir, `git init -qb main && ${identity} && git add . && git commit -qm Start`, env);
  const agent = agentFlags(
    "async ({ dir }) => void (await import('node:child_process')).execSync('git log && git status', { cwd: dir })",
  );
  expect((await cli(dir, ['deliver', 'PLAN.md', '--no-prove', ...agent], { env })).code).toBe(0);
  expect(sh(dir, 'git rev-parse --show-ref-format; git log -1 --format=%s countersign/plan', env)).toMatch(
    /^reftable\nfeat: /,
  );
});
