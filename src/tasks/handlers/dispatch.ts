import { Blocked } from '../../core/author.js';
import { isDevelopment } from '../rules.js';
import { implement } from './implement.js';
import type { Job } from './job.js';
import { technicalReview } from './technical-review.js';
import { classify, design, plan } from './thinking.js';
import { verify } from './verify.js';

const BY_TYPE = new Map<string, (job: Job) => Promise<unknown>>([
  ['classify_error', classify],
  ['design_proposal', design],
  ['technical_review', technicalReview],
  ['verify_fix', verify],
]);

export function dispatch(job: Job): unknown {
  const { task } = job;
  const handle = task.needs === 'plan' ? plan : isDevelopment(task) ? implement : BY_TYPE.get(task.type);
  return handle ? handle(job) : new Blocked(`There is no handler for a ${task.type}.`);
}
