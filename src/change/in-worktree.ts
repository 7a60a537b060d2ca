import { announced } from '../core/announce.js';
import { hasCode, messageOf } from '../core/errors.js';
import { type Gate, type Verdict, wrapGate } from '../core/gate.js';
import { overriding, passThrough } from '../core/scope.js';
import { isSnapshot, type Snapshot } from '../git/snapshot.js';
import type { Contents, Worktree } from '../git/worktree/worktree.js';
import { SandboxRefusal } from '../sandbox/refusal.js';
import { verdictOn } from './findings.js';

/** Resets a worktree to `contents` and installs its packages. Resolves to a verdict only if the install fails. */
export function placeCandidate(
  worktree: Worktree,
  contents: Contents,
  signal: AbortSignal,
): Promise<Verdict | undefined> {
  return worktree
    .inTurn(() => worktree.place(contents, signal))
    .then(
      () => undefined,
      (error) => {
        if (!hasCode(error, 'inconclusive')) throw error;
        if (error instanceof SandboxRefusal) return { status: 'inconclusive', findings: [error.finding] };
        const fix = 'Make the manifests and the lock file agree, so that a fresh clone installs.';
        return verdictOn([{ rule: 'install-failed', severity: 'error', message: messageOf(error), fix }]);
      },
    );
}

/** Wraps a gate to check a fresh copy of its subject in a worktree, free of what an author or earlier gate left. */
export function inWorktree<Subject extends Snapshot>(
  gate: Gate<Subject>,
  worktree: Worktree,
  contentsOf: (subject: Subject) => Contents | Promise<Contents>,
): Gate<Subject> {
  return wrapGate(gate, async (subject, context = {}) => {
    const { scope = passThrough() } = context;
    const place = async () => placeCandidate(worktree, await contentsOf(subject), scope.signal);
    const failure = await announced(place());
    if (failure) return failure;
    // An approval request outlives the worktree, so its subject must point at the project's directory.
    const lasting = (shown: unknown) =>
      isSnapshot(shown) && shown.dir === worktree.dir ? { ...shown, dir: subject.dir } : shown;
    const asking = overriding(scope, ({ ask }) => ({
      ask: (name, question) => ask(name, { ...question, subject: lasting(question.subject) }),
    }));
    return gate.check({ ...subject, dir: worktree.dir }, { ...context, scope: asking, isPlaced: true });
  });
}
