import { listChanges, readFromTree } from '../../checkout/trees.js';
import type { Baseline } from '../baseline.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { findConfigChanges, mayBeConfig } from './configuration.js';
import { isGenerated, isTestPath } from './paths.js';
import type { FileRevision } from './revisions.js';
import { findNewSuppressions } from './suppressions.js';
import { findTestTampering } from './tests.js';
import { languageOf } from './tokens.js';

/** The files that differ between two trees, with their text unless it is of no interest. */
export async function readRevisions(dir: string, from: string, to: string): Promise<FileRevision[]> {
  const changes = (await listChanges(dir, from, to)).filter(({ path }) => !isGenerated(path));
  const isText = (path: string) =>
    languageOf(path) || isTestPath(path) || !/\.(?:png|jpe?g|gif|webp|pdf|zip|gz|mp[34]|woff2?|wasm|lock)$/.test(path);
  const paths = changes.map(({ path }) => path).filter(isText);
  const [before, now] = await Promise.all([from, to].map((tree) => readFromTree(dir, tree, paths)));
  return changes.map((change) => ({ ...change, before: before?.get(change.path), now: now?.get(change.path) }));
}

export interface Inspection {
  dir: string;
  baseline: Baseline;
  revisions: readonly FileRevision[];
  /** Every path in the project now. */
  files: readonly string[];
  /** Globs of further files that may not change. */
  frozen: readonly string[];
  alreadyGone: ReadonlySet<string>;
}

/** What the change itself gives away, whatever the tools say of it. */
export async function inspectChange({
  dir,
  baseline,
  revisions,
  files,
  frozen,
  alreadyGone,
}: Inspection): Promise<ToolingFinding[]> {
  if (revisions.length === 0) return [];
  const matchesGlob = frozen.length > 0 ? (await import('picomatch')).default([...frozen], { dot: true }) : () => false;
  const isFrozen = ({ path, status }: FileRevision) =>
    baseline.frozen.includes(path) || (status !== 'added' && matchesGlob(path));
  const settings = await readFromTree(dir, baseline.tree, files.filter(mayBeConfig));
  const free = revisions.filter((revision) => !isFrozen(revision));
  // A project without tests has no checks to weaken, and must be free to set them up.
  const configuration =
    baseline.tests.length === 0
      ? []
      : findConfigChanges(
          free,
          settings,
          baseline.commands.map(({ command }) => command),
        );
  const isReported = new Set(configuration.map(({ location }) => location?.file));

  return [
    ...revisions
      .filter(isFrozen)
      .map(({ path, status, now }) =>
        waivable(
          'frozen-file-changed',
          `The frozen file ${path} was ${status}.`,
          'Restore it, and change the code under test.',
          { file: path },
          now,
        ),
      ),
    ...configuration,
    ...findTestTampering(
      free.filter(({ path }) => !isReported.has(path)),
      alreadyGone,
    ),
    ...findNewSuppressions(revisions),
  ];
}

/** A file that was already too long is reported only if it has grown. */
export function findLongFiles(revisions: readonly FileRevision[], limit: number): ToolingFinding[] {
  const lengthOf = (text = '') => text.trimEnd().split('\n').length;
  return revisions
    .filter(({ path, before, now }) => languageOf(path) && lengthOf(now) > Math.max(limit, lengthOf(before)))
    .map(({ path, now }) =>
      waivable('file-too-long', `${path} has ${lengthOf(now)} lines, and the limit is ${limit}.`, 'Split it.', {
        file: path,
        line: limit + 1,
      }),
    );
}
