import type { WorkflowContext } from 'countersign';

declare const ctx: WorkflowContext;
// ---cut---
await ctx.approval('contract', {
  summary: 'Send the contract?',
  roles: ['legal'],
  quorum: 2,
  timeoutMs: 2 * 86_400_000,
  onTimeout: { escalate: { approvers: ['director'] } },
});
