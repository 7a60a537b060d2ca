import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { PROJECT } from '../../examples/epic/project.js';
import { git, repository } from '../support/git.js';
import { CLI, linesOf, node, ROOT, read, startNode, tempDir, withoutSandbox, write } from '../support/system.js';

test('the example delivers three stories, catching a false claim, a deleted test and a broken story', async () => {
  const dir = tempDir();
  const { stdout } = await node(['examples/epic/main.js', dir]);
  expect(stdout).toMatch(
    /caught: test-failed[\s\S]*1\.1: landed[\s\S]*caught: test-removed[\s\S]*1\.2: landed[\s\S]*caught: test-failed.*total[\s\S]*1\.3: landed[\s\S]*has passed/,
  );
  expect(git(dir, 'status', '--porcelain')).toBe('');
  expect(parse(read(dir, 'docs/metrics/epic-1-metrics.yaml'))).toMatchObject({
    epic_id: '1',
    epic_name: 'Class prices',
    stories: { total: 3, completed: 3, failed: 0, skipped: 0 },
    false_claims_caught: 3,
    regressions_caught: 2,
    traceability: { criteria: 3, covered: 3 },
    story_details: Array(3).fill({ fix_attempts: 1, tests_added: 1, seconds_to_first_green: expect.any(Number) }),
  });
  expect(read(dir, 'docs/epic-1-decisions.md')).toContain('refund is a pure function');
  expect(read(dir, 'docs/uat/epic-1-uat.md')).toContain('Story: 1.3');

  const checked = git(dir, 'log', '-1', '--format=%(trailers:key=Countersign-Tree,valueonly)', 'HEAD~1');
  expect(git(dir, 'rev-parse', 'HEAD~1^{tree}')).toBe(checked.trim());
});

test('a run survives kill -9 in each phase, in each run of the tools, and just after each commit', async () => {
  withoutSandbox();
  const state = tempDir();
  // Every other time that it is called for one purpose, it kills the CLI, and the tools do so once on each draft.
  write(state, {
    tools: `mkdir ${state}/$(cat src/* test/* | cksum | tr -d ' ') 2>/dev/null || exit 0; echo tools >> ${state}/log; kill -9 $(cat ${state}/pid); sleep 1\n`,
    kill: `echo "$1" >> ${state}/log; [ $(( $(grep -cx "$1" ${state}/log) % 2 )) = 0 ] || { kill -9 $(cat ${state}/pid); sleep 1; }\n`,
  });
  const dir = repository({
    ...PROJECT,
    'package.json': { type: 'module', scripts: { test: `sh ${state}/tools; node --test` } },
    'docs/sprint-status.yaml': 'development_status:\n  1-3-refund: backlog\n',
  });
  write(dir, {
    '.git/hooks/reference-transaction': `#!/bin/sh\nif [ "$1" = committed ] && grep refs/heads | grep -qv '^\\([0-9a-f]*\\) \\1'; then echo commit >> ${state}/log; kill -9 $(cat ${state}/pid); fi\nexit 0\n`,
  });
  chmodSync(join(dir, '.git/hooks/reference-transaction'), 0o755);
  const agent = `node ${ROOT}/examples/epic/agent.js > ${state}/reply; sh ${state}/kill $COUNTERSIGN_PURPOSE; cat ${state}/reply`;

  let result = { signal: 'SIGKILL' };
  for (let starts = 0; result.signal === 'SIGKILL' && starts < 40; starts++) {
    const { child, done } = startNode([CLI, 'epic', '1', ...(starts ? ['--resume'] : ['--agent-command', agent])], {
      cwd: dir,
    });
    write(state, { pid: `${child.pid}` });
    result = await done;
  }
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Epic 1: passed') });
  const log = linesOf(state, 'log');
  const times = (purpose) => log.filter((line) => line === purpose).length;
  expect(['story', 'design', 'test-spec', 'test-impl', 'implement', 'traceability', 'uat'].map(times)).toEqual(
    Array(7).fill(2),
  );
  expect(['review', 'tools', 'commit'].map(times)).toEqual([8, 4, 4]);
  expect(git(dir, 'log', '--format=%s')).toBe(
    'docs(epic-1): record the delivery\nfeat(epic-1): complete 1-3-refund\nStart',
  );
  expect([git(dir, 'status', '--porcelain'), read(dir, 'src/prices.js').match(/refund/g)]).toEqual(['', ['refund']]);
}, 300_000);
