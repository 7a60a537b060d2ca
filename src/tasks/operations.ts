// Every operation that changes a task. The board loads this module on first use, since the schemas need zod.
export { claimable, claimTask, expectClaim, expireClaim, renewClaim } from './claims.js';
export { createTask } from './create.js';
export { takeDecision } from './decisions.js';
export { blockTask, cancelTree, failTask } from './flows.js';
export { reviewPlan } from './plans.js';
export { submit } from './results.js';
export { Rules } from './rules.js';
