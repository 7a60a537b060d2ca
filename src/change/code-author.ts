import { Agent } from '../agent/agent.js';
import { bullets, paragraphs } from '../agent/prompt.js';
import { announced } from '../core/announce.js';
import { type Assignment, type Author, Blocked } from '../core/author.js';
import { invalid } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { formatFeedback } from '../report/markdown.js';
import type { AuthorClaim, CodeDraft } from './draft.js';
import type { Workspace } from './workspace.js';

/** Edits the files in `dir`, which is the project's directory in a worktree. It may return a {@link Blocked}. */
export type EditFunction = (
  assignment: Omit<Assignment<CodeDraft>, 'scope'> & { dir: string; signal: AbortSignal },
) => unknown;

/** Who writes the code, and what they are told. */
export interface CodeAuthor {
  author: Agent | EditFunction;
  task?: string | undefined;
  /** Passed to the agent's client. Default: `implement`. A draft that answers feedback always uses `fix`. */
  purpose?: string;
  /** Lessons from earlier runs. */
  advice?: readonly string[];
}

const RULES = `Work in the current directory, and leave your changes uncommitted. The project's real tools will check them
in a fresh checkout, where files that git ignores may be missing.
Where the task calls for a change to an old test or to a setting, make it, and give your reason under "concerns": a reviewer
may then waive it. Otherwise do not delete, skip or weaken a test, loosen a check, or suppress a warning: that is detected
and refused. Add no dependency and change no behaviour that the task does not need.
You may ask. If the task leaves open something that matters, or cannot honestly be done, stop, and report "blocked" with
your question or the reason. A person will answer.`;

/** The author of a revision loop whose first draft starts from `from`. */
export function authorIn(workspace: Workspace, options: CodeAuthor, from: CodeDraft): Author<CodeDraft> {
  const { author } = options;
  const { dir } = workspace;
  return {
    name: author instanceof Agent ? author.name : 'author',
    async write({ scope, ...assignment }) {
      const start = assignment.previous ?? from;
      // A blocked author returned no draft. When a person sends the work back, it continues from the saved edits.
      const saved = assignment.notes.length > 0 && (await scope.step('saved', () => workspace.savedTree()));
      const work = { draft: { ...start, tree: saved || start.tree } };
      const turns = workspace.editing(scope.child('turn'), work);
      const { claimSchema } = await announced(import('./claim-schema.js'));
      const claim =
        author instanceof Agent
          ? await author.ask({
              ...promptFor(options, assignment),
              schema: claimSchema,
              scope: turns,
              dependsOn: null,
              workspace: { dir, access: 'write' },
            })
          : await turns.step('edit', async ({ signal }): Promise<AuthorClaim | undefined> => {
              const result = await callFunction(author, { ...assignment, signal }, dir);
              return result instanceof Blocked
                ? { status: 'blocked', summary: result.reason, decisions: [], concerns: [] }
                : undefined;
            });
      if (claim && claim.status !== 'complete') return new Blocked(claim.summary);
      return { ...(await scope.step('read', () => workspace.withPlanAsIn(start, work.draft))), claim };
    },
  };
}

/** Calls an edit function, and throws if it never read `dir`: edits elsewhere would be accepted unchecked. */
async function callFunction(edit: EditFunction, assignment: Omit<Parameters<EditFunction>[0], 'dir'>, dir: string) {
  let isUsed = assignment.draft > 1;
  const result = await edit({
    ...assignment,
    get dir() {
      isUsed = true;
      return dir;
    },
  });
  if (isUsed || result instanceof Blocked) return result;
  throw invalid('The author never read the `dir` that it was given. Only edits there count: `({ dir }) => ...`.');
}

function promptFor(
  { task, purpose = 'implement', advice = [] }: CodeAuthor,
  { inputs, feedback, notes, previous }: Omit<Assignment<CodeDraft>, 'scope'>,
) {
  const material: Artifact[] = [...inputs];
  if (advice.length > 0) material.push({ name: 'lessons from earlier runs', content: advice.join('\n') });
  if (feedback) material.push({ name: 'feedback', content: formatFeedback({ name: 'your change', ...feedback }) });
  // The last draft's warnings may explain why a later gate failed, which that gate's findings would not say.
  const warnings = previous?.findings?.filter((finding) => finding.severity === 'warning') ?? [];
  if (warnings.length > 0)
    material.push({ name: 'about your last turn', content: bullets(warnings.map(({ message }) => message)) });
  if (notes.length > 0)
    material.push({ name: 'notes from the people in charge', content: notes.join('\n\n'), isAssignment: true });
  return {
    task: paragraphs(
      RULES,
      task,
      feedback && 'The work so far is in the directory, and was sent back. Fix what the feedback and any notes name.',
    ),
    inputs: material,
    purpose: feedback ? 'fix' : purpose,
  };
}
