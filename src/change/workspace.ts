import { hasCode } from '../core/errors.js';
import { type Gate, wrapGate } from '../core/gate.js';
import { matcherOf } from '../core/globs.js';
import { type ReviseOptions, type Revision, revise } from '../core/revise.js';
import { beforeEachStep, overriding, type Scope } from '../core/scope.js';
import type { StepContext, StepFunction } from '../core/step.js';
import { createInternalCommit } from '../git/commit.js';
import { updateRefs } from '../git/refs.js';
import { resolveRevision } from '../git/repository.js';
import { listChanges, readFromTree, withPathsFrom } from '../git/trees.js';
import type { Worktree } from '../git/worktree/worktree.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { authorIn, type CodeAuthor } from './code-author.js';
import type { CodeDraft } from './draft.js';
import { findUncommittable, judgeChanges, judgePlanEdits, worktreeGate } from './findings.js';
import { inWorktree } from './in-worktree.js';
import type { VerifiedChangeOptions } from './options.js';
import { secretsGate } from './secrets-gate.js';

/** The rules that apply to every draft of a change. */
export interface Rules
  extends Pick<VerifiedChangeOptions, 'plan'>,
    Pick<ToolingGateOptions, 'waivers' | 'waiverReviewer'> {
  /** Gates that read only the final draft's tree. They run before the stage's gates, and need no worktree. */
  treeGates?: readonly Gate<CodeDraft>[];
  /** Whether a gate's baseline may be of another tree than the change's start, and so may need to be retaken. */
  mayRetakeBaseline?: boolean;
}

/** Where a change is made, and where its drafts are kept. */
export interface Site {
  worktree: Worktree;
  /** The commit that the change is built on, and that commit's tree. */
  head: string | undefined;
  headTree: string;
  /** Whether gates see the drafts without the user's ignored files. */
  omitsIgnoredFiles: boolean | undefined;
  /** Whether the change begins with a merge conflict. One in a manifest can break the install. */
  hasConflicts: boolean;
  /** The ref that holds the latest draft until the change lands. */
  shelf: string;
  /** The prefix of the refs that keep earlier drafts from git's garbage collection. */
  drafts: string;
}

/** One revision loop of a change. */
export interface Stage extends Omit<ReviseOptions<CodeDraft>, 'author' | 'allowUnchecked'> {
  author: CodeAuthor;
  /** What the author's first draft starts from. */
  from: CodeDraft;
  /** Whether the accepted draft is the one to commit. */
  isFinal: boolean;
}

/**
 * A change in progress. Its drafts are trees in the journal and in the user's repository. Each step puts the draft that
 * it needs in the worktree, so after a crash there is nothing to repair.
 */
export class Workspace {
  readonly #site: Site;
  readonly #rules: Rules;
  readonly #commits = new Map<string, Promise<string>>();

  constructor(site: Site, rules: Rules) {
    this.#site = site;
    this.#rules = rules;
  }

  /** The project's directory in the worktree. */
  get dir(): string {
    return this.#site.worktree.dir;
  }

  revise({ author, from, gates, isFinal, ...loop }: Stage): Promise<Revision<CodeDraft>> {
    const { treeGates = [] } = this.#rules;
    const name = gates.some((gate) => gate.name === 'secrets') ? '(secrets)' : 'secrets';
    const secrets = secretsGate(name, this.#rules, () => this.#site.worktree.secrets());
    return revise({
      ...loop,
      author: authorIn(this, author, from),
      gates: [worktreeGate, ...(isFinal ? [secrets, ...treeGates] : []), ...gates.map((gate) => this.#placed(gate))],
    });
  }

  /**
   * A scope whose steps each start with `work.draft` in the worktree. A step's edits are journalled with its result,
   * and become the next `work.draft`.
   */
  editing<S extends Scope>(scope: S, work: { draft: CodeDraft }): S {
    const unwrap = <T>({ value, draft }: { value: T; draft: CodeDraft }) => {
      work.draft = draft;
      return value;
    };
    return overriding(scope, ({ step, checkpoint }) => ({
      step: (name, edit, options) => step(name, (context) => this.#turn(work, context, edit), options).then(unwrap),
      checkpoint: (name, inner, options) =>
        checkpoint(name, async (inside) => ({ value: await inner(this.editing(inside, work)), draft: work.draft }), {
          input: options?.input,
        }).then(unwrap),
    }));
  }

  /** A scope whose steps each find `draft` in the worktree. What they change there is thrown away. */
  reading<S extends Scope>(scope: S, { tree }: CodeDraft): S {
    const { worktree, head } = this.#site;
    return beforeEachStep(scope, (signal) =>
      worktree.inTurn(() => worktree.place({ tree, head }, signal).catch(this.#unlessAuthorsFault(tree))),
    );
  }

  /** Puts a draft in the worktree for a caller that runs nothing there. */
  prepare({ tree }: CodeDraft, signal: AbortSignal): Promise<void> {
    const { worktree, head } = this.#site;
    return worktree.inTurn(() => worktree.prepare({ tree, head }, signal).catch(this.#unlessAuthorsFault(tree)));
  }

  /** Undoes the author's forbidden edits to the plan, and adds a finding to the draft for each. */
  async withPlanAsIn(start: CodeDraft, draft: CodeDraft): Promise<CodeDraft> {
    const edited = await this.#editsToPlan(start, draft);
    if (edited.length === 0) return draft;
    const tree = await withPathsFrom(draft, start.tree, edited);
    await this.#save(tree);
    return { ...draft, tree, findings: [...judgePlanEdits(edited), ...(draft.findings ?? [])] };
  }

  /** The tree of the latest edits, also those of a turn that gave no draft. Absent if there have been none. */
  savedTree(): Promise<string | undefined> {
    return resolveRevision(this.#checkout, `${this.#site.shelf}^{tree}`);
  }

  /** The directory for git commands. `dir` may not exist until a draft is placed. */
  get #checkout(): string {
    return this.#site.worktree.repository.checkout;
  }

  #placed(gate: Gate<CodeDraft>): Gate<CodeDraft> {
    const { worktree, head, headTree } = this.#site;
    // A reviewer should find the plan and the guides, also where git ignores them.
    const omitsIgnoredFiles = this.#site.omitsIgnoredFiles && !gate.onlyReads;
    const startTree = this.#rules.mayRetakeBaseline ? headTree : undefined;
    const told = wrapGate(gate, (draft, context) => gate.check(draft, { ...context, startTree }));
    return inWorktree(told, worktree, async ({ tree }) => ({
      tree,
      head,
      omitsIgnoredFiles,
      commit: await this.#commitOf(tree),
    }));
  }

  #turn<T>(work: { draft: CodeDraft }, context: StepContext, edit: StepFunction<T>) {
    const { worktree, head, headTree, shelf } = this.#site;
    const { repository } = worktree;
    return worktree.inTurn(async () => {
      const { dir, base, tree: from } = work.draft;
      await worktree.placeForAuthor({ tree: from, head }, context.signal).catch(this.#unlessAuthorsFault(from));
      await worktree.markUnsaved(shelf, { tree: from, head });
      const keep = async () => {
        const edits = await worktree.readEdits();
        if (edits.tree !== from) await this.#save(edits.tree);
        await worktree.markSaved();
        return edits;
      };
      const value = await Promise.resolve()
        .then(() => edit(context))
        .catch((error) =>
          keep().then(
            () => Promise.reject(error),
            () => Promise.reject(error),
          ),
        );
      const edits = await keep();
      const findings = [
        ...findUncommittable(repository, edits),
        ...(await judgeChanges(repository, headTree, edits.tree)),
      ];
      work.draft = { dir, base, tree: edits.tree, ...(findings.length > 0 && { findings }) };
      return { value, draft: work.draft };
    });
  }

  /**
   * Ignores a failed install, so that the author can fix its draft. Rethrows if the starting tree itself cannot be
   * installed, before a call to the agent is paid for.
   */
  #unlessAuthorsFault(tree: string) {
    return (error: unknown) => {
      const { headTree, hasConflicts } = this.#site;
      if (!hasCode(error, 'inconclusive') || (tree === headTree && !hasConflicts)) throw error;
    };
  }

  async #save(tree: string): Promise<void> {
    const { shelf, drafts } = this.#site;
    const commit = await this.#commitOf(tree);
    await updateRefs(this.#checkout, { [shelf]: commit, [`${drafts}/${tree}`]: commit });
  }

  #commitOf(tree: string): Promise<string> {
    const commit =
      this.#commits.get(tree) ??
      createInternalCommit(this.#checkout, {
        tree,
        parent: this.#site.head,
        message: `Unfinished work: ${this.#site.shelf.split('/').slice(3).join('/')}`,
      });
    this.#commits.set(tree, commit);
    return commit;
  }

  async #editsToPlan({ dir, tree: from }: CodeDraft, { tree: to }: CodeDraft): Promise<string[]> {
    const { plan = [] } = this.#rules;
    if (typeof plan !== 'function' && plan.length === 0) return [];
    const paths = (await listChanges(dir, from, to)).map(({ path }) => path);
    if (typeof plan !== 'function') return paths.filter(await matcherOf(plan));
    const [before, after] = await Promise.all([from, to].map((tree) => readFromTree(dir, tree, paths)));
    const edits = await Promise.all(
      paths.map((path) => plan({ path, before: before?.get(path), after: after?.get(path) })),
    );
    return paths.filter((_, index) => edits[index]);
  }
}
