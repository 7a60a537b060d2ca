import { describeDecision } from '../core/decision.js';
import { excerpt, oneLine } from '../core/text.js';
import { printable } from '../report/report.js';
import type { RunActivity, RunEvent } from '../workflow/events.js';
import { isWithin } from '../workflow/history.js';
import { LatestActivity } from '../workflow/latest-activity.js';

const MARKS = { passed: '✓', failed: '✗', inconclusive: '?' };
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** One line for each event that a person would care about. */
export function describeEvent(event: RunEvent, verbose = false): string | undefined {
  switch (event.type) {
    case 'step-started':
      return verbose || event.calls ? `… ${event.path}` : undefined;
    case 'step-failed':
      return `✗ ${event.path}: ${excerpt(event.error.message, 300)}`;
    case 'gate-checked': {
      const { status, summary } = event.verdict;
      return `${MARKS[status]} ${event.path} ${status}${summary ? `: ${summary}` : ''}`;
    }
    case 'artifact-produced':
      return `✓ ${event.artifact.name} accepted at draft ${event.artifact.version}`;
    case 'approval-requested':
      return `? ${event.path}: ${event.summary}`;
    case 'approval-escalated':
      return `? ${event.path}: not decided in time, and handed to others`;
    case 'approval-decided':
      return `• ${event.path}: ${describeDecision(event.decision)}`;
    case 'sleep-started':
      return `… ${event.path} sleeps until ${event.until}`;
    case 'progress':
      return `• ${event.message}`;
    default:
      return undefined;
  }
}

/** The part of the terminal that shows the work in progress, and is redrawn in place. */
export interface LiveView {
  add(event: RunEvent): void;
  /** `doing` says what the agent in a step or a scope is doing now. */
  lines(spinner: string, doing: (path: string) => string): string[];
  /** The permanent line to print for an event, instead of the one from `describeEvent`. */
  describe?(event: RunEvent, isLive: boolean): string | undefined;
}

function stepsInFlight(): LiveView {
  const running = new Map<string, number>();
  return {
    add(event) {
      if (event.type === 'step-started') running.set(event.path, Date.now());
      if (event.type === 'step-completed' || event.type === 'step-failed') running.delete(event.path);
    },
    lines(spinner, doing) {
      const steps = Array.from(running, ([path, since]) =>
        `${path} ${Math.round((Date.now() - since) / 1000)}s ${doing(path)}`.trim(),
      );
      return steps.length > 0 ? [`${spinner} ${steps.join(', ')}`] : [];
    },
  };
}

/** Shows a run's progress on stderr: with a live view below it on a terminal, and in plain lines elsewhere. */
export function showProgress(verbose = false, stream: NodeJS.WriteStream = process.stderr, view = stepsInFlight()) {
  const activities = new LatestActivity();
  const doing = (scope: string) =>
    oneLine(activities.all.findLast(({ path }) => isWithin(path, scope))?.text.slice(-60) ?? '');
  let [frame, drawn] = [0, 0];
  function clear(): void {
    if (stream.isTTY) stream.write(`${'\r\x1b[K\x1b[A'.repeat(Math.max(0, drawn - 1))}\r\x1b[K`);
    drawn = 0;
  }
  function draw(): void {
    const lines = view.lines(SPINNER[frame++ % SPINNER.length] ?? '', doing).slice(0, (stream.rows || 24) - 1);
    clear();
    drawn = lines.length;
    // A wrapped line could not be cleared. Truncate, and also turn off wrapping, since some characters are wide.
    const cut = lines.map((line) =>
      printable(line)
        .replace(/\n/g, ' ')
        .slice(0, (stream.columns || 80) - 1),
    );
    if (drawn > 0) stream.write(`\x1b[?7l${cut.join('\n')}\x1b[?7h`);
  }
  const timer = stream.isTTY ? setInterval(draw, 100).unref() : undefined;

  return {
    onEvent(event: RunEvent): void {
      view.add(event);
      if (event.type === 'step-completed' || event.type === 'step-failed') activities.end(event.path);
      if (stream.isTTY && event.type === 'step-started') return;
      const line = view.describe && !verbose ? view.describe(event, stream.isTTY) : describeEvent(event, verbose);
      if (!line) return;
      clear();
      stream.write(`${oneLine(printable(line))}\n`);
    },
    onActivity(activity: RunActivity): void {
      const { kind, path, text } = activity;
      activities.add(activity);
      if (kind !== 'tool' || !verbose) return;
      clear();
      stream.write(`${oneLine(printable(`  ${path}: ${text}`))}\n`);
    },
    stop(): void {
      clearInterval(timer);
      clear();
    },
  };
}
