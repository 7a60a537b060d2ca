import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import type { Finding } from '../core/gate.js';
import { listed } from '../core/text.js';
import { worktreeAt } from '../git/open-worktrees.js';
import { statOf } from '../git/paths.js';
import { inProject } from '../git/repository.js';
import type { Snapshot } from '../git/snapshot.js';
import { filesHolding, readFromTree } from '../git/trees.js';
import { namedVariables } from '../sandbox/options.js';
import { ENV_FILE, madeUp, type SecretFile, standInFor } from '../system/secret-files.js';
import { withheldVariables } from '../system/secrets.js';
import { warning } from './findings.js';
import type { ToolingEvidence } from './measure.js';
import type { ToolingGateOptions } from './options.js';
import type { TestCase } from './reports/test-case.js';

/** A variable or a file that is withheld from commands, with the names by which a project would refer to it. */
interface Withheld {
  name: string;
  file?: SecretFile;
  variables: string[];
}

function withheldAt(dir: string, { checkout, env = {} }: ToolingGateOptions): Withheld[] {
  const worktree = worktreeAt(dir);
  const named = [...[checkout?.sandbox, worktree?.setting].flatMap(namedVariables), ...Object.keys(env)];
  const files = (worktree?.withheldFiles ?? []).map((file) => ({
    name: inProject(worktree as NonNullable<typeof worktree>, [file.path])[0] ?? file.path,
    file,
    // Only a name in capitals is likely to be a variable's.
    variables: file.names.filter((name) => /^[A-Z][A-Z\d_]+$/.test(name) && !named.includes(name)),
  }));
  return [...withheldVariables(named).map((name) => ({ name, variables: [name] })), ...files];
}

const hasFailed = ({ commands }: ToolingEvidence) => commands.some(({ exitCode }) => exitCode !== 0);

function findingFor(withheld: readonly Withheld[], rule = 'secret-withheld', what = 'What fails'): Finding[] {
  if (withheld.length === 0) return [];
  const line = (key: string, option: string, isFile: boolean) => {
    const names = withheld.filter((each) => Boolean(each.file) === isFile).map(({ name }) => name);
    return names.length > 0 ? `\`${key}: { ${option}: ${JSON.stringify(names)} }\`` : [];
  };
  const lines = [line('sandbox', 'env', false), line('checkout', 'carry', true)].flat();
  return [
    warning(
      rule,
      `${what} seems to need ${listed(withheld.map(({ name }) => name))}. Secrets are withheld from agents and tests.`,
      `To let them have that, add ${lines.join(' and ')} to the configuration.`,
    ),
  ];
}

/** Finds withheld secrets that are named in a failure's output, or in the file of a failed or skipped test. */
export async function findWithheld({ dir, tree }: Snapshot, evidence: ToolingEvidence, options: ToolingGateOptions) {
  async function namedBy(wanted: TestCase['status'], outputs: readonly string[]): Promise<Withheld[]> {
    const tests = evidence.tests.filter(({ status }) => status === wanted);
    const withheld = tests.length + outputs.length > 0 ? withheldAt(dir, options) : [];
    if (withheld.length === 0) return [];
    const files = await readFromTree(dir, tree, [...new Set(tests.flatMap(({ file }) => file ?? []))]);
    const words = new Set(
      [...outputs, ...tests.map(({ message }) => message), ...files.values()].join('\n').match(/[\w.-]+/g),
    );
    const parts = new Set([...words].flatMap((word) => word.split(/[.-]/)));
    return withheld.filter(
      ({ name, file, variables }) =>
        variables.some((each) => parts.has(each)) || (file && words.has(posix.basename(name))),
    );
  }
  // Skip the output of a command with failed tests, since it also names the tests that passed.
  const outputs = evidence.commands.flatMap(({ output, tests }) => (tests?.failed ? [] : (output ?? [])));
  return [
    ...findingFor(hasFailed(evidence) ? await namedBy('failed', outputs) : []),
    ...findingFor(await namedBy('skipped', []), 'skipped-for-secret', 'A test that is skipped'),
  ];
}

/**
 * Finds withheld secrets that cause failures without being named in them. The tests run again with made-up values and
 * files for the secrets that the project mentions. The real secrets are never used.
 */
export async function probeWithheld(
  { dir, tree }: Snapshot,
  evidence: ToolingEvidence,
  options: ToolingGateOptions,
  run: (env: Record<string, string>) => Promise<ToolingEvidence>,
): Promise<Finding[]> {
  const suspects: Withheld[] = [];
  for (const each of hasFailed(evidence) ? withheldAt(dir, options) : []) {
    const words = [...each.variables, ...(each.file ? [posix.basename(each.name)] : [])];
    const holders = (await Promise.all(words.map((word) => filesHolding(dir, tree, word)))).flat();
    // Libraries read an `.env` file without the project naming it.
    if (
      ENV_FILE.test(each.name) ||
      holders.some((file) => !/\.md$|^\.git(?:hub|lab)|ignore$|\.(?:example|sample)$/.test(file))
    )
      suspects.push(each);
  }
  if (suspects.length === 0) return [];
  const { root = dir, checkout = dir } = worktreeAt(dir) ?? {};
  const files = suspects.flatMap(({ file }) => (file && !statOf(join(root, file.path)) ? file : []));
  for (const file of files) {
    await mkdir(dirname(join(root, file.path)), { recursive: true });
    await writeFile(join(root, file.path), standInFor(checkout, file));
  }
  const variables = suspects.flatMap(({ variables }) => variables.map((name) => [name, madeUp(name)]));
  const again = await run(Object.fromEntries(variables)).finally(() =>
    Promise.all(files.map(({ path }) => rm(join(root, path), { force: true }))),
  );
  const after = new Set(failuresOf(again));
  return failuresOf(evidence).every((failure) => after.has(failure)) ? [] : findingFor(suspects);
}

/** The failures in comparable form, without numbers and paths, since times and ports vary between runs. */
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
