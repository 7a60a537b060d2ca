import { expect, test } from 'vitest';
import { cli, node, tempDir } from '../support/system.js';

const env = { NODE_NO_WARNINGS: '' };
// Node 20 has no SQLite to warn of, so the words of Node 22 stand in.
const WARN = `process.emitWarning('SQLite is an experimental feature and might change at any time', 'ExperimentalWarning');
  process.emitWarning('WASI is an experimental feature', 'ExperimentalWarning');
  process.emitWarning(new Error('SQLite is slow'));`;

test("the command hides Node's warning about SQLite, and no other", async () => {
  const dir = tempDir({ 'countersign.config.mjs': `${WARN} export default {};` });
  const { stderr } = await cli(dir, ['runs', '--store', 'runs.db'], { env });
  expect(stderr).toMatch(/ExperimentalWarning: WASI[\s\S]*SQLite is slow/);
  expect(stderr).not.toContain('SQLite is an experimental');
});

test("the library leaves its host's warnings alone", async () => {
  const program = `await (await import('countersign/sqlite')).openSqliteStore(process.argv[1]); ${WARN}`;
  const { stderr } = await node(['--input-type=module', '-e', program, `${tempDir()}/runs.db`], { env });
  expect(stderr).toContain('SQLite is an experimental');
});
