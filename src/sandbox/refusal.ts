import { existsSync } from 'node:fs';
import { CountersignError } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import { nearestExisting } from './policy.js';

/** The finding for paths that the sandbox refused. It is a warning, since the author is not at fault. */
export function refusalOf(what: string, paths: readonly string[]): Finding & { fix: string } {
  const [first = '/'] = paths;
  const line = (key: string) => `\`sandbox: { ${key}: [${JSON.stringify(nearestExisting(first))}] }\``;
  return {
    rule: 'sandbox-refused',
    severity: 'warning',
    message: `The sandbox kept ${what} from ${listed(paths, 5)}.`,
    fix: `If that is needed, add ${existsSync(first) ? `${line('read')}, or \`write\`,` : line('write')} to the configuration. Temporary files belong in $TMPDIR${paths.some((path) => path.startsWith('/tmp/')) ? ', and with COUNTERSIGN_SANDBOX=bubblewrap commands have a /tmp of their own' : ''}.`,
  };
}

/** A command could not do its job, and the sandbox is why. */
export class SandboxRefusal extends CountersignError {
  constructor(readonly finding: ReturnType<typeof refusalOf>) {
    super('inconclusive', `${finding.message} ${finding.fix}`);
  }
}
