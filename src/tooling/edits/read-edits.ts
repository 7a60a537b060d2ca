import { posix } from 'node:path';
import type { Finding } from '../../core/gate.js';
import { filesHolding } from '../../git/trees.js';
import { type Outline, outlineOf } from '../../syntax/outline.js';
import { languageOf, MAX_SOURCE_LENGTH } from '../../syntax/source.js';
import { isCode, isTestPath } from '../tampering/paths.js';
import { type FileRevision, revisionOf } from '../tampering/revisions.js';
import { findCodeEdits, onlyTestCode, type Retitled } from './code-edits.js';
import { findDataEdits } from './data-edits.js';
import type { TestEdit } from './edit.js';
import { NO_RENAMES, type Renames, withNewNames } from './renames.js';
import type { Compared } from './support.js';

/** What a change did to the tests. */
export interface TestChanges {
  edits: TestEdit[];
  renames: Renames;
  /** The titles of the tests that were removed with the code that they tested. */
  wentWithCode: string[];
  /** Info findings that record the renames and those removed tests. */
  facts: Finding[];
  retitled: Retitled[];
  /** The changed tests, helpers and fixtures, wherever they are kept. */
  paths: string[];
  /** Files of code that could be compared only as text, each with the reason. */
  unexamined: [path: string, reason: string][];
  /** The literal titles in the old test code, by file. Any other title is generated at run time. */
  titles: Map<string, Set<string>>;
}

const NOTHING: Outline = { tests: [], shared: [], imports: new Map() };
const NAMED_LIKE_SUPPORT = /helper|util|support|mock|fake|stub|fixture|factor|testing|harness/i;
const NEVER_SUPPORT = /\.(?:md|rst|lock)$|(?:^|\/)(?:\.|package(?:-lock)?\.json$|[tj]sconfig)/;

export async function readTestChanges(
  given: readonly FileRevision[],
  support: readonly string[] = [],
  renames = NO_RENAMES,
): Promise<TestChanges> {
  // The old tests are read as if they had always used the new names.
  const revisions = given.map((each) => {
    const before = each.before && withNewNames(each.before, renames);
    return before === each.before ? each : revisionOf(each, before, each.now);
  });
  const compared: Compared[] = [];
  const data: FileRevision[] = [];
  const unexamined: TestChanges['unexamined'] = [];
  const isTestSide = (path: string) => isTestPath(path) || support.includes(path);

  for (const revision of revisions) {
    const { path, status, before, now } = revision;
    const holdsTests =
      isTestSide(path) || (path.endsWith('.rs') && /#\[(?:cfg\(test|(?:\w+::)*test)/.test(`${before}${now}`));
    const reason = isCode(path) && (holdsTests || status !== 'deleted') ? await whyUnread(revision) : undefined;
    if (reason) unexamined.push([path, reason]);
    if (!holdsTests) continue;
    if (reason || !languageOf(path)) {
      if (isTestSide(path)) data.push(revision);
      continue;
    }
    const [old = NOTHING, current = NOTHING] = (await revision.sources()).map((source) => {
      const outline = source ? outlineOf(source) : NOTHING;
      return support.includes(path) ? outline : onlyTestCode(path, outline);
    });
    compared.push({ path, status, old, now: current });
  }
  const { edits: all, retitled } = findCodeEdits(
    compared,
    revisions.map(({ path }) => path),
  );
  const removedCodeIn = ({ removedTest = '' }: TestEdit) =>
    renames.removed.find((name) => removedTest.match(/[\w$]+/g)?.includes(name));
  const [gone, edits] = [all.filter(removedCodeIn), all.filter((edit) => !removedCodeIn(edit))];
  const fact = (rule: string, message: string, file?: string): Finding => ({
    rule,
    severity: 'info',
    message,
    location: file ? { file } : undefined,
  });
  return {
    renames,
    wentWithCode: gone.flatMap(({ test }) => test ?? []),
    facts: [
      ...Array.from(renames.renamed, ([from, to]) =>
        fact('code-renamed', `${from} was renamed to ${to}, in the tests too.`),
      ),
      ...gone.map((edit) =>
        fact('code-removed', `${edit.headline} So was ${removedCodeIn(edit)}, which it tested.`, edit.file),
      ),
    ],
    edits: [
      ...edits,
      ...findDataEdits(data).map(
        (edit): TestEdit => (isCode(edit.file) || /\.(?:ba)?sh$/.test(edit.file) ? asUnread(edit) : edit),
      ),
    ],
    retitled,
    paths: revisions.map(({ path }) => path).filter(isTestSide),
    unexamined,
    titles: new Map(compared.map(({ path, old }) => [path, new Set(old.tests.map(({ title }) => title))])),
  };
}

function asUnread(edit: TestEdit): TestEdit {
  return {
    ...edit,
    kind: 'changed',
    rule: 'test-changed',
    headline: `The tests in ${edit.file} were changed or removed.`,
  };
}

async function whyUnread(revision: FileRevision): Promise<string | undefined> {
  const { path, before = '', now = '' } = revision;
  if (!languageOf(path)) return 'its language is not one that we can read';
  if (Math.max(before.length, now.length) > MAX_SOURCE_LENGTH || revision.isHuge)
    return `it has more than ${MAX_SOURCE_LENGTH.toLocaleString('en')} characters`;
  const [old, current] = await revision.sources();
  const broken = [current, old].find((source) => source?.errorAt !== undefined);
  return (
    broken &&
    `${broken === old ? 'its old version' : 'it'} does not parse at line ${broken.lineAt(broken.errorAt ?? 0)}`
  );
}

/** Finds fixtures and helpers outside the test folders: changed files that only tests refer to. */
export async function findSupport(
  dir: string,
  baseTree: string,
  revisions: readonly FileRevision[],
): Promise<string[]> {
  const candidates = revisions.filter(
    ({ path, status }) =>
      status !== 'added' &&
      !isTestPath(path) &&
      !NEVER_SUPPORT.test(path) &&
      (!isCode(path) || NAMED_LIKE_SUPPORT.test(path)),
  );
  const support: string[] = [];
  for (const { path } of candidates.slice(0, 50)) {
    const { base, name } = posix.parse(path);
    const naming = (await filesHolding(dir, baseTree, isCode(path) ? name : base)).filter(
      (file) => file !== path && isCode(file),
    );
    // A helper that has its own test file is code under test, not test support.
    const isTested = naming.some((file) => posix.basename(file).includes(name));
    if (naming.length > 0 && naming.every(isTestPath) && !(isCode(path) && isTested)) support.push(path);
  }
  return support;
}
