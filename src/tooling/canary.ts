import { readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import { statOf } from '../git/paths.js';
import { warning } from './findings.js';
import type { ToolingEvidence } from './measure.js';
import { COULD_NOT_RUN, countTests } from './reports/test-case.js';
import { isProductCode } from './shortcuts/fresh-code.js';
import { survey } from './survey.js';
import { isTestFile } from './tampering/paths.js';
import { TestWorktree, type TestWorktreeOptions } from './test-worktree.js';

/**
 * Files of languages that load code through a search path, which may lead to another copy. A compiler reads the folder
 * that it runs in.
 */
const INTERPRETED = /\.(?:[cm]?[jt]sx?|py|rb|php)$/;
const IMPORT =
  /^[ \t]*(?:from|import|use)[ \t]+([\w.\\]+)|(?:from|import|require(?:_relative|_once)?)[ (]*['"]([^'":]+)['"]/gm;
const MAX_TEST_FILES = 200;

/** The names by which a file can be imported. */
function namesOf(path: string): string[] {
  const { dir, name } = posix.parse(path);
  return [name, ...(/^(?:index|__init__)$/.test(name) ? [posix.basename(dir)] : [])];
}

/**
 * Checks that the tests in a worktree load that worktree's source: with the source files corrupted, they must fail. The
 * source is restored afterwards, but the build output is not.
 */
export async function proveSetUp(
  dir: string,
  { tests }: ToolingEvidence,
  options: TestWorktreeOptions,
): Promise<Finding[]> {
  const { context, files, tools } = await survey(dir, { ...options, skip: ['typecheck', 'lint'] }, options.signal);
  const readable = files.filter((file) => INTERPRETED.test(file) && statOf(join(dir, file))?.isFile());
  const ran = new Set(tests.flatMap(({ file, status }) => (status === 'passed' && file) || []));
  const testFiles = readable
    .filter((file) => (ran.size > 0 ? ran.has(file) : isTestFile(file)))
    .slice(0, MAX_TEST_FILES);
  const texts = await Promise.all(testFiles.map((file) => readFile(join(dir, file), 'utf8')));
  const imports = texts
    .join('\n')
    .replace(/^\s*import type .*/gm, '')
    .matchAll(IMPORT);
  const imported = new Set(Array.from(imports, ([, module, path]) => (module ?? path ?? '').split(/[./\\]/)).flat());
  const sources = readable.filter(isProductCode);
  const named = sources.filter((file) => namesOf(file).some((name) => imported.has(name)));
  if (named.length === 0 || countTests(tests).passed === 0) return [];

  const paths = sources.map((file) => join(dir, file));
  const originals: Buffer[] = [];
  for (const path of paths) originals.push(await readFile(path));
  const { failed } = countTests(tests);
  const worktree = new TestWorktree(context, tools, files);
  async function isRed(): Promise<boolean> {
    const run = await worktree.run(undefined, { stopAfter: failed + 1 });
    return (
      run.problem !== undefined ||
      countTests(run.tests).failed > failed ||
      run.tests.some(({ name }) => name === COULD_NOT_RUN)
    );
  }
  try {
    for (const path of paths) await writeFile(path, '<?php )( unreadable\n');
    if ((await isRed()) || (worktree.buildFromNowOn() && (await isRed()))) return [];
  } finally {
    for (const [index, path] of paths.entries()) await writeFile(path, originals[index] as Buffer);
  }
  const message = `The tests still pass in a worktree where ${listed(named, 3)} cannot be read, so they load another copy of the code.`;
  return [
    warning(
      'wrong-source',
      message,
      'Install the project in editable mode, or have its `build` command or `checkout.setup` make what the tests load.',
    ),
  ];
}
