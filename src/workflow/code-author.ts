import { Agent } from '../agent/agent.js';
import { paragraphs } from '../agent/prompt.js';
import { type Assignment, type Author, Blocked } from '../core/author.js';
import type { Artifact } from '../core/gate.js';
import { expectName, expectOption } from '../core/options.js';
import type { Scope } from '../core/scope.js';
import { formatFeedback } from '../report/markdown.js';
import { resetTo, type Snapshot, takeSnapshot } from '../system/snapshot.js';

/** What a coding agent says of its own work. It is recorded, and never taken as evidence. */
export interface AuthorClaim {
  status: 'complete' | 'blocked' | 'failed';
  summary: string;
  decisions: { what: string; why: string }[];
  concerns: string[];
}

/** A draft of code: the checkout as its author left it. */
export interface CodeDraft extends Snapshot {
  claim?: AuthorClaim;
}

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

const RULES = `Work in the current directory, and leave your changes uncommitted. The project's real tools will check them.
Do not delete, skip or weaken a test, change how the checks are configured, or suppress a warning: such changes are
detected and refused. If the task cannot honestly be done, stop, and report "blocked" with the reason.`;

/**
 * An author for {@link revise} that edits a git checkout. A directory cannot be replayed, so work that a crash cut short
 * is saved under `refs/countersign/trees` and undone before the author tries again.
 */
export function codeAuthor(options: CodeAuthorOptions): Author<CodeDraft> {
  const { dir, author, base } = options;
  expectName('dir', dir);
  expectOption(author instanceof Agent || typeof author === 'function', 'author', 'an Agent or a function', author);
  if (author instanceof Agent) expectName('task', options.task);
  const snapshot = () => takeSnapshot(dir, { base });

  return {
    name: author instanceof Agent ? author.name : 'author',
    refresh: async (draft, scope) => ({ ...draft, ...(await scope.step('(snapshot)', snapshot)) }),
    async write({ scope, ...assignment }) {
      // What a person edited while the run waited is part of where this draft starts.
      const start = await scope.step('before', snapshot);
      const undoInterrupted = () => restore(start, scope);
      const { claimSchema } = await import('./claim-schema.js');
      const claim =
        author instanceof Agent
          ? await author.ask({
              ...promptFor(options, assignment),
              schema: claimSchema,
              scope,
              dependsOn: null,
              workspace: { dir, access: 'write' },
              prepare: undoInterrupted,
            })
          : await scope.step('edit', async ({ signal }): Promise<AuthorClaim | undefined> => {
              await undoInterrupted();
              const result = await author({ ...assignment, signal });
              return result instanceof Blocked
                ? { status: 'blocked', summary: result.reason, decisions: [], concerns: [] }
                : undefined;
            });
      const draft = { ...(await scope.step('after', snapshot)), claim };
      return claim && claim.status !== 'complete' ? new Blocked(claim.summary) : draft;
    },
  };
}

function promptFor(
  { task, purpose = 'implement', advice = [] }: CodeAuthorOptions,
  { inputs, feedback, notes }: Omit<Assignment<CodeDraft>, 'scope'>,
) {
  const material: Artifact[] = [...inputs];
  if (advice.length > 0) material.push({ name: 'lessons from earlier runs', content: advice.join('\n') });
  if (feedback) material.push({ name: 'feedback', content: formatFeedback({ name: 'your change', ...feedback }) });
  if (notes.length > 0) material.push({ name: 'notes from the people in charge', content: notes.join('\n\n') });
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

/** Puts a checkout back as a snapshot has it, and says where anything that this undid can be found. */
export async function restore(snapshot: Pick<Snapshot, 'dir' | 'tree'>, scope: Scope): Promise<void> {
  const saved = await resetTo(snapshot);
  if (!saved) return;
  const message = `Unfinished edits were set aside. To see them: git diff ${snapshot.tree.slice(0, 12)} ${saved.slice(0, 12)}`;
  scope.emit({ type: 'progress', message });
}
