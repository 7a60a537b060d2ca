import { Agent } from '../agent/agent.js';
import { bullets, paragraphs } from '../agent/prompt.js';
import { restoreAndTell } from '../checkout/restore.js';
import { type Snapshot, snapshotKeepingIgnored } from '../checkout/snapshot.js';
import { announced } from '../core/announce.js';
import { type Assignment, type Author, Blocked } from '../core/author.js';
import type { Artifact } from '../core/gate.js';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import type { Scope } from '../core/scope.js';
import { formatFeedback } from '../report/markdown.js';
import type { AuthorClaim, CodeDraft } from './draft.js';

/** Who edits which checkout. */
export interface CodeAuthorOptions {
  dir: string;
  /** An agent whose client can edit files, or a function that does. */
  author: Agent | ((assignment: Omit<Assignment<CodeDraft>, 'scope'> & { signal: AbortSignal }) => unknown);
  /** What to do. Required for an agent. */
  task?: string;
  /** Passed to the agent's client. Default: `implement`. A revision's is always `fix`. */
  purpose?: string;
  /** The revision that the change is measured from. Default: HEAD. */
  base?: string;
  /** Lessons from earlier runs. */
  advice?: readonly string[];
}

/** How an author's checkout is read, and lent to it. */
export interface Workspace {
  /** Where a turn starts. */
  snapshot(previous: CodeDraft | undefined): Promise<Snapshot>;
  /** The work as a draft for the gates. `since` is the snapshot before it, where an author's turn began if `isAfterTurn`. */
  read(since: Snapshot, isAfterTurn: boolean): Promise<CodeDraft>;
  /** Runs one call of the author's. One that `mayEdit` starts from `start`, whatever an interrupted call has left. */
  lend<T>(start: CodeDraft, scope: Scope, call: () => Promise<T>, mayEdit: boolean): Promise<T>;
}

const RULES = `Work in the current directory, and leave your changes uncommitted. The project's real tools will check them.
Do not delete, skip or weaken a test, change how the checks are configured, or suppress a warning: such changes are
detected and refused. If the task cannot honestly be done, stop, and report "blocked" with the reason.`;

const madeFrom = new WeakMap<object, CodeAuthorOptions>();

/**
 * An author for {@link revise} that edits a git checkout. A directory cannot be replayed, so work that a crash cut short
 * is saved under `refs/countersign/trees` and undone before the author tries again.
 */
export function codeAuthor(options: CodeAuthorOptions): Author<CodeDraft> {
  expectKeys('codeAuthor', options, 'dir author task purpose base advice');
  const { dir, base } = options;
  const snapshot = (previous?: Snapshot) => snapshotKeepingIgnored({ dir, base, userFiles: previous?.userFiles });
  const author = authorIn(options, {
    snapshot,
    read: snapshot,
    async lend(start, scope, call, mayEdit) {
      if (mayEdit) await restoreAndTell(start, scope);
      return call();
    },
  });
  madeFrom.set(author, options);
  return author;
}

/** What {@link codeAuthor} was given, if it made this author. */
export function optionsOf(author: object): CodeAuthorOptions | undefined {
  return madeFrom.get(author);
}

export function authorIn(options: CodeAuthorOptions, workspace: Workspace): Author<CodeDraft> {
  const { dir, author } = options;
  expectName('dir', dir);
  expectOption(author instanceof Agent || typeof author === 'function', 'author', 'an Agent or a function', author);
  if (author instanceof Agent) expectName('task', options.task);

  return {
    name: author instanceof Agent ? author.name : 'author',
    refresh: async (draft, scope) => ({
      claim: draft.claim,
      ...(await scope.step('(snapshot)', () => workspace.read(draft, false))),
    }),
    async write({ scope, ...assignment }) {
      // What a person edited while the run waited is part of where this draft starts.
      const start = await scope.step('before', () => workspace.snapshot(assignment.previous));
      const { claimSchema } = await announced(import('./claim-schema.js'));
      const claim =
        author instanceof Agent
          ? await author.ask({
              ...promptFor(options, assignment),
              schema: claimSchema,
              scope,
              dependsOn: null,
              workspace: { dir, access: 'write' },
              around: (call, access) => workspace.lend(start, scope, call, access === 'write'),
            })
          : await scope.step('edit', async ({ signal }): Promise<AuthorClaim | undefined> => {
              const result = await workspace.lend(start, scope, async () => author({ ...assignment, signal }), true);
              return result instanceof Blocked
                ? { status: 'blocked', summary: result.reason, decisions: [], concerns: [] }
                : undefined;
            });
      const draft = { ...(await scope.step('after', () => workspace.read(start, true))), claim };
      return claim && claim.status !== 'complete' ? new Blocked(claim.summary) : draft;
    },
  };
}

function promptFor(
  { task, purpose = 'implement', advice = [] }: CodeAuthorOptions,
  { inputs, feedback, notes, previous }: Omit<Assignment<CodeDraft>, 'scope'>,
) {
  const material: Artifact[] = [...inputs];
  if (advice.length > 0) material.push({ name: 'lessons from earlier runs', content: advice.join('\n') });
  if (feedback) material.push({ name: 'feedback', content: formatFeedback({ name: 'your change', ...feedback }) });
  // These may be why a later gate failed, and its own findings would not say so.
  const warnings = previous?.findings?.filter((finding) => finding.severity === 'warning') ?? [];
  if (warnings.length > 0)
    material.push({ name: 'about your last turn', content: bullets(warnings.map(({ message }) => message)) });
  if (notes.length > 0)
    material.push({ name: 'notes from the people in charge', content: notes.join('\n\n'), isAssignment: true });
  return {
    task: paragraphs(
      RULES,
      task,
      feedback && 'The work so far is in the directory, and was sent back. Mend what the feedback and any notes name.',
    ),
    inputs: material,
    purpose: feedback ? 'fix' : purpose,
  };
}
