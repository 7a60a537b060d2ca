import { fenced } from '../../report/escape.js';
import type { EpicRow } from './epic-row.js';

/** Strips from a label the punctuation that Mermaid could read as syntax. */
const label = (text: string) => text.replace(/[^\p{L}\p{N}.'-]+/gu, ' ').trim();

export function timeline(epics: readonly EpicRow[]): string | undefined {
  const sections = epics.flatMap(({ id, metrics }) => {
    const spans = [
      ['Delivery', metrics?.execution],
      ['Acceptance', metrics?.validation],
    ] as const;
    const bars = spans.flatMap(([name, span]) => {
      const [start, end] = [Date.parse(span?.start_time ?? ''), Date.parse(span?.end_time ?? '')];
      const time = (ms: number) => new Date(ms).toISOString().slice(0, 19);
      return end >= start ? `  ${name} :${time(start)}, ${time(Math.max(end, start + 1000))}` : [];
    });
    return bars.length > 0 ? [`  section Epic ${label(id)}`, ...bars] : [];
  });
  if (sections.length === 0) return undefined;
  return fenced(['gantt', '  dateFormat YYYY-MM-DDTHH:mm:ss', '  axisFormat %H:%M', ...sections].join('\n'), 'mermaid');
}

export function dependencyGraph(epics: readonly (EpicRow & { status: string })[]): string {
  const node = (id: string) => `e${epics.findIndex((epic) => epic.id === id)}`;
  const nodes = epics.map(
    ({ id, name, status }) => `  ${node(id)}["Epic ${label(id)} ${label(name.replace(`Epic ${id}`, ''))} (${status})"]`,
  );
  const edges = epics.flatMap(({ id, needs }) => needs.map((need) => `  ${node(need)} --> ${node(id)}`));
  return fenced(['flowchart LR', ...nodes, ...edges].join('\n'), 'mermaid');
}
