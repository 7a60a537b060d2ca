import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { GOOD_PRD } from '../support/documents.js';
import { repository } from '../support/git.js';
import { NODES, pack, run } from '../support/package.js';
import { manifest, PROJECT, rules, TESTS } from '../support/projects.js';
import { fixture, ROOT, read, tempDir } from '../support/system.js';

const LANDLOCK = '@deepseek-ai/node-addon-landlock-run';
const ASSETS = readdirSync(join(ROOT, 'src/dashboard/assets'));
const DEFINITION = `workflow:
  - { agent: pm, task: Write the PRD., output: prd.md }
  - { type: quality_gate, artifact: prd.md, gate: prd }`;
const WORKSPACE = {
  'package.json': { private: true, workspaces: ['math'] },
  'math/package.json': manifest(),
  'math/src/math.js': PROJECT['src/math.js'],
  'math/test/math.test.js': TESTS,
};
const WEAKENED = { 'math/test/math.test.js': TESTS.replace('assert.equal(double(2), 4)', 'assert.ok(double(2))') };
const RESPELLED = { 'math/test/math.test.js': TESTS.replace('double(2), 4', 'double( 2 ), 4.0') };

function lend(dir, name) {
  mkdirSync(dirname(join(dir, 'node_modules', name)), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name));
}

test.each([
  ['esm', 'app.mjs'],
  ['cjs', 'app.cjs'],
])('bundled as %s, without its peers, it works in a folder with no packages', async (format, file) => {
  const installed = tempDir({ 'package.json': { private: true } });
  cpSync(fixture('bundled.js'), join(installed, 'app.js'));
  expect(await run(installed, ['npm', 'install', '--no-audit', await pack()])).toMatchObject({ code: 0 });

  async function bundle(node) {
    const dir = tempDir({ 'plan.yaml': DEFINITION });
    const flags = ['--bundle', '--platform=node', `--format=${format}`, `--outfile=${join(dir, file)}`];
    const built = await run(installed, [join(ROOT, 'node_modules/.bin/esbuild'), 'app.js', ...flags]);
    expect(built).toMatchObject({ code: 0, stderr: expect.not.stringContaining('WARNING') });
    const useWith = async (env, ...part) => {
      const { stdout, stderr } = await run(dir, ['env', ...env, node, file, JSON.stringify(part)], node);
      expect(stderr).toBe('');
      return JSON.parse(stdout);
    };
    return { dir, useWith, use: (...part) => useWith([], ...part) };
  }

  for (const node of NODES) {
    const { dir, use, useWith } = await bundle(node);
    expect(await use('others')).not.toContain(0);
    expect((await use('aiSdk')).message).toContain('npm install ai');
    expect((await use('otel')).message).toContain('npm install @opentelemetry/api');
    expect(await use('dashboard', '', ...ASSETS)).toEqual([
      expect.stringContaining('style.css'),
      ...ASSETS.map((name) => read(ROOT, 'src/dashboard/assets', name)),
    ]);
    expect(await use('quality', `---\ntitle: A\n---\n${GOOD_PRD}`)).toBe('passed');
    expect(await use('definition', 'plan.yaml', GOOD_PRD)).toEqual({ 'prd.md': expect.stringContaining('Criteria') });

    const verdict = await use('tooling', repository(WORKSPACE), WEAKENED);
    expect(verdict).toMatchObject({ status: 'failed', commands: [{ tests: { passed: 2 } }] });
    expect(rules(verdict)).toEqual(['test-changed']);
    // Only a syntax tree tells this from the edit above.
    expect(await use('tooling', repository(WORKSPACE), RESPELLED)).toMatchObject({ status: 'passed', findings: [] });

    const [outside, broken] = [join(tempDir(), 'written'), tempDir({ bwrap: '#!/bin/sh\nexit 1' })];
    chmodSync(join(broken, 'bwrap'), 0o755);
    const confine = (...env) =>
      useWith([`HOME=${tempDir()}`, ...env], 'sandbox', repository(PROJECT), `touch ${outside}; node --test`);
    const withoutBubblewrap = `PATH=${broken}:${dirname(node)}:${process.env.PATH}`;
    expect(await confine()).toMatchObject({ commands: [{ tests: { passed: 2 } }] });
    expect(await confine(withoutBubblewrap)).toEqual({
      code: 'missing-dependency',
      message: expect.stringContaining(LANDLOCK),
    });
    lend(dir, LANDLOCK);
    expect(await confine(withoutBubblewrap)).toMatchObject({ commands: [{ tests: { passed: 2 } }] });
    expect(existsSync(outside)).toBe(false);

    if ((await run(dir, [node, '-v'])).stdout.startsWith('v20')) {
      expect((await use('sqlite', 'runs.db')).message).toContain('npm install better-sqlite3@12');
      lend(dir, 'better-sqlite3');
    }
    expect(await use('sqlite', 'runs.db')).toBe('done');
  }

  lend(installed, '@opentelemetry/api');
  expect(await (await bundle(process.execPath)).use('otel')).toBe('done');
});
