import { posix } from 'node:path';
import type { Finding } from '../../core/gate.js';
import { listed } from '../../core/text.js';
import { isSetAside } from '../../document/set-aside.js';
import { readCheckboxes } from '../checkboxes.js';
import { folderOf, pageIfPresent } from '../folder.js';
import { type Page, plain, sectionsOf } from '../rows.js';
import { readSpec, storiesIn } from '../spec-kit-stories.js';
import { error, missingSource, openQuestions, warning } from './common.js';

const REQUIREMENT = /\bFR-?0*(\d+)([a-z]?)\b(?![.-]\d)(?:\s*(?:[-–~〜]|to|through)\s*FR-?0*(\d+)\b)?/g;
/** A task list that cites this share of the requirements means to cite them all. */
const TRACED = 0.8;
const PURPOSE = /^(?:(?:Purpose|Goal):.*\b(?:covers|implements|delivers)\b|Stor(?:y|ies):)/i;

export async function specKitFaults(dir: string, path: string): Promise<Finding[]> {
  const { folder, names } = await folderOf(dir, path);
  const [spec, plan, tasks] = await Promise.all(
    ['spec.md', 'plan.md', 'tasks.md'].map((name) => pageIfPresent(dir, posix.join(folder, name))),
  );
  return [
    // The questions in plan.md are for research.md to answer.
    ...[spec, names.has('research.md') ? undefined : plan, tasks].flatMap(openQuestions),
    ...(spec ? await storyFaults(spec, tasks) : []),
    ...(!spec && tasks?.rows.some(({ text }) => /\[US\d/.test(text)) ? [missingSource(tasks, 'spec.md')] : []),
    ...(spec && tasks ? requirementFaults(spec, tasks) : []),
    ...(tasks ? repeatedIds(tasks) : []),
  ];
}

async function storyFaults(spec: Page, tasks: Page | undefined): Promise<Finding[]> {
  const { stories, shared } = await readSpec(spec);
  const rows = tasks?.rows ?? [];
  const phases = sectionsOf(rows).filter(({ rows }) => readCheckboxes(rows).length > 0);
  const headings = new Set(phases.map(({ heading }) => heading));
  // A phase may say that it covers a story. That clears a missing task, and is never itself checked as a citation.
  const covered = phases.flatMap(({ rows }) =>
    rows.flatMap(({ text }) => (PURPOSE.test(plain(text)) ? storiesIn(text) : [])),
  );
  const boxes = new Set(readCheckboxes(rows).map(({ row }) => row));
  const mentions = rows.flatMap((row) => {
    const { text, line } = row;
    const labels = headings.has(row) ? text : (boxes.has(row) && text.match(/\[US[^[\]]*\]/g)?.join()) || '';
    return storiesIn(labels).map((number) => ({ number, line }));
  });
  const named = new Set(mentions.map(({ number }) => number));
  const faults: Finding[] = [];
  for (const [number, [story]] of stories) {
    if (isSetAside(plain(story?.text.split('\n', 1)[0] ?? ''))) continue;
    const place = { file: spec.file, line: story?.line ?? 1 };
    if (story?.scenarios.length === 0 && shared.length === 0)
      faults.push(
        error(
          'story-has-criteria',
          place,
          `User story ${number} has no acceptance scenarios.`,
          'Add them, as Given, When, Then.',
        ),
      );
    if (named.size > 0 && !named.has(number) && !covered.includes(number))
      faults.push(
        error(
          'requirement-without-task',
          place,
          `No task or phase names user story ${number}.`,
          `Add its tasks, with the label [US${number}].`,
        ),
      );
  }
  for (const number of stories.size > 0 ? named : []) {
    const place = { file: tasks?.file ?? '', line: mentions.find((each) => each.number === number)?.line ?? 1 };
    // US1b and US1.5 are parts of story 1, and US0 is the work before any story.
    const whole = String(Number.parseInt(number, 10));
    if (!stories.has(number) && !stories.has(whole) && whole !== '0')
      faults.push(
        error(
          'unknown-requirement',
          place,
          `This names user story ${number}, which spec.md does not have.`,
          'Correct the number, or add the story.',
        ),
      );
  }
  return faults;
}

function requirementFaults(spec: Page, tasks: Page): Finding[] {
  const known = new Set(spec.rows.flatMap(({ raw }) => idsIn(raw)));
  const defined = spec.rows.flatMap(({ text, line }) => {
    const label = /^FR-?\d+[a-z]?(?=\s*[:：(])/.exec(plain(text))?.[0];
    return label ? { label, id: idsIn(label)[0] ?? '', line } : [];
  });
  const unknown = (defined.length > 0 ? tasks.rows : []).flatMap(({ text, line }) => {
    const missing = Array.from(text.matchAll(REQUIREMENT)).flatMap(([written, number = '', letter]) =>
      known.has(number) || known.has(number + letter) ? [] : written,
    );
    const message = `This cites ${listed(missing)}, which spec.md does not have.`;
    const fix = 'Correct the id, or add the requirement.';
    return missing.length > 0 ? error('unknown-requirement', { file: tasks.file, line }, message, fix) : [];
  });
  const cited = new Set(tasks.rows.flatMap(({ raw }) => idsIn(raw)));
  const left = defined.filter(({ id }) => !cited.has(id) && !cited.has(id.replace(/\D$/, '')));
  const uncovered = (left.length <= defined.length * (1 - TRACED) ? left : []).map(({ label, line }) =>
    warning(
      'requirement-without-task',
      { file: spec.file, line },
      `No task cites ${label}, though they cite most others.`,
      'Add a task for it, or cite it in the task that covers it.',
    ),
  );
  return [...unknown, ...uncovered];
}

function idsIn(text: string): string[] {
  return Array.from(text.matchAll(REQUIREMENT)).flatMap(([, first = '', letter, last]) => {
    const length = Math.min(Number(last ?? 0) - Number(first), 200);
    return [first + letter, ...Array.from({ length }, (_, index) => String(Number(first) + index + 1))];
  });
}

function repeatedIds({ file, rows }: Page): Finding[] {
  const firsts = new Map<string, { text: string; line: number }>();
  return readCheckboxes(rows).flatMap(({ text, row: { line } }) => {
    const id = /^T\d+(?=:?\s(?![-–]|and\b|to\b))/.exec(plain(text))?.[0];
    const first = id && (firsts.get(id) ?? firsts.set(id, { text, line }).get(id));
    // The same task may be listed again in a summary.
    if (!first || first.text === text) return [];
    return warning(
      'unique-ids',
      { file, line },
      `${id} is already the id of the task on line ${first.line}.`,
      'Give each task its own id.',
    );
  });
}
