import { describeUsage } from '../core/usage.js';
import type { AcceptanceResult } from '../delivery/acceptance/result.js';
import type { ChainResult } from '../delivery/chain/result.js';
import { type PlanResult, UNCONFINED } from '../delivery/result.js';
import { formatReport } from '../report/format.js';
import { evaluateUat, type UatVerdict } from '../uat/evaluate.js';
import type { UatResults } from '../uat/execute.js';
import { reportUat } from '../uat/signals.js';
import type { RunEvent } from '../workflow/events.js';
import type { Run } from '../workflow/run.js';
import { firstQuestions } from './attend.js';
import { EXIT, exitForRun } from './exit.js';
import { describeUnfinished, planOutcome } from './plan-outcome.js';

/** What a command prints, as JSON or as text, and how it exits. */
export interface Outcome {
  json: unknown;
  text: string;
  exitCode: number;
}

/** `url` is the pull request's URL, if it has just been published. */
export function outcomeOf(run: Run, events: readonly RunEvent[], verbose = false, url?: string): Outcome {
  const outcome = outcomeByKind(run, events, verbose, url);
  const wasOff = events.some((event) => event.type === 'progress' && event.message === UNCONFINED);
  return wasOff ? { ...outcome, text: `Warning: ${UNCONFINED}\n${outcome.text}` } : outcome;
}

function outcomeByKind(run: Run, events: readonly RunEvent[], verbose: boolean, url: string | undefined): Outcome {
  const plain = { json: run, text: describeRun(run), exitCode: exitForRun(run) };
  if (!run.metadata.delivery) return plain;
  if (run.workflow === 'uat')
    return run.output ? acceptanceOutcome(run.output as AcceptanceResult, verbose) : unfinishedUat(plain, events);
  if (!run.output || run.status === 'suspended')
    return { ...plain, text: [...describeUnfinished(run, events, url), plain.text].join('\n') };
  const { lines, exitCode } =
    run.workflow === 'chain'
      ? chainOutcome(run.output as ChainResult)
      : planOutcome(run, run.output as PlanResult, url);
  return { json: run, text: [...lines, plain.text].join('\n'), exitCode };
}

export function describeRun(run: Run): string {
  const { id, status, waiting, error, usage, output } = run;
  const lines = [`Run ${id}: ${status} (${describeUsage(usage)})`];
  if (error && output === undefined) lines.push(error.message, `  To try again: countersign resume ${id}`);
  for (const wait of waiting) {
    const answer =
      wait.reason === 'approval' && /\/blocked \d+$/.test(wait.path) ? ' --decision revise --notes TEXT' : '';
    const next = wait.reason === 'approval' ? `approve ${wait.approvalId} --reviewer NAME${answer}` : `resume ${id}`;
    const more = {
      budget: ' --max-calls|--max-tokens|--max-cost N',
      sleep: '   # after that time, unless a worker runs',
      signal: '   # once your program has called runs.send, unless a worker runs',
      refused: ' --accept-changes   # if the change is meant',
    };
    lines.push(`Waiting: ${wait.message}`, `  countersign ${next}${more[wait.reason as keyof typeof more] ?? ''}`);
  }
  if (run.workflow === 'deliver' && firstQuestions(run).length > 0)
    lines.push(
      'Those commands agree. To answer otherwise, add --decision revise --notes TEXT. The work starts once all are settled.',
      `To accept the assumptions: ${run.metadata.command ?? 'run the same command again with'} --assume`,
    );
  return lines.join('\n');
}

function chainOutcome({ status, epics, report, warnings }: ChainResult) {
  const lines = epics.map(({ epic, status, reason = '', acceptance }) =>
    `Epic ${epic}: ${status}. ${reason || (acceptance?.verdict.summary ?? '')}`.trim(),
  );
  const allWarnings = [
    ...epics.flatMap(({ delivery, acceptance }) => [...(delivery?.warnings ?? []), ...(acceptance?.warnings ?? [])]),
    ...warnings,
  ];
  const isSpent = epics.some(
    ({ acceptance, delivery }) => acceptance?.exhausted || delivery?.items.some((item) => item.status === 'failed'),
  );
  return {
    lines: [
      ...lines,
      ...new Set(allWarnings.map((warning) => `Warning: ${warning}`)),
      `Chain: ${status}${report ? `. The report is ${report}` : ''}`,
    ],
    exitCode: isSpent ? EXIT.exhausted : EXIT[status],
  };
}

export function acceptanceOutcome(
  { verdict, fixes, exhausted, warnings = [] }: AcceptanceResult,
  verbose = false,
): Outcome {
  const passed = verdict.scenarios.filter(({ status }) => status === 'passed');
  const lines = [
    ...passed.flatMap(({ id, title, commands }) => [
      `Scenario ${id} (${title}): passed`,
      ...(verbose
        ? commands.map(({ command, output }) => `$ ${command}\n${output}`.trimEnd().replace(/^/gm, '    '))
        : []),
    ]),
    formatReport({ name: 'Acceptance tests', verdict }, 'terminal').trimEnd(),
    ...fixes.map(({ attempt, outcome, commit, shelved, reason, context }) =>
      [
        `Fix ${attempt}: ${outcome}`,
        commit?.slice(0, 10),
        outcome === 'blocked' && reason,
        shelved && `Its edits are on ${shelved}`,
        `Context: ${context}`,
      ]
        .filter(Boolean)
        .join('  '),
    ),
    ...warnings.map((warning) => `Warning: ${warning}`),
    reportUat(verdict, { fixAttempts: fixes.length, exhausted }),
  ];
  const exitCode = exhausted ? EXIT.exhausted : verdict.mode === 'skip' ? EXIT.passed : EXIT[verdict.status];
  return { json: verdict, text: lines.join('\n'), exitCode };
}

/** The outcome of an unfinished `uat` run. It includes a verdict and the signal lines, for scripts that parse them. */
function unfinishedUat({ text }: Outcome, events: readonly RunEvent[]): Outcome {
  const ran = events.findLast((event) => event.type === 'step-completed' && event.path.endsWith('/scenarios'));
  const soFar = evaluateUat(
    ran && 'result' in ran ? (ran.result as UatResults) : { name: '', mode: 'quick', scenarios: [] },
  );
  const findings = [
    { rule: 'unfinished', severity: 'warning' as const, message: text },
    ...(ran ? soFar.findings : []),
  ];
  const verdict: UatVerdict = { ...soFar, status: soFar.status === 'failed' ? 'failed' : 'inconclusive', findings };
  const fixAttempts = events.filter(
    (event) => event.type === 'checkpoint-completed' && /^scenarios\/\d+\/\(draft\)$/.test(event.path),
  ).length;
  return { json: verdict, text: `${text}\n${reportUat(verdict, { fixAttempts })}`, exitCode: EXIT[verdict.status] };
}
