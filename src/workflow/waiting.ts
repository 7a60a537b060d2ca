import { conform } from '../core/conform.js';
import type { Decision, Question } from '../core/decision.js';
import { CountersignError, messageOf } from '../core/errors.js';
import { expectKeys, expectWait } from '../core/options.js';
import { raisedAt } from '../core/scope.js';
import { workflowChanged } from './change-guard.js';
import type { RunEventData } from './events.js';
import type { Execution } from './execution.js';
import { isWithin } from './history.js';
import { hasOutlived, type Place } from './place.js';
import type { Answered } from './questions.js';
import { requestFor } from './request-for.js';
import { outerContext } from './rules.js';
import type { SignalEnding, WaitForOptions } from './signals.js';
import { wakeTime } from './sleeps.js';

/** A promise that never settles, for an abandoned branch. Unlike a parked branch, it does not make the run suspend. */
export const never = () => new Promise<never>(() => {});

/** Replays a decision from the journal, or asks for one and parks until it comes. */
export async function runQuestion(run: Execution, place: Place, question: Question): Promise<Decision> {
  const { path } = place;
  const { questions, activity } = run;
  const around = activity.checkpoint;
  if (around !== undefined && !isWithin(path, around)) {
    run.fail(outerContext(path, around));
    return run.park();
  }
  const request = requestFor(run.journal.state, path, question, run.options.escalation);
  const isKnown = run.history.decisions.has(request.id) || questions.isOpen(request.id);
  const id = isKnown ? request.id : run.changes.requestId(request);
  request.id = typeof id === 'string' ? id : await id;
  run.guard.reached(path);
  let answer: Answered | undefined = run.history.decisions.get(request.id);
  if (!answer) {
    const isOpen = questions.isOpen(request.id);
    if (!isOpen) {
      if (questions.wasAskedAt(path)) run.replay.expectGaps();
      await run.mayStart(questions.wasAskedAt(path) ? undefined : path);
    }
    if (hasOutlived(place)) return never();
    if (run.isEnding && !isOpen) return run.park();
    const answered = activity.park<Answered | undefined>((wake) => questions.await(request, wake));
    void activity.busy(() => (isOpen ? run.replay.caughtUp() : questions.send(request)));
    answer = await answered;
  }
  if (!answer) return never();
  await awaitTurn(run, place, answer.seq);
  return structuredClone(answer.decision);
}

/** The time is fixed when the sleep first begins, so a replay neither starts it again nor moves it. */
export async function runSleep(run: Execution, place: Place, duration: number | Date): Promise<void> {
  const { path, input } = place;
  const { activity } = run;
  const wanted = wakeTime(duration);
  const recalled = run.changes.recall(place);
  if (recalled?.type === 'sleep-ended') return awaitTurn(run, place, recalled.seq);

  const hasBegun = recalled?.type === 'sleep-started';
  const until = hasBegun ? recalled.until : wanted;
  if (!(await begin(run, place, hasBegun, { type: 'sleep-started', path, input, until }))) return never();
  const seq = await activity.park<number | undefined>((wake) => run.sleeps.add(path, { input, until, wake }));
  return seq === undefined ? never() : awaitTurn(run, place, seq);
}

/** The journal holds the value as it was sent, so the schema may turn it into anything. */
export async function runWaitFor<T>(
  run: Execution,
  place: Place,
  name: string,
  options: WaitForOptions<T>,
): Promise<T> {
  expectKeys('ctx.waitFor', options, 'schema timeoutMs');
  const { schema, timeoutMs } = options;
  expectWait('timeoutMs', timeoutMs);
  const { path, input } = place;
  const recalled = run.changes.recall(place);
  let ending =
    recalled?.type === 'signal-received' || recalled?.type === 'signal-timed-out'
      ? (recalled as SignalEnding)
      : undefined;
  if (!ending) {
    const hasBegun = recalled?.type === 'signal-awaited';
    const until = hasBegun ? recalled.until : timeoutMs === undefined ? undefined : wakeTime(timeoutMs);
    if (!(await begin(run, place, hasBegun, { type: 'signal-awaited', path, input, name, until }))) return never();
    const refused = run.history.refusedValues.get(path) ?? 0;
    ending = await run.activity.park<SignalEnding | undefined>((wake) => {
      run.signals.add(path, { name, input, schema, until, refused, wake });
      // The value may have come early.
      run.collect();
    });
  }
  if (!ending) return never();
  await awaitTurn(run, place, ending.seq);
  if (ending.type === 'signal-timed-out')
    throw raisedAt(path, new CountersignError('timeout', `The signal "${name}" did not come in time.`));
  return conform(
    schema,
    structuredClone(ending.value),
    `The value that "${path}" received does not fit its schema`,
  ).catch((error) =>
    run.refuse(workflowChanged(`${messageOf(error)}\n`, 'Restore the schema, or have `migrate` redo that wait.')),
  );
}

/** Journals that a wait begins, unless it has before. False means that nothing waits for this branch any more. */
async function begin(run: Execution, place: Place, hasBegun: boolean, event: RunEventData): Promise<boolean> {
  if (hasBegun) void run.activity.busy(() => run.replay.caughtUp());
  else {
    await run.mayStart(place.path);
    if (!run.isEnding && !hasOutlived(place)) run.journal.note(event);
  }
  return !hasOutlived(place) && (run.isEnding ? run.park() : true);
}

/**
 * Waits for the turn of the event `seq`. A branch that has lost a checkpoint's race stops here, even if its wait came
 * due before the run was resumed.
 */
export async function awaitTurn(run: Execution, place: Place, seq: number): Promise<void> {
  await run.turn(seq);
  if (hasOutlived(place)) await never();
}
