import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Agent } from '../../agent/agent.js';
import { optional } from '../../agent/lenient.js';
import { hasCode } from '../../core/errors.js';
import type { Scope } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { environmentIn, runIn } from '../../git/commands.js';
import type { Contents, Worktree } from '../../git/worktree/worktree.js';
import { shellQuote } from '../../system/process.js';
import { asText, type Convention, inConvention, type Wording } from './convention.js';

const PROGRAM = 'node_modules/.bin/commitlint';
const TIMEOUT_MS = 60_000;
const TASK =
  "The project's commitlint refuses this commit message. Write one that it accepts and that says the same. Its configuration is in the directory.";

/** Where the project's own commitlint runs: on a commit whose configuration no author has touched. */
export interface Linter {
  worktree: Worktree;
  contents: Contents;
  agent: Agent;
}

/**
 * Formats a commit message in the repository's convention. If commitlint rejects it, an agent rewrites it once. If that
 * is rejected too, the first message is returned with a `warning`.
 */
export async function messageFor(
  scope: Scope,
  wording: Wording,
  convention: Convention | undefined,
  linter: Linter,
): Promise<{ message: string; warning?: string }> {
  const message = inConvention(wording, convention ?? { isConventional: true });
  const problems =
    convention?.hasCommitlint && (await scope.step('lint', ({ signal }) => lint(message, linter, signal)));
  if (!problems) return { message };
  const reply = await linter.agent
    .ask({
      task: TASK,
      inputs: [
        { name: 'the message', content: message },
        { name: 'what commitlint says', content: problems },
      ],
      schema: z.object({ message: optional('The whole message') }),
      purpose: 'commit-message',
      scope,
      workspace: { dir: linter.worktree.dir, access: 'read' },
      lend: (call) =>
        linter.worktree
          .inTurn(() => linter.worktree.place(linter.contents, scope.signal))
          .then(() => call(linter.worktree.dir)),
    })
    .catch((error) => (hasCode(error, 'invalid-reply') ? { message: undefined } : Promise.reject(error)));
  const second = asText(reply.message ?? '').trim();
  if (second && !(await scope.step('lint again', ({ signal }) => lint(second, linter, signal))))
    return { message: second };
  return {
    message,
    warning: `The project's commitlint refuses "${message.split('\n')[0]}": ${excerpt(problems, 300)}`,
  };
}

/** Commitlint's problems with a message. Empty if it passes, or if commitlint is missing or cannot start. */
async function lint(message: string, { worktree, contents }: Linter, signal: AbortSignal): Promise<string> {
  await worktree.inTurn(() => worktree.place(contents, signal));
  const cwd = [worktree.dir, worktree.repository.root].find((dir) => existsSync(join(dir, PROGRAM)));
  if (!cwd) return '';
  const { exitCode, output } = await runIn({
    command: `${shellQuote(join(cwd, PROGRAM))} --color=false`,
    cwd,
    env: environmentIn(cwd),
    input: `${message}\n\nCountersign-Step: 1\n`,
    timeoutMs: TIMEOUT_MS,
    signal,
  });
  return exitCode === 0 ? '' : (output.match(/^✖.*\[[\w/-]+\]$/gm)?.join('\n') ?? '');
}
