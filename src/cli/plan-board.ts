import { duration, excerpt } from '../core/text.js';
import { describeUsage } from '../core/usage.js';
import { QUESTIONS } from '../delivery/plan/first-questions.js';
import { ITEMS, type PlanProgress, withinPlan } from '../delivery/progress.js';
import { labelOf } from '../delivery/result.js';
import { columns } from './output.js';
import { describeEvent, type LiveView } from './progress.js';

/** Phases that end immediately for most items, and so are not announced. */
const SILENT_PHASES = ['preflight', 'story'];

/** The live view of a delivery: a summary line, and a row for each item in progress. */
export function planBoard(progress: PlanProgress): LiveView {
  return {
    add: (event) => progress.add(event),
    describe(event, isLive) {
      const [top, id, , phase] = 'path' in event ? withinPlan(event.path).map(decodeURIComponent) : [];
      // The questions are printed once the run has stopped for them.
      if (top === QUESTIONS && event.type !== 'progress') return undefined;
      if (top !== ITEMS) return describeEvent(event);
      if (event.type === 'step-started') return undefined;
      if (event.type === 'progress' && event.message === `Item ${id}: ${phase}`)
        return isLive || SILENT_PHASES.includes(phase ?? '') ? undefined : describeEvent(event);
      if (event.type !== 'gate-checked') return describeEvent(event);
      const { status, findings, summary = '' } = event.verdict;
      const why = findings.find(({ severity }) => severity === 'error')?.message ?? summary;
      return status === 'passed' ? undefined : `✗ Item ${id}: ${event.gate} ${status}. ${excerpt(why, 200)}`;
    },
    lines(spinner, doing) {
      const opening = progress.openings.at(-1);
      if (!opening) return [`${spinner} Running the tools on the last commit`];
      const { plan } = opening;
      const begun = plan.items.flatMap(({ id, title }) => {
        const item = progress.of(id);
        return item ? [{ id, title, ...item }] : [];
      });
      const rows = begun
        .filter(({ result }) => !result)
        .map(({ id, title, path, phase, ms, activeAt = Date.now(), usage }) => [
          excerpt(labelOf({ id, title }), 30),
          phase,
          duration(Math.max(1000, ms + Date.now() - activeAt)),
          describeUsage(usage),
          doing(path),
        ]);
      const landed = begun.filter(({ result }) => result?.commit).length;
      const table = rows.length > 0 ? columns(['ITEM', 'PHASE', 'TIME', 'COST', ''], rows).split('\n') : [];
      return [`${spinner} ${plan.name}: ${landed} landed, ${rows.length} in progress`, ...table];
    },
  };
}
