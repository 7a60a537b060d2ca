import { matcherOf } from '../core/globs.js';
import { PathSet } from '../git/path-set.js';
import { repositoryOf } from '../git/repository.js';
import type { Snapshot } from '../git/snapshot.js';
import { readFromTree } from '../git/trees.js';
import type { Baseline } from './baseline.js';
import { findNewDependencies } from './dependencies.js';
import { findDoctestEdits } from './edits/doctests.js';
import { errorFor, notExamined } from './edits/judge-edits.js';
import { findSupport, readTestChanges, type TestChanges } from './edits/read-edits.js';
import { findRenames } from './edits/renames.js';
import { type ToolingFinding, waivable } from './findings.js';
import type { ToolingGateOptions } from './options.js';
import { findAutomationChanges } from './shortcuts/automation.js';
import { findSourceShortcuts } from './shortcuts/source.js';
import { findConfigChanges } from './tampering/configuration.js';
import { isTestPath } from './tampering/paths.js';
import { type FileRevision, readRevisions } from './tampering/revisions.js';
import { findRuleFiles, mayBeConfig, OUR_SETTINGS } from './tampering/rule-files.js';
import { findNewSuppressions } from './tampering/suppressions.js';

/** What static analysis of a change shows, before anything runs. */
export interface Reading {
  revisions: FileRevision[];
  changes: TestChanges;
  /** All findings except those about `changes.edits`, which are judged later. */
  findings: ToolingFinding[];
}

/** The parts of a baseline that static analysis needs. Without `tests`, file names show if the project has tests. */
export type Before = Pick<Baseline, 'tree'> & Partial<Pick<Baseline, 'tests' | 'commands' | 'frozen'>>;

const FROZEN_FIX =
  'Restore it, and change the code under test. If a frozen test is wrong, correct it and give your reason under "concerns": a reviewer or a person then decides.';

export async function revisionsOf({ dir, tree, leftOut }: Snapshot, from: string): Promise<FileRevision[]> {
  const [revisions, { prefix }] = await Promise.all([readRevisions(dir, from, tree), repositoryOf(dir)]);
  // Skip the user's untracked files, which a baseline of their directory includes and this tree does not.
  const own = new PathSet(leftOut);
  return revisions.filter(({ path }) => !own.has(prefix + path));
}

/** `files` is every path in the project now. */
export async function readChange(
  snapshot: Snapshot,
  before: Before,
  files: readonly string[],
  { frozen: globs = [], ruleFiles = [] }: ToolingGateOptions,
): Promise<Reading> {
  const { dir } = snapshot;
  const revisions = await revisionsOf(snapshot, before.tree);
  const matchesGlob = await matcherOf(globs);
  const isLocked = ({ path, status }: FileRevision) => status !== 'added' && matchesGlob(path);
  const free = revisions.filter((revision) => !isLocked(revision));

  // A project without tests has no checks to weaken, and must be free to set them up.
  const hasTests = before.tests ? before.tests.length > 0 : files.some(isTestPath);
  const starts = revisions.length > 0 ? [...files.filter(mayBeConfig), ...ruleFiles] : [];
  const { rules, testScripts } = await findRuleFiles(
    starts,
    before.commands ?? [],
    (paths) => readFromTree(dir, before.tree, paths),
    files,
    before.tests?.flatMap(({ file, name }) => (file ? [] : name)) ?? [],
  );
  for (const path of ruleFiles) rules.add(path);
  const judged = free.filter(({ path }) => hasTests || OUR_SETTINGS.test(path) || ruleFiles.includes(path));
  const configuration = await findConfigChanges(judged, rules);
  const isReported = new Set(configuration.map(({ location }) => location?.file));
  const rest = free.filter(({ path }) => !isReported.has(path));
  const changes = await readTestChanges(
    rest,
    [...testScripts, ...(await findSupport(dir, before.tree, rest))],
    await findRenames(snapshot, rest),
  );

  // A file that a red check froze may still gain tests, since a reviewer may ask for more.
  const isRed = (path: string) => before.frozen?.includes(path) === true;
  const edited = new Set(changes.edits.map(({ file }) => file));
  const broken = revisions.filter(
    (each) => isLocked(each) || (isRed(each.path) && (each.status === 'deleted' || edited.has(each.path))),
  );
  const findings = [
    ...changes.facts,
    ...broken.map(({ path, status, now }) =>
      waivable('frozen-file-changed', `The frozen file ${path} was ${status}.`, FROZEN_FIX, { file: path }, now),
    ),
    ...configuration,
    ...(await findNewSuppressions(revisions)),
    ...(hasTests ? await findAutomationChanges(free) : []),
    ...(await findSourceShortcuts(
      snapshot,
      free.filter(({ path }) => !changes.paths.includes(path)),
    )),
    ...(await findNewDependencies(snapshot, revisions, files)),
    ...findDoctestEdits(free, before.tests ?? []).map((edit) => errorFor(edit)),
    ...notExamined(changes),
  ];
  return { revisions, findings, changes: { ...changes, edits: changes.edits.filter(({ file }) => !isRed(file)) } };
}
