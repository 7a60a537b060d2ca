import { type Need, withoutFalseCycles } from './false-cycles.js';
import type { Group } from './groups.js';
import { at, type Page } from './rows.js';
import { statementsIn } from './spec-kit-statements.js';
import { storiesIn } from './spec-kit-stories.js';

/** A phase of `tasks.md`, with the numbers of the user stories that it builds. */
export interface Phase extends Group {
  stories: string[];
}

/** Each phase's dependencies, by id. Adjacent story phases run in parallel. Any other waits for all before it. */
export function orderPhases(phases: readonly Phase[], page: Page, warnings: string[]): Map<string, Set<string>> {
  const needs: Need[] = [];
  const waves = new Map<Phase, Phase[]>();
  const byStory = new Map<string, Phase>();
  let barrier: Phase[] = [];
  let wave: Phase[] = [];
  for (const phase of phases) {
    const earlier = phase.stories.flatMap((story) => byStory.get(story) ?? []);
    const before = phase.stories.length > 0 ? [...barrier, ...earlier] : wave.length > 0 ? wave : barrier;
    for (const { id } of before) needs.push({ of: phase.id, on: id, place: page.file, isInferred: false });
    for (const story of phase.stories) byStory.set(story, phase);
    if (phase.stories.length === 0) [barrier, wave] = [[phase], []];
    else waves.set(phase, wave);
    if (phase.stories.length > 0) wave.push(phase);
  }

  const byId = new Map(phases.map((phase) => [phase.id, phase]));
  const byTask = new Map(
    phases.flatMap((phase) => phase.boxes.map(({ text }) => [/\bT\d+/.exec(text)?.[0], phase] as const)),
  );
  const phasesIn = (text: string): Phase[] =>
    [
      ...storiesIn(text).map((story) => byStory.get(story)),
      ...Array.from(text.matchAll(/\bphase (\d+(?:\.\d+)?[a-z]?)/gi), ([, id = '']) => byId.get(id)),
      ...Array.from(text.matchAll(/\bT\d+/g), ([task]) => byTask.get(task)),
    ].filter((phase) => phase !== undefined);

  const lineOf = (phase: Phase) => phase.rows[0]?.line ?? 0;
  const pairs = [...statementsIn(page, [...waves.keys()], phases)].flatMap(({ subject, needed, stated, ...rest }) => {
    const subjects = new Set(typeof subject === 'string' ? phasesIn(subject) : [subject]);
    const outright = new Set(phasesIn(stated ?? ''));
    return [...subjects].flatMap((phase) =>
      phasesIn(needed).map((other) => ({
        ...rest,
        phase,
        other,
        isShared: subjects.size > 1,
        isInferred: !outright.has(other),
      })),
    );
  });
  // If one arrow on a line agrees with the file's order, every arrow on that line means "then".
  const sequences = new Set(pairs.flatMap(({ phase, other, line }) => (lineOf(other) < lineOf(phase) ? line : [])));
  for (const { phase, other, line, isArrow, isShared, isInferred } of pairs) {
    if (other === phase || !waves.has(phase) || !waves.has(other)) continue;
    const warn = (message: string) => warnings.push(at(page.file, line, message));
    const add = (of: Phase, on: Phase) =>
      needs.push({ of: of.id, on: on.id, place: `${page.file}:${line}`, isInferred });
    const isAhead = lineOf(other) > lineOf(phase);
    const isBeside = waves.get(other) === waves.get(phase);
    if (isAhead && isBeside && isArrow && !sequences.has(line)) {
      add(other, phase);
      warn(`This arrow may mean "needs" or "then", so phases ${phase.id} and ${other.id} keep the order of the file.`);
    }
    // "Stories 3-9 depend on story 1" does not apply to any of them that comes before story 1 in the file.
    else if (isBeside && !(isAhead && isShared)) add(phase, other);
    else if (isAhead) warn(`Phase ${phase.id} does not wait for the later phase ${other.id}. Move it, if it must.`);
  }
  const settled = new Map(phases.map(({ id }) => [id, new Set<string>()]));
  for (const { of, on } of withoutFalseCycles([...byId.keys()], needs, warnings)) settled.get(of)?.add(on);
  return settled;
}
