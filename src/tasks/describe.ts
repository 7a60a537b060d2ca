import { bullets, paragraphs } from '../agent/prompt.js';
import type { Artifact } from '../core/gate.js';
import { section, table } from '../report/escape.js';
import type { Task } from './task.js';

const titleOf = (key: string) => key.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());
const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const cell = (value: unknown) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

/** A context, a plan or a result as markdown, for a person or a reviewer to read. */
export function describeFields(fields: Record<string, unknown>, depth = 2): string {
  const entries = Object.entries(fields);
  const isFact = ([, value]: [string, unknown]) => typeof value === 'number' || typeof value === 'boolean';
  const facts = entries
    .filter(isFact)
    .map(
      ([key, value]) =>
        `**${titleOf(key)}:** ${value === true ? 'yes' : value === false ? 'no' : value}${UNITS.get(key) ?? ''}`,
    );
  const sections = entries
    .filter((entry) => !isFact(entry))
    .map(([key, value]) => section(`${'#'.repeat(Math.min(depth, 6))} ${titleOf(key)}`, describeValue(value, depth)));
  return paragraphs(bullets(facts), ...sections);
}

const UNITS = new Map([
  ['estimated_effort', ' hours'],
  ['coverage_target', '%'],
]);

function describeValue(value: unknown, depth: number): string {
  if (isRecord(value)) return describeFields(value, depth + 1);
  if (!Array.isArray(value)) return cell(value);
  if (value.length === 0) return 'None.';
  if (!value.every(isRecord)) return bullets(value.map(cell));
  const columns = [...new Set(value.flatMap((row) => Object.keys(row)))].slice(0, 12);
  return table(
    columns.map(titleOf),
    value.map((row) => columns.map((column) => cell(row[column]))),
  );
}

/** A task's plan or result so far, with its conditions and its context, as a markdown artifact. */
export function describeWork({ id, title, conditions, result, plan, context }: Task): Artifact {
  const { title: _title, ...work } = result ?? plan ?? {};
  const { previous_plan: _previous, ...asked } = context;
  const content = paragraphs(
    describeFields(work),
    section('## Conditions of earlier approvals', bullets(conditions)),
    section('## What was asked', describeFields(asked, 3)),
  );
  return { name: `Task ${id}: ${title}`, content };
}
