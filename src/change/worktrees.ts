import { announced } from '../core/announce.js';
import { warn } from '../core/warn.js';
import type { Variables } from '../git/open-worktrees.js';
import type { CheckoutOptions } from '../git/options.js';
import type { Repository } from '../git/repository.js';
import { Worktree } from '../git/worktree/worktree.js';
import { expectSandbox } from '../sandbox/backends.js';

/** The worktrees that this process holds while it works on a delivery. They are numbered from 1, and taken on first use. */
export class Worktrees {
  readonly #taken = new Map<number, Promise<Worktree>>();
  #recovered: Promise<void> | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly options: CheckoutOptions = {},
    private readonly variablesOf: (number: number) => Promise<Variables> = async () => ({}),
  ) {}

  get(number = 1): Promise<Worktree> {
    const worktree = this.#taken.get(number) ?? this.#take(number);
    this.#taken.set(number, worktree);
    return announced(worktree);
  }

  async release(): Promise<void> {
    const taken = await Promise.allSettled(this.#taken.values());
    for (const each of taken) if (each.status === 'fulfilled') await each.value.release();
  }

  async #take(number: number): Promise<Worktree> {
    await expectSandbox(this.options.sandbox);
    this.#recovered ??= recoverEdits(this.repository);
    await this.#recovered;
    const variables = await this.variablesOf(number);
    return Worktree.take(this.repository, { ...this.options, installsMissing: true, variables });
  }
}

/** Saves to refs the edits that dead processes left in their worktrees. */
export async function recoverEdits(repository: Repository): Promise<void> {
  for (const ref of await Worktree.recover(repository))
    warn('work-saved', `The edits of a call that was cut short are in ${ref}`);
}
