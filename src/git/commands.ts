import { isSandboxOff, namedPaths, namedVariables, type SandboxSetting } from '../sandbox/options.js';
import { type Access, type ConfinedResult, type Request, Sandbox } from '../sandbox/sandbox.js';
import { packagesAbove } from '../sandbox/toolchains.js';
import { runCommand } from '../system/process.js';
import { knownSecrets, secretsInPaths } from '../system/secret-files.js';
import { childEnvironment, outputRedactor, type Redact } from '../system/secrets.js';
import { withTempDir } from '../system/temp-dir.js';
import { type Variables, variablesFor, worktreeAt } from './open-worktrees.js';

/** The environment for a command in `dir`. It keeps only the secrets named by `setting` or the worktree's setting. */
export function environmentIn(dir: string, extra: Variables = {}, setting?: SandboxSetting): Record<string, string> {
  const named = [setting, worktreeAt(dir)?.setting].flatMap(namedVariables);
  return childEnvironment({ ...variablesFor(dir), ...extra }, named);
}

/** Runs a command, in the sandbox of the worktree that it starts in. */
export function runIn(request: Request, access?: Access): Promise<ConfinedResult> {
  return worktreeAt(request.cwd)?.sandbox?.run(request, access) ?? runCommand(request);
}

/**
 * The secret values to redact: the user's known secrets, those in the user's untracked files (whether copied to the
 * worktree or withheld), and those in the paths that the sandbox settings expose.
 */
export function secretsAt(dir: string, extra: Variables = {}, setting?: SandboxSetting): string[] {
  const worktree = worktreeAt(dir);
  return [
    ...knownSecrets(dir, extra),
    ...(worktree?.secretFiles ?? []).flatMap(({ values }) => values),
    ...secretsInPaths([setting, worktree?.setting].flatMap(namedPaths)),
  ];
}

export function redactorAt(dir: string, extra?: Variables): Redact {
  return outputRedactor(secretsAt(dir, extra));
}

/** Gives `work` a function that runs sandboxed commands in `dir`. Outside a worktree, all of `dir` is writable. */
export async function withSandboxAt<T>(
  dir: string,
  setting: SandboxSetting | undefined,
  work: (run: (request: Request) => Promise<ConfinedResult>) => Promise<T>,
): Promise<T> {
  const access = { needsNetwork: true };
  if (worktreeAt(dir) || isSandboxOff(setting)) return work((request) => runIn(request, access));
  return withTempDir((folder) => {
    const sandbox = new Sandbox({ root: dir, folder, read: () => packagesAbove(dir) }, setting || {});
    return work((request) => sandbox.run(request, access));
  });
}
