import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import { readJson, readJsonIfPresent, writeText } from '../core/files.js';
import type { Finding } from '../core/gate.js';
import { hash } from '../core/hash.js';
import { listed, plural } from '../core/text.js';
import { commitsByOthers } from '../git/history.js';
import { headOf, repositoryOf } from '../git/repository.js';
import { readSealed, writeSealed } from '../git/sealed.js';
import { type Baseline, checkBaseline } from '../tooling/baseline.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import type { Waiver } from '../tooling/waivers.js';

const MAX_KEPT_WAIVERS = 5000;

/** The file also keeps the flags that the baseline was taken with, so that `verify` checks the same things. */
export interface BaselineFile extends Baseline {
  settings?: ToolingGateOptions;
  /** The project's folder in its repository. */
  project?: string;
  /** The commit that the baseline was taken on. */
  head?: string | undefined;
}

/** Each project in a repository has its own baseline file. */
export async function defaultBaselineFile(dir: string): Promise<string> {
  const { stateDir, prefix } = await repositoryOf(dir);
  return join(stateDir, prefix ? `baseline-${hash(prefix).slice(0, 10)}.json` : 'baseline.json');
}

/** The project's own baseline file, or else the shared `baseline.json` if that file names no project. */
export async function findBaselineFile(dir: string): Promise<string> {
  const own = await defaultBaselineFile(dir);
  const shared = join((await repositoryOf(dir)).stateDir, 'baseline.json');
  const saved = existsSync(own) ? undefined : await readJsonIfPresent<BaselineFile>(shared);
  return saved && saved.project === undefined ? shared : own;
}

export async function saveBaseline(file: string, dir: string, baseline: Baseline, options: ToolingGateOptions) {
  const { commands, timeoutMs, retries, maxFileLines, frozen, coverage, skip, requires } = options;
  const settings = { commands, timeoutMs, retries, maxFileLines, frozen, coverage, skip, requires };
  const [{ prefix: project }, head] = await Promise.all([repositoryOf(dir), headOf(dir)]);
  await writeSealed(dir, file, JSON.stringify({ ...baseline, settings, project, head }));
}

/** Edits to the file are ignored: the baseline is read as it was saved, and `wasEdited` is set. */
export async function readBaseline(dir: string, file: string): Promise<BaselineFile & { wasEdited?: true }> {
  const saved = await readSealed(dir, file);
  if (saved?.wasEdited) return { ...checkBaseline(JSON.parse(saved.text), file), wasEdited: true };
  if (saved) return checkBaseline(await readJson(file), file);
  throw invalid(
    `There is no baseline at ${file}. Run \`countersign baseline\` before the work, or pass --base REF or --no-baseline.`,
  );
}

/** The file that caches the stop hook's last verdict on a project. */
export async function lastVerdictFile(dir: string): Promise<string> {
  return join((await repositoryOf(dir)).stateDir, `verdict-${hash(resolve(dir)).slice(0, 10)}.json`);
}

const waiversFile = async (dir: string) => join((await repositoryOf(dir)).stateDir, 'waivers.json');

export async function readKeptWaivers(dir: string): Promise<Waiver[]> {
  return (await readJsonIfPresent<Waiver[]>(await waiversFile(dir))) ?? [];
}

export async function keepWaivers(dir: string, waivers: readonly Waiver[]): Promise<void> {
  const all = [...(await readKeptWaivers(dir)), ...waivers].map(({ id, by, reason }) => ({ id, by, reason }));
  await writeText(await waiversFile(dir), JSON.stringify(all.slice(-MAX_KEPT_WAIVERS)));
}

export async function findStaleness(dir: string, { head }: BaselineFile): Promise<Finding[]> {
  const commits = head ? await commitsByOthers(dir, head) : [];
  const message = `The baseline is behind ${plural(commits.length, 'commit')} that others made, whose changes count as this work's: ${listed(commits, 5)}`;
  const fix = 'Use `verify --base REF` with the branch that they came from.';
  return commits.length > 0 ? [{ rule: 'baseline-behind', severity: 'warning', message, fix }] : [];
}
