import { CountersignError, messageOf } from '../core/errors.js';

const broken = (rule: string, detail: string) => new CountersignError('invalid-step', `${detail} The rule: ${rule}`);

export function duplicateName(path: string): CountersignError {
  return broken(
    'names are unique within a scope. Give each its own name, or its own scope with `ctx.child(name)`. To try a step again, use its `retries`.',
    `"${path}" is used twice in this run.`,
  );
}

export function nestedStep(path: string, outer: string): CountersignError {
  return broken(
    'steps cannot hold steps. Move it out, or make the outer one a checkpoint.',
    `"${path}" was started inside the step "${outer}".`,
  );
}

export function outerContext(path: string, checkpoint: string): CountersignError {
  return broken(
    'a checkpoint asks through the context that it is given.',
    `"${path}" was asked inside the checkpoint "${checkpoint}", with a context from outside it.`,
  );
}

export function notJson(cause: unknown): CountersignError {
  return broken('results are JSON.', messageOf(cause));
}

export function outlivedRun(runId: string, path: string): CountersignError {
  return broken(
    'put I/O and timers inside steps, so that the run waits for them.',
    `The run "${runId}" had suspended when its code came to "${path}", after an await outside any step.`,
  );
}
