import { type ZodObject, z } from 'zod';
import { readingIn } from '../../git/worktree/lend.js';
import * as schemas from '../schemas.js';
import { briefing, type Job } from './job.js';

/** The agent reads a copy of the project. */
function think({ agent, task, dir, run }: Job, purpose: string, schema: ZodObject, instruction: string) {
  return run((scope) =>
    agent.ask({
      task: instruction,
      inputs: briefing(task),
      schema: z.object(schema.shape),
      purpose,
      scope,
      ...readingIn({ dir }),
    }),
  );
}

export function classify(job: Job) {
  return think(
    job,
    'classify',
    schemas.classification,
    'Classify this error. Read the code to find its cause, and say what its fix would touch.',
  );
}

export function design(job: Job) {
  return think(
    job,
    'design',
    schemas.proposal,
    'Propose a design for this change. Read the code to find what it affects. Be exact about effort, migrations and breaking changes, since they decide who must approve it.',
  );
}

export function plan(job: Job) {
  const { maxFileLines, minCoverage } = job.board.thresholds;
  return think(
    job,
    'plan',
    schemas.plan,
    `Plan the implementation in concrete steps, with its tests and its documentation. No file may have more than ${maxFileLines} lines, and coverage must reach ${minCoverage}%. Use no abstraction that the task does not need. If it lists revisions, an earlier plan was rejected: make each of them.`,
  );
}
