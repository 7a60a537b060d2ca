import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_COOLDOWN_MS } from '../agent/fallback.js';
import { Approvals } from '../approval/approvals.js';
import { messageOf } from '../core/errors.js';
import { QUESTIONS } from '../delivery/plan/first-questions.js';
import { userNameOf } from '../git/repository.js';
import { printable } from '../report/report.js';
import type { Store } from '../store/store.js';
import type { Run } from '../workflow/run.js';
import { agentsIn, type DeliverySetup } from './delivery-workflows.js';
import { note } from './output.js';

const DAY_MS = 86_400_000;

/** The pending approval requests for the questions that a delivery asks before the plan's first item. */
export const firstQuestions = ({ waiting }: Run) =>
  waiting.flatMap((wait) => (wait.reason === 'approval' && wait.path.startsWith(`${QUESTIONS}/`) ? wait : []));

/** Handles a suspended delivery by asking its questions or waiting out a usage limit. Resolves to whether to resume. */
export async function attend(run: Run, setup: DeliverySetup, store: Store, signal: AbortSignal): Promise<boolean> {
  const isTerminal = process.stdin.isTTY && process.stderr.isTTY;
  if (isTerminal && firstQuestions(run).length > 0) return askInTerminal(run, setup, store, signal);
  const quota = run.waiting.find((wait) => wait.reason === 'quota');
  // Waiting helps only with an agent's usage limit. The run's own budget never resets.
  const isOurLimit = run.waiting.some(({ reason, message }) => reason === 'budget' || message.includes('cost budget'));
  if (!quota || isOurLimit || !(setup.wait ?? agentsIn(setup).length > 1)) return false;
  const ms = quota.resumeAt ? Math.max(1000, Date.parse(quota.resumeAt) - Date.now()) : DEFAULT_COOLDOWN_MS;
  note(`${quota.message} Waiting until ${new Date(Date.now() + ms).toISOString()}.`);
  return sleep(Math.min(ms, DAY_MS), true, { signal }).catch(() => false);
}

/** Ctrl-C or Ctrl-D leaves the unanswered questions in the approval queue. */
async function askInTerminal(run: Run, { dir }: DeliverySetup, store: Store, outer: AbortSignal): Promise<boolean> {
  const questions = firstQuestions(run);
  const reviewer = (await userNameOf(dir)) || 'the user';
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new AbortController();
  terminal.once('close', () => closed.abort());
  const signal = AbortSignal.any([outer, closed.signal]);
  try {
    for (const [index, { approvalId, message }] of questions.entries()) {
      note(
        `\nQuestion ${index + 1} of ${questions.length}. ${printable(message).replace(' Unless you say', '\nUnless you say')}`,
      );
      const notes = (await terminal.question('Your answer, or Enter to agree: ', { signal })).trim();
      await new Approvals(store).decide(approvalId, { reviewer, decision: notes ? 'revise' : 'approved', notes });
    }
    return true;
  } catch (error) {
    note(signal.aborted ? '' : messageOf(error));
    return false;
  } finally {
    terminal.close();
  }
}
