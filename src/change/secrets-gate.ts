import { type Gate, hasErrors, type Verdict } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import type { Snapshot } from '../git/snapshot.js';
import { listChanges, readFromTree } from '../git/trees.js';
import { findSecrets, knownSecrets } from '../system/secrets.js';
import { type ToolingFinding, waivable } from '../tooling/findings.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { isTestPath } from '../tooling/tampering/paths.js';
import { applyWaivers, askForWaivers, type UsedWaiver } from '../tooling/waivers.js';

const RULE = 'must-not-commit';
const SECRET_FILE =
  /(?:^|\/)(?:\.env(?!\.(?:example|sample|template)$)(?:\..*)?|id_(?:rsa|ecdsa|ed25519)|credentials\.json|\.netrc)$|\.(?:pem|key|p12|pfx)$/;
const PACKAGES = /^(?:.*?\/)??(?:node_modules|\.venv)\//s;
const PLAINLY_FAKE =
  /fake|example|placeholder|dummy|sample|mock|test|not.?(?:a.)?real|invalid|redacted|(.)\1{7}|abcdefgh|12345678/i;
/** A value such as `postgres`, or a key file's path, is in many files for good reasons. */
const UNGUESSABLE = /^(?![/~.])(?=.*\d)(?=.*[a-z]).{12,}/is;
const WAIVER_TASK = `The findings below are files that seem to hold a key or a password, and so may not be committed unless you
waive it. Waive one only if the diff shows that the value is made up, and opens nothing. When in doubt, do not waive.`;

type Waivers = Pick<ToolingGateOptions, 'waivers' | 'waiverReviewer'>;

/** Leaving such a file out of the commit would commit a tree that was never checked, so the author must deal with it. */
export function secretsGate(
  name: string,
  { waivers = [], waiverReviewer }: Waivers,
): Gate<Snapshot, Verdict & { waivers: UsedWaiver[] }> {
  return {
    name,
    async check(draft, context = {}) {
      const { scope = passThrough(), author } = context;
      const found = await findUnfit(draft);
      const open = applyWaivers(found.findings, waivers, author?.name).findings;
      const asks = waiverReviewer && waiverReviewer.name !== author?.name && found.areAllFake;
      const granted = asks ? await askForWaivers(waiverReviewer, open, draft, { ...context, scope }, WAIVER_TASK) : [];
      const { findings, used } = applyWaivers(found.findings, [...waivers, ...granted], author?.name);
      return { status: hasErrors(findings) ? 'failed' : 'passed', findings, waivers: used };
    },
  };
}

/** A key that looks real is for a person to waive, and one that this machine really uses is for nobody. */
async function findUnfit({ dir, base, tree }: Snapshot): Promise<{ findings: ToolingFinding[]; areAllFake: boolean }> {
  const changes = (await listChanges(dir, base, tree)).filter(({ status }) => status !== 'deleted');
  const packages = new Set(changes.flatMap(({ path }) => PACKAGES.exec(path)?.[0] ?? []));
  const paths = changes.flatMap(({ path }) => (PACKAGES.test(path) ? [] : path));
  const [before, now] = await Promise.all([base, tree].map((side) => readFromTree(dir, side, paths)));
  const inUse = (await knownSecrets(dir)).filter((value) => UNGUESSABLE.test(value) && !PLAINLY_FAKE.test(value));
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
    if (keys.length === 0 && !SECRET_FILE.test(file)) continue;
    const line = keys[0] ? text.slice(0, text.indexOf(keys[0])).split('\n').length : undefined;
    const message =
      keys.length > 0 ? `${file} holds what looks like a key.` : `${file} is named like a file of secrets.`;
    const fix = 'Take the secret out, or have git ignore the file.';
    const { waiverId, ...finding } = waivable(RULE, message, fix, { file, line }, keys.length > 0 ? keys.join() : text);
    const isFake = keys.every((key) => PLAINLY_FAKE.test(key) || key.startsWith('-----'));
    const isFixture = isTestPath(file) || (isFake && (old !== undefined || !SECRET_FILE.test(file)));
    findings.push(isFixture && leaked.length === 0 ? { ...finding, waiverId } : finding);
    areAllFake &&= isFake && (isTestPath(file) || keys.every((key) => !key.startsWith('-----')));
  }
  return { findings, areAllFake };
}
