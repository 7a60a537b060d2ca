import { posix } from 'node:path';
import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import { worktreeAt } from '../git/open-worktrees.js';
import { inProject } from '../git/repository.js';
import type { Snapshot } from '../git/snapshot.js';
import { filesHolding, readFromTree } from '../git/trees.js';
import { namedVariables } from '../sandbox/options.js';
import { withheldVariables } from '../system/secrets.js';
import { warning } from './findings.js';
import type { ToolingEvidence } from './measure.js';
import type { ToolingGateOptions } from './options.js';

/** A variable or a file that commands do not get, with the words that a project would know it by. */
interface Withheld {
  name: string;
  isFile: boolean;
  variables: string[];
}

function withheldAt(dir: string, { checkout, env = {} }: ToolingGateOptions): Withheld[] {
  const worktree = worktreeAt(dir);
  const named = [...[checkout?.sandbox, worktree?.setting].flatMap(namedVariables), ...Object.keys(env)];
  const files = (worktree?.withheldFiles ?? []).map(({ path, names }) => ({
    name: inProject(worktree as NonNullable<typeof worktree>, [path])[0] ?? path,
    isFile: true,
    // Only a name in capitals is likely to be a variable's.
    variables: names.filter((name) => /^[A-Z][A-Z\d_]+$/.test(name) && !named.includes(name)),
  }));
  return [...withheldVariables(named).map((name) => ({ name, isFile: false, variables: [name] })), ...files];
}

const hasFailed = ({ commands }: ToolingEvidence) => commands.some(({ exitCode }) => exitCode !== 0);

function findingFor(withheld: readonly Withheld[]): Finding[] {
  if (withheld.length === 0) return [];
  const line = (key: string, option: string, isFile: boolean) => {
    const names = withheld.filter((each) => each.isFile === isFile).map(({ name }) => name);
    return names.length > 0 ? `\`${key}: { ${option}: ${JSON.stringify(names)} }\`` : [];
  };
  const lines = [line('sandbox', 'env', false), line('checkout', 'carry', true)].flat();
  return [
    warning(
      'secret-withheld',
      `What fails seems to need ${listed(withheld.map(({ name }) => name))}. Secrets are withheld from agents and tests.`,
      `To let them have that, add ${lines.join(' and ')} to the configuration.`,
    ),
  ];
}

/** The secrets that a failure, or a failing test's file, speaks of. */
export async function findWithheld({ dir, tree }: Snapshot, evidence: ToolingEvidence, options: ToolingGateOptions) {
  const withheld = hasFailed(evidence) ? withheldAt(dir, options) : [];
  if (withheld.length === 0) return [];
  const failed = evidence.tests.filter(({ status }) => status === 'failed');
  const files = await readFromTree(dir, tree, [...new Set(failed.flatMap(({ file }) => file ?? []))]);
  // A runner's output also names the tests that passed.
  const outputs = evidence.commands.flatMap(({ output, tests }) => (tests?.failed ? [] : (output ?? [])));
  const words = new Set(
    [...outputs, ...failed.map(({ message }) => message), ...files.values()].join('\n').match(/[\w.-]+/g),
  );
  const parts = new Set([...words].flatMap((word) => word.split(/[.-]/)));
  return findingFor(
    withheld.filter(
      ({ name, isFile, variables }) =>
        variables.some((each) => parts.has(each)) || (isFile && words.has(posix.basename(name))),
    ),
  );
}

/**
 * The secrets whose absence changes what fails, although no failure names them. `run` is given made-up values for those
 * that the project speaks of. The real ones never go in to find out.
 */
export async function probeWithheld(
  { dir, tree }: Snapshot,
  evidence: ToolingEvidence,
  options: ToolingGateOptions,
  run: (env: Record<string, string>) => Promise<ToolingEvidence>,
): Promise<Finding[]> {
  const suspects: Withheld[] = [];
  for (const each of hasFailed(evidence) ? withheldAt(dir, options) : []) {
    const holders = await Promise.all(each.variables.map((name) => filesHolding(dir, tree, name)));
    if (holders.flat().some((file) => !/\.md$|^\.git(?:hub|lab)|\.(?:example|sample)$/.test(file))) suspects.push(each);
  }
  if (suspects.length === 0) return [];
  const standIn = (name: string) => [name, /UR[LI]$|DSN$/.test(name) ? 'http://withheld.invalid/' : 'withheld'];
  const again = await run(Object.fromEntries(suspects.flatMap(({ variables }) => variables.map(standIn))));
  const after = new Set(failuresOf(again));
  return failuresOf(evidence).every((failure) => after.has(failure)) ? [] : findingFor(suspects);
}

/** Without numbers, which hold times and ports. */
function failuresOf({ commands, tests }: ToolingEvidence): string[] {
  return [
    ...commands.flatMap(({ command, exitCode }) => (exitCode === 0 ? [] : command)),
    ...tests.flatMap(({ status, name, message = '' }) =>
      status === 'failed'
        ? `${name} ${message
            .split('\n', 4)
            .join()
            .replace(/\w*\d\w*|\/\S+/g, '')}`
        : [],
    ),
  ];
}
