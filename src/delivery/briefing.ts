import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { bullets, paragraphs } from '../agent/prompt.js';
import { readTextIfPresent } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { projectDir, type Repository } from '../git/repository.js';
import type { CheckedItem } from '../plan/read-plan.js';
import { excerptsFor } from './excerpts.js';

/** In characters. Every call for an item repeats the briefing, and an agent can read the rest from the files. */
const LIMITS = { guidance: 4000, goal: 1200, story: 8000, background: 6000, decisions: 1500, handoffs: 3000 };

/**
 * Reads the project's instructions for coding agents. An agent loads only one of these files by itself, and neither
 * when it reviews.
 */
export async function readGuidance(repository: Repository): Promise<Artifact[]> {
  const guidance: Artifact[] = [];
  for (const name of ['AGENTS.md', 'CLAUDE.md']) {
    const path = await realpath(join(projectDir(repository), name)).catch(() => '');
    // A link out of the repository could paste any file of the user's into a prompt.
    const content = path.startsWith(`${repository.root}/`) ? (await readTextIfPresent(path))?.trim() : undefined;
    const isRepeat = content === '@AGENTS.md' || guidance.some((other) => other.content === content);
    if (content && !isRepeat) guidance.push({ name, content });
  }
  return guidance;
}

/** All that is known as an item begins. */
export interface BriefingInput {
  guidance: readonly Artifact[];
  goal: string | undefined;
  /** The criteria of the whole plan. They are never truncated. */
  rules: readonly string[];
  /** The item's `file`, if it has one, holds its full text, unless the item is still an outline. */
  item: CheckedItem;
  criteria: readonly string[];
  background: readonly Artifact[];
  handoffs?: readonly Artifact[];
  /** An epic's decision log. Only its end is shown. */
  earlierDecisions?: string | undefined;
  decisions: string;
  answers: string;
  /** Globs of what the author may not change. */
  frozen: readonly string[];
  notes: string | undefined;
}

/** What agents are told, with the parts that every item shares first, so that providers can cache them. */
export function briefingFor(situation: BriefingInput): Artifact[] {
  const { guidance, goal, rules, item, criteria, background, handoffs = [], frozen, notes, answers } = situation;
  const decisions = paragraphs(situation.earlierDecisions?.slice(-LIMITS.decisions), situation.decisions);
  const assigned = (name: string, content: string | false | undefined) =>
    content ? [{ name, content, isAssignment: true }] : [];
  const {
    file,
    title,
    tasks,
    stage,
    text: whole = paragraphs(`# ${title}`, bullets(tasks.map(({ text }) => text))),
  } = item;
  const text = file && stage !== 'outline' ? opening(whole, LIMITS.story, file) : whole;
  const unsaid = criteria.some((criterion) => !text.includes(criterion)) && bullets(criteria);
  return [
    ...guidance.flatMap(({ name, content }) =>
      assigned(`the project's rules: ${name}`, opening(content, LIMITS.guidance / guidance.length, name)),
    ),
    ...assigned('the goal of the whole plan', goal && opening(goal, LIMITS.goal)),
    ...assigned('requirements of the whole plan, to be kept wherever they bear on the story', bullets(rules)),
    ...assigned(storyLabel(file), text),
    ...assigned('its acceptance criteria', unsaid),
    ...frozenFiles(frozen),
    ...assigned('questions that have been settled, by an answer or an assumption', answers),
    ...assigned('notes from the people in charge', notes),
    ...(item.context ?? []).map(({ name, content }) => ({ name, content: opening(content, LIMITS.story) })),
    ...excerptsFor(paragraphs(whole, ...criteria), background, LIMITS.background),
    ...handoffs.map(({ name, content }) => ({ name, content: opening(content, LIMITS.handoffs, name) })),
    ...(decisions ? [{ name: 'decisions made so far', content: decisions }] : []),
  ];
}

/** The item's label in a prompt. The phases' tasks call it "the story". */
export const storyLabel = (file: string | undefined) => (file ? `the story, from ${file}` : 'the story');

/** Tells the author which files it may not change, before a gate has to. */
export function frozenFiles(files: readonly string[]): Artifact[] {
  const content = `Leave these files as they are. Any tests in them must pass.\n${bullets(files)}`;
  return files.length > 0 ? [{ name: 'frozen files', content, isAssignment: true }] : [];
}

function opening(text: string, limit: number, file?: string): string {
  if (text.length <= limit) return text;
  const end = text.lastIndexOf('\n', limit);
  const rest = file ? `Read the rest in ${file}.` : 'The rest is left out.';
  return `${text.slice(0, end > limit / 2 ? end : limit)}\n[${rest}]`;
}
