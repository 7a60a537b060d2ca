import { type Gate, hasErrors, type Verdict } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import type { Snapshot } from '../git/snapshot.js';
import { listChanges, readFromTree } from '../git/trees.js';
import { ENV_FILE, KEY_FILE } from '../system/secret-files.js';
import { findSecrets, PLAINLY_FAKE, UNGUESSABLE } from '../system/secrets.js';
import { type ToolingFinding, waivable } from '../tooling/findings.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { isTestPath } from '../tooling/tampering/paths.js';
import { applyWaivers, askForWaivers, type UsedWaiver } from '../tooling/waivers.js';

const RULE = 'must-not-commit';
const PACKAGES = /^(?:.*?\/)??(?:node_modules|\.venv)\//s;
const WAIVER_TASK = `The findings below are files that seem to hold a key or a password, and so may not be committed unless you
waive it. Waive one only if the diff shows that the value is made up, and opens nothing. When in doubt, do not waive.`;

const isSecretFile = (file: string) => ENV_FILE.test(file) || KEY_FILE.test(file);

type Waivers = Pick<ToolingGateOptions, 'waivers' | 'waiverReviewer'>;

/**
 * Fails a draft that adds secrets or installed packages. The author must remove them, since dropping the files here
 * would commit a tree that was never checked.
 */
export function secretsGate(
  name: string,
  { waivers = [], waiverReviewer }: Waivers,
  secrets: () => Promise<readonly string[]>,
): Gate<Snapshot, Verdict & { waivers: UsedWaiver[] }> {
  return {
    name,
    async check(draft, context = {}) {
      const { scope = passThrough(), author } = context;
      const found = await findUnfit(draft, await secrets());
      const open = applyWaivers(found.findings, waivers, author?.name).findings;
      const asks = waiverReviewer && waiverReviewer.name !== author?.name && found.areAllFake;
      const granted = asks ? await askForWaivers(waiverReviewer, open, draft, { ...context, scope }, WAIVER_TASK) : [];
      const { findings, used } = applyWaivers(found.findings, [...waivers, ...granted], author?.name);
      return { status: hasErrors(findings) ? 'failed' : 'passed', findings, waivers: used };
    },
  };
}

/**
 * Finds the files that may not be committed. A key may be waived in a test or a fixture, and elsewhere only if it is
 * plainly fake and in no new `.env` or key file. Only a person may waive a key that looks real, and nobody may waive
 * one that this machine uses.
 */
async function findUnfit(
  { dir, base, tree }: Snapshot,
  secrets: readonly string[],
): Promise<{ findings: ToolingFinding[]; areAllFake: boolean }> {
  const changes = (await listChanges(dir, base, tree)).filter(({ status }) => status !== 'deleted');
  const packages = new Set(changes.flatMap(({ path }) => PACKAGES.exec(path)?.[0] ?? []));
  const paths = changes.flatMap(({ path }) => (PACKAGES.test(path) ? [] : path));
  const [before, now] = await Promise.all([base, tree].map((side) => readFromTree(dir, side, paths)));
  const inUse = secrets.filter((value) => UNGUESSABLE.test(value) && !PLAINLY_FAKE.test(value));
  const findings = Array.from(
    packages,
    (file): ToolingFinding => ({
      rule: RULE,
      severity: 'error',
      message: `${file} holds installed packages.`,
      fix: 'Have git ignore the folder.',
      location: { file },
    }),
  );
  let areAllFake = true;
  for (const file of paths) {
    const [old, text = ''] = [before?.get(file), now?.get(file)];
    const leaked = inUse.filter((secret) => text.includes(secret) && !old?.includes(secret));
    const keys = [...leaked, ...findSecrets(text).filter((key) => !old?.includes(key))];
    if (keys.length === 0 && !isSecretFile(file)) continue;
    const line = keys[0] ? text.slice(0, text.indexOf(keys[0])).split('\n').length : undefined;
    const message =
      keys.length > 0 ? `${file} holds what looks like a key.` : `${file} is named like a file of secrets.`;
    const fix = 'Take the secret out, or have git ignore the file.';
    const { waiverId, ...finding } = waivable(RULE, message, fix, { file, line }, keys.length > 0 ? keys.join() : text);
    const isFake = keys.every((key) => PLAINLY_FAKE.test(key) || key.startsWith('-----'));
    const isFixture = isTestPath(file) || (isFake && (old !== undefined || !isSecretFile(file)));
    findings.push(isFixture && leaked.length === 0 ? { ...finding, waiverId } : finding);
    areAllFake &&= isFake && (isTestPath(file) || keys.every((key) => !key.startsWith('-----')));
  }
  return { findings, areAllFake };
}
