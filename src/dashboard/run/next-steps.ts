import { describeTerms } from '../../approval/terms.js';
import { describeDecision } from '../../core/decision.js';
import { plural } from '../../core/text.js';
import { againCommand } from '../../delivery/again.js';
import type { PlanResult } from '../../delivery/result.js';
import { shellQuote } from '../../system/process.js';
import type { Run, RunWait } from '../../workflow/run.js';
import { type Content, html } from '../html.js';
import { requestLink, runLink, type Site } from '../site.js';
import { isDelivery } from './headline.js';

const WAITS_SHOWN = 10;

const notice = (tone: string, text: Content, command?: Content) =>
  html`<div class="notice ${tone}">${text}${command}</div>`;
const shell = (line: string) => html`<pre class="command">${line}</pre>`;

/** Answers "what do I do now?", with the command for it. */
export async function nextSteps(site: Site, run: Run, outcome: string): Promise<Content> {
  const { id, status, error, waiting, metadata } = run;
  const isKnownToCli = Boolean(metadata.delivery ?? metadata.definition);
  const resume = (flags = '') => [
    shell(`countersign resume ${shellQuote(id)}${flags}`),
    !isKnownToCli &&
      html`<small>That needs the workflow in countersign.config.js. From your own program, call its <code>resume</code>.</small>`,
  ];
  if (metadata.task)
    return html`<p class="notice plain">This is the work on <a href="${site.base}/tasks/${metadata.task}">task ${metadata.task}</a>. ${error?.message}</p>`;
  if (run.parent && status !== 'completed' && status !== 'cancelled')
    return notice(
      error ? 'bad' : 'plain',
      html`${error && `${error.message}\n`}It is a child, and goes on with <a href="${runLink(site, run.parent.id)}">its parent</a>.`,
    );
  const refusal = waiting.find(({ reason }) => reason === 'refused');
  if (refusal)
    return notice('bad', `${refusal.message.replaceAll('`', '')}\nTo accept the change:`, resume(' --accept-changes'));
  if (outcome === 'stalled')
    return notice(
      'bad',
      'Its process has died. Nothing finished is lost, and a worker would take it up. Or:',
      resume(),
    );
  if (status === 'pending') return notice('wait', 'It has not begun. A worker will start it, or:', resume());
  if (isDelivery(run) && run.output) return afterDelivery(run, outcome);
  if (error) return notice('bad', `${error.message}\nTo try the failed steps again:`, resume());
  if (status === 'completed') return undefined;

  const stalled = status === 'suspended' && site.whyStalled(id);
  const more = waiting.length - WAITS_SHOWN;
  return [
    stalled && notice('bad', `The run could not be carried on from here. ${stalled}`, resume()),
    await Promise.all(waiting.slice(0, WAITS_SHOWN).map((wait) => describeWait(site, wait, resume))),
    more > 0 &&
      notice(
        'wait',
        html`And ${plural(more, 'more wait')}. <a href="${site.base}/?${String(new URLSearchParams({ q: id }))}">See all its requests</a>`,
      ),
  ];
}

async function describeWait(site: Site, wait: RunWait, resume: (flags?: string) => Content): Promise<Content> {
  const { reason, message } = wait;
  if (reason === 'sleep')
    return notice('wait', `${message} A worker then carries it on. Without one, after that time:`, resume());
  if (reason === 'signal') return notice('wait', message);
  if (reason === 'budget') return notice('wait', message, resume(` --max-${/calls|tokens|cost/.exec(message)?.[0]} N`));
  if (reason === 'quota')
    return notice(
      'wait',
      `A usage limit was reached. ${message}${wait.resumeAt ? ` It resets at ${wait.resumeAt}.` : ''}`,
      resume(),
    );
  if (reason !== 'approval') return notice('wait', message, resume());

  const request = await site.approvals.get(wait.approvalId);
  if (request?.decision)
    return notice(
      'wait',
      `${message}\n${describeDecision(request.decision)}. The run has yet to take that in. If no worker runs:`,
      resume(),
    );
  const text = html`It waits for a decision on <a href="${requestLink(site, wait.approvalId)}"><strong>${message}</strong></a>\n${request && describeTerms(request)}`;
  return notice('wait', text, shell(`countersign approve ${wait.approvalId} --reviewer NAME`));
}

function afterDelivery({ workflow, input, output, metadata }: Run, outcome: string): Content {
  const { branch, pullRequest } = output as Partial<PlanResult>;
  const { epic, epics, epicOrFile } = input as { epic?: string; epics?: string[]; epicOrFile?: string };
  const words = [epic, ...(epics ?? []), epicOrFile].flatMap((word) => (word ? shellQuote(word) : []));
  const again =
    metadata.command ?? (workflow !== 'deliver' && `countersign ${workflow} ${words.join(' ')} --agent NAME`);
  return [
    outcome === 'failed' &&
      notice(
        'bad',
        'Not all of the work was accepted. The reasons are below. To try the rest again:',
        again && shell(againCommand(workflow, again)),
      ),
    outcome === 'inconclusive' && notice('wait', 'It ran to its end, and could not show that the work is right.'),
    branch &&
      pullRequest &&
      notice(
        'good',
        `What landed is on ${branch}. To open a pull request:`,
        shell(
          `git push origin ${shellQuote(branch)}\ngh pr create --head ${shellQuote(branch)} --title ${shellQuote(pullRequest.title)} --body-file ${shellQuote(pullRequest.file)}`,
        ),
      ),
  ];
}
