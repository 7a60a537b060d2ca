import { callOf, findAll } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isTestPath } from '../tampering/paths.js';
import type { FileRevision } from '../tampering/revisions.js';

const FOCUS = /^(?:describe|suite|context|it|test)(?:\.\w+)*\.only\b|^(?:fdescribe|fit)$/;

const focusedIn = (source: Source | undefined) =>
  source?.path.endsWith('.py') === false ? findAll(source.root, (code) => FOCUS.test(callOf(code)?.callee ?? '')) : [];

/** Finds a new `.only` in a static check. When the tests are run, their reports show which ones it excluded. */
export async function findNewFocus(revisions: readonly FileRevision[]): Promise<ToolingFinding[]> {
  const findings: ToolingFinding[] = [];
  for (const { path, sources } of revisions.filter(({ path }) => isTestPath(path))) {
    const [old, now] = await sources();
    const fresh = focusedIn(now)[focusedIn(old).length];
    if (!now || !fresh) continue;
    const message = `A new ${callOf(fresh)?.callee} in ${path} keeps the other tests from running.`;
    findings.push(
      waivable('test-skipped', message, 'Let them all run.', { file: path, line: now.lineAt(fresh.start) }),
    );
  }
  return findings;
}
