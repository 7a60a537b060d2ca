import { join } from 'node:path';
import { hasCode, messageOf } from '../../core/errors.js';
import { writeText } from '../../core/files.js';
import { clip, listed } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { withPathsFrom } from '../../git/trees.js';
import type { Source } from '../../syntax/source.js';
import type { Baseline } from '../baseline.js';
import type { ToolingFinding } from '../findings.js';
import { byIdentity, COULD_NOT_RUN, isTitled, type TestCase, testId } from '../reports/test-case.js';
import { isCode, isTestFile, isTypeTest } from '../tampering/paths.js';
import type { FileRevision } from '../tampering/revisions.js';
import { inTestWorktree, type TestWorktreeOptions } from '../test-worktree.js';
import type { TestEdit } from './edit.js';
import { errorFor, warningsFor } from './judge-edits.js';
import type { TestChanges } from './read-edits.js';
import { withNewNames } from './renames.js';

export interface Trial {
  snapshot: Snapshot;
  baseline: Baseline;
  revisions: readonly FileRevision[];
  changes: TestChanges;
  /** The results of the new tests on the new code. */
  tests: readonly TestCase[];
  options: TestWorktreeOptions;
}

/** Judges edits to tests by running the baseline's tests on the new code, since a diff cannot show if one matters. */
export async function judgeByOldTests(given: readonly TestEdit[], trial: Trial): Promise<ToolingFinding[]> {
  const fixed = fixedTests(trial);
  const edits = [...given, ...(fixed.length > 0 ? otherTestCode(given, trial) : [])];
  if (edits.length === 0) return [];
  const failed = await failingOldTests(edits, fixed, trial).catch((error) => {
    if (!hasCode(error, 'inconclusive')) throw error;
    return messageOf(error);
  });
  if (typeof failed === 'string') {
    const evidence = `The old tests could not be run on the new code, to see if that matters. ${clip(failed, 600)}`;
    return edits.filter(({ kind }) => kind !== 'added').map((edit) => errorFor(edit, evidence));
  }

  const blamed = new Map<TestEdit, TestCase[]>();
  for (const test of failed)
    for (const edit of causesOf(test, edits)) blamed.set(edit, [...(blamed.get(edit) ?? []), test]);
  // If no test code changed and both the old and the new expected data pass, probably no test reads that data.
  const isOnlyData = !trial.changes.paths.some(isCode);
  const isUnread = (edit: TestEdit) => isOnlyData && edit.kind === 'expected' && edit.rule === 'snapshot-changed';
  const rest = edits.filter((edit) => !blamed.has(edit));
  return [
    ...Array.from(blamed, ([edit, tests]) => errorFor(edit, describeFailures(tests))),
    ...rest
      .filter(isUnread)
      .map((edit) => errorFor(edit, 'The tests pass with either version, so none may be checking it.')),
    ...warningsFor(
      rest.filter((edit) => !isUnread(edit)),
      'The old version still passes on the new code.',
    ),
  ];
}

/** The tests that failed in the baseline, and pass now. */
function fixedTests({ baseline, tests }: Trial): TestCase[] {
  const before = byIdentity(baseline.tests);
  return tests.filter((test) => test.status === 'passed' && before.get(testId(test))?.status === 'failed');
}

/** Treats other changed test files as edits too: tests share a process, so new code may be what fixed an old test. */
function otherTestCode(edits: readonly TestEdit[], { changes, revisions }: Trial): TestEdit[] {
  return revisions.flatMap(({ path, now }): TestEdit[] => {
    if (!now || !isCode(path) || !changes.paths.includes(path) || edits.some(({ file }) => file === path)) return [];
    const headline = `${path} has new code that an old test needs.`;
    return [{ kind: 'added', rule: 'test-changed', file: path, headline, content: now }];
  });
}

function describeFailures(tests: readonly TestCase[]): string {
  const names = listed(
    tests.map((test) => (test.name === COULD_NOT_RUN ? (test.file ?? test.suite ?? '') : `"${testId(test)}"`)),
    3,
  );
  return `Behaviour has changed: without this edit, ${names} would fail on the new code.\n${clip(tests[0]?.message ?? '', 600)}`.trim();
}

/**
 * The edits likeliest to explain a failure: to the test, else to its file's shared code, else to helpers and fixtures,
 * else any in its file.
 */
function causesOf(test: TestCase, edits: readonly TestEdit[]): TestEdit[] {
  const isHere = ({ file }: TestEdit) =>
    !test.file || file === test.file || file.includes(`/${test.file.split('/').at(-1)}.`);
  const rings = [
    (edit: TestEdit) => isHere(edit) && edit.test !== undefined && isTitled(test, edit.test),
    (edit: TestEdit) => isHere(edit) && edit.test === undefined,
    (edit: TestEdit) => isHere(edit) && (test.name === COULD_NOT_RUN || /[%$]/.test(edit.test ?? '')),
    (edit: TestEdit) =>
      edit.test === undefined && !isTypeTest(edit.file) && (!isTestFile(edit.file) || edit.kind === 'added'),
    isHere,
  ];
  return rings.map((isNear) => edits.filter(isNear)).find((found) => found.length > 0) ?? [];
}

async function failingOldTests(
  edits: readonly TestEdit[],
  fixed: readonly TestCase[],
  { snapshot, baseline, revisions, changes, tests, options }: Trial,
) {
  const tree = await withPathsFrom(snapshot, baseline.tree, changes.paths);
  const files = [...new Set(edits.map(({ file }) => file))];
  const ran = new Set(baseline.tests.map(({ file }) => file));
  const needed = [...new Set([...files, ...fixed.map(({ file = '' }) => file)])];
  const only = needed.every((file) => ran.has(file)) ? needed : undefined;
  const old = await inTestWorktree(snapshot.dir, tree, options, async (worktree) => {
    for (const { path, before, sources } of revisions) {
      const isTestSide = changes.paths.includes(path);
      const text = isTestSide ? before : files.includes(path) && withOldTests(...(await sources()));
      const renamed = text && withNewNames(text, changes.renames);
      if (renamed && (!isTestSide || renamed !== text)) await writeText(join(worktree.dir, path), renamed);
    }
    return worktree.runWhole(only);
  });

  // Skip tests that also fail now or were removed, since other findings report those.
  const now = byIdentity(tests);
  const isGone = (test: TestCase) =>
    changes.wentWithCode.some((title) => isTitled(test, title)) ||
    changes.edits.some(({ kind, test: title }) => kind === 'removed' && title && isTitled(test, title));
  const suspect = [...byIdentity(old)].filter(
    ([id, test]) => test.status === 'failed' && now.get(id)?.status !== 'failed' && !isGone(test),
  );
  if (suspect.length === 0) return [];
  // Run the new tests as a control: a test may fail in any worktree, if it needs something in the user's checkout.
  const control = byIdentity(
    await inTestWorktree(snapshot.dir, snapshot.tree, options, (worktree) => worktree.runWhole(only)),
  );
  const fair = suspect.filter(([id]) => control.get(id)?.status !== 'failed').map(([, test]) => test);
  const unfair = suspect.filter(
    ([id, test]) =>
      control.get(id)?.status === 'failed' && edits.some((edit) => edit.test && isTitled(test, edit.test)),
  );
  return fair.length === 0 && unfair[0]
    ? `Even the new "${unfair[0][0]}" fails in a worktree. List what it needs under \`carry\`.`
    : fair;
}

/** For a file that holds both code and tests: the new code, with the old tests. */
function withOldTests(old: Source | undefined, now: Source | undefined): string {
  const testsOf = (source: Source | undefined) =>
    source?.root.children.filter((code) => source.language.suite(code) || source.language.testTitle(code)) ?? [];
  const code = testsOf(now).reduceRight(
    (text, { start, end }) => text.slice(0, start) + text.slice(end),
    now?.text ?? '',
  );
  return [code, ...testsOf(old).map((each) => old?.textOf(each))].join('\n');
}
