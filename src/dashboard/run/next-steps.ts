import type { ApprovalRequest } from '../../approval/request.js';
import { describeTerms } from '../../approval/terms.js';
import { describeDecision } from '../../core/decision.js';
import type { Check } from '../../core/gate.js';
import { plural } from '../../core/text.js';
import { shellQuote } from '../../system/process.js';
import type { Run, RunWait } from '../../workflow/run.js';
import { expectRun } from '../../workflow/run-records.js';
import type { StoredError } from '../../workflow/stored-error.js';
import { afterCancel, afterDelivery } from '../delivery/next-steps.js';
import { isQuestion, questionCard } from '../delivery/questions.js';
import { type Content, html } from '../html.js';
import { notice } from '../parts.js';
import { currentRequest } from '../request/page.js';
import { linkTo, requestLink, runLink, type Site, taskLink } from '../site.js';
import { command, resume } from './advice.js';
import { isDelivery } from './headline.js';

const WAITS_SHOWN = 10;

/** Answers "what do I do now?", with the command for it. */
export async function nextSteps(site: Site, run: Run, outcome: string): Promise<Content> {
  const { id, status, error, waiting, metadata } = run;
  if (metadata.task && run.workflow === 'task-board')
    return notice(
      'plain',
      html`This is the work on ${linkTo(site, 'tasks', taskLink(site, metadata.task), `task ${metadata.task}`)}. ${error?.message}`,
    );
  if (run.parent && status !== 'completed' && status !== 'cancelled')
    return notice(
      error ? 'bad' : 'plain',
      html`${error && `${error.message}\n`}It is a child, and is resumed with <a href="${runLink(site, run.parent.id)}">its parent</a>.`,
    );
  const refusal = waiting.find(({ reason }) => reason === 'refused');
  if (refusal)
    return notice('bad', [
      refusal.message.replaceAll('`', ''),
      resume(site, run, 'To accept the change:', ' --accept-changes'),
    ]);
  if (outcome === 'stalled')
    return notice('bad', [
      'Its process has died. Nothing finished is lost, and a worker would take it up.',
      resume(site, run, 'Or:'),
    ]);
  if (status === 'pending')
    return notice('wait', ['It has not begun. A worker will start it.', resume(site, run, 'Or:')]);
  if (isDelivery(run) && status === 'cancelled') return afterCancel(site, run);
  if (isDelivery(run) && run.output) return afterDelivery(site, run, outcome);
  if (error) return notice('bad', [error.message, await afterFailure(site, run, error)]);

  const stalled = status === 'suspended' && site.whyStalled(id);
  // Sort approvals last, so that many of them cannot hide a wait that blocks the whole run.
  const sorted = waiting.toSorted((a, b) => Number(a.reason === 'approval') - Number(b.reason === 'approval'));
  const more = waiting.length - WAITS_SHOWN;
  return [
    stalled &&
      notice('bad', [`The run could not be resumed from here. ${stalled}`, resume(site, run, 'To resume it:')]),
    await Promise.all(sorted.slice(0, WAITS_SHOWN).map((wait) => describeWait(site, run, wait))),
    more > 0 &&
      notice(
        'wait',
        html`And ${plural(more, 'more wait')}. <a href="${site.base}/?${String(new URLSearchParams({ q: id }))}">See all its requests</a>`,
      ),
  ];
}

/** Advice for a failed run. A resume retries only failed steps, so it cannot change a decision or a verdict. */
async function afterFailure(site: Site, run: Run, error: StoredError): Promise<Content> {
  const last = Array.isArray(error.checks) ? (error.checks as Check[]).at(-1) : undefined;
  if (error.code === 'rejected' || last?.verdict?.decision?.decision === 'rejected')
    return '\nThat decision stands for this run. To ask again, start a new one.';
  const { escaped } = (await expectRun(site.store, run.id)).state;
  if (escaped.length > 0) return resume(site, run, 'To try the failed steps again:');
  return error.code === 'not-accepted'
    ? '\nThat verdict stands for this run. To try again, start a new one.'
    : resume(site, run, "No step failed, so it will fail the same way until the workflow's code changes. After that:");
}

async function describeWait(site: Site, run: Run, wait: RunWait): Promise<Content> {
  const { reason, message } = wait;
  const advise = (text: string, lead: string, flags?: string) => notice('wait', [text, resume(site, run, lead, flags)]);
  if (reason === 'sleep') return advise(`${message} A worker then resumes it.`, 'Without one, after that time:');
  if (reason === 'signal') return notice('wait', message);
  if (reason === 'budget')
    return advise(
      message,
      'To resume, with a higher limit as N:',
      ` --max-${/calls|tokens|cost/.exec(message)?.[0] ?? 'calls'} N`,
    );
  if (reason === 'quota')
    return advise(
      `A usage limit was reached. ${message}${wait.resumeAt ? ` It resets at ${wait.resumeAt}.` : ''}`,
      'After that:',
    );
  if (reason !== 'approval') return advise(message, 'To resume:');

  const request = await currentRequest(site, wait.approvalId);
  if (request?.decision)
    return advise(
      `${message}\n${describeDecision(request.decision)}\nThe run has yet to take that in.`,
      'If no worker runs:',
    );
  if (request && isDelivery(run) && isQuestion(request)) return questionCard(site, request);
  const terms = request && describeTerms(request);
  return notice('wait', [
    html`It waits for a decision on <a href="${requestLink(site, wait.approvalId)}"><strong>${message}</strong></a>${terms && `\n${terms}`}`,
    request?.choices.includes('approved') && command(site, 'To approve it from a shell:', approveCommand(request)),
  ]);
}

function approveCommand({ id, roles, approvers, needsNotes }: ApprovalRequest): string {
  const role = !approvers && roles?.[0];
  return `countersign approve ${id} --reviewer NAME${role ? ` --role ${shellQuote(role)}` : ''}${needsNotes ? ' --notes REASON' : ''}`;
}
