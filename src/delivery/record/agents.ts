import { Fallback } from '../../agent/fallback.js';
import type { LlmClient } from '../../agent/llm.js';
import { ITEMS } from '../progress.js';
import type { BranchRecord } from './branch-record.js';

/** The phases in which one agent judges another's work. */
const CHECKING = ['hidden-tests', 'ruling', 'review', 'design-review', 'arch', 'test-quality', 'traceability'];
const ITEM_SCOPE = new RegExp(`^(?:.*/)?${ITEMS}/[^/]+(?=/\\d+(?:/|$))`);

const idOf = (runId = '', path = '') => `${runId} ${ITEM_SCOPE.exec(path)?.[0] ?? ''}`;

/** Spreads a run's calls over a list of agents: an item keeps its author while it can, and another agent checks it. */
export class Agents {
  readonly #fallback = new Fallback();

  constructor(private readonly record: BranchRecord) {}

  clientFor(phase: string, clients: readonly LlmClient[]): LlmClient {
    const role = CHECKING.includes(phase) ? 'checkers' : 'authors';
    return {
      complete: (request) => {
        const id = idOf(request.runId, request.path);
        const known = () => this.record.get('agents', id) ?? { authors: [], checkers: [] };
        const { authors } = known();
        // Prefer a checker that wrote none of the item, and then an earlier author, which was cut off and wrote less.
        const byShare = [...clients.keys()].sort((a, b) => authors.indexOf(a) - authors.indexOf(b));
        const order =
          role === 'checkers'
            ? byShare
            : [...new Set([...byShare.filter((each) => each === authors.at(-1)), ...clients.keys()])];
        const onCall = (index: number) =>
          this.record.set('agents', id, {
            ...known(),
            [role]: [...known()[role].filter((each) => each !== index), index],
          });
        return this.#fallback.complete(clients, request, { order, onCall });
      },
    };
  }

  /** Whether the last author of the scope's item also checked it, as usage limits can force. */
  checkedItself({ runId, path }: { runId: string; path: string }): boolean {
    const { authors = [], checkers = [] } = this.record.get('agents', idOf(runId, path)) ?? {};
    return checkers.some((each) => each === authors.at(-1));
  }
}
