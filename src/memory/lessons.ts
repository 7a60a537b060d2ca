import type { Finding, Verdict } from '../core/gate.js';
import { hash } from '../core/hash.js';
import { excerpt } from '../core/text.js';
import type { Document } from '../document/document.js';
import { normalise } from '../document/lexicon.js';
import { type Experience, type ExperienceWork, typeOfWork } from './experience.js';
import { choicesIn, featuresOf } from './features.js';
import type { PatternKind } from './pattern.js';
import { topicOf } from './similarity.js';

/** One occurrence of a pattern. */
export interface Lesson {
  kind: PatternKind;
  type: string;
  facet?: string | undefined;
  text: string;
  fix?: string | undefined;
  role?: string | undefined;
  position?: number | undefined;
}

const MAX_LENGTH = 240;
const MAX_PER_WORK = 60;
/** Rules whose findings are not faults of the work: they report a problem with a check, or repeat another finding. */
const NOT_FAULTS = new Set([
  'passing-score',
  'human-decision',
  'reviewer-abstained',
  'review-compromise',
  'known-failure',
  'test-flaky',
  'package-missing',
]);

/** Free text is matched by its topic. Everything else has an exact identity. */
export function isFreeText({ kind, facet }: Pick<Lesson, 'kind' | 'facet'>): boolean {
  return !facet && kind !== 'structure';
}

export function idOf({ kind, type, facet, text }: Lesson): string {
  const essence =
    kind === 'structure'
      ? facet === 'section'
        ? normalise(text)
        : text
      : kind === 'decision' && facet
        ? text.toLowerCase()
        : topicOf(text).join(' ');
  return hash([kind, type, facet, essence].join('\n')).slice(0, 12);
}

/** Removes what is specific to one document, so that the same fault in another document has the same text. */
function general(text: string): string {
  const [line = ''] = text.split('\n');
  return excerpt(
    line
      .replace(/^(?:Story \S+|The story "[^"]*")/, 'A story')
      .replace(/"[^"]*"/g, '"…"')
      .replace(/\S+\/\S+\.\w+/g, 'a file')
      .replace(/(?<![\w.])\d+(?:\.\d+)+/g, 'N'),
    MAX_LENGTH,
  );
}

/** Generalises a fix. Quotes that also appear in the message came from the work and are removed. Other quotes stay. */
function generalFix(fix: string, message: string): string {
  const general = fix
    .replace(/story \d\S*?(?=,| |$)/, 'each story')
    .replace(/"[^"]*"/g, (quote) => (message.includes(quote) ? '"…"' : quote));
  return excerpt(general, MAX_LENGTH);
}

/** The message of a gate that runs commands holds their output, so only its rule is kept. */
function findingsOf({ kind, findings }: Verdict): Finding[] {
  if (kind !== 'tooling' && kind !== 'uat') return findings;
  return findings.map((finding) => ({
    ...finding,
    message: `The check ${finding.rule} found a fault.`,
    fix: finding.fix && general(finding.fix),
  }));
}

export function lessonFrom({ rule, message, fix }: Finding, type: string): Lesson {
  return rule.startsWith('review-')
    ? { kind: 'concern', type, text: excerpt(message, MAX_LENGTH), fix: fix && excerpt(fix, MAX_LENGTH) }
    : {
        kind: 'quality',
        type,
        facet: rule,
        text: general(message),
        fix: fix && generalFix(fix, message),
      };
}

export function faultsIn(work: ExperienceWork): Lesson[] {
  const findings = (work.checks ?? []).flatMap(({ verdict }) =>
    verdict.status === 'inconclusive' ? [] : findingsOf(verdict),
  );
  const lessons = findings
    .filter(({ severity, rule }) => severity !== 'info' && !NOT_FAULTS.has(rule))
    .map((finding) => ({ ...lessonFrom(finding, typeOfWork(work)), role: work.role }));
  return [...new Map(lessons.map((lesson) => [idOf(lesson), lesson])).values()].slice(0, MAX_PER_WORK);
}

export function successesIn(work: ExperienceWork, document: Document | undefined, fields: readonly string[]): Lesson[] {
  const common = { type: typeOfWork(work), role: work.role };
  const choices = (document ? choicesIn(work.content ?? '', common.type, document) : []).filter(({ facet }) =>
    fields.includes(facet),
  );
  const lessons: Lesson[] = [
    ...(document?.sections.length ? featuresOf(work.name, document) : []).map((feature) => ({
      ...feature,
      kind: 'structure' as const,
      ...common,
    })),
    ...choices.map((choice) => ({ ...choice, kind: 'decision' as const, ...common })),
    ...(work.decisions ?? []).map(({ what, why }) => ({
      kind: 'decision' as const,
      ...common,
      text: what,
      fix: excerpt(why, MAX_LENGTH),
    })),
  ];
  return lessons.slice(0, MAX_PER_WORK).map((lesson) => ({ ...lesson, text: excerpt(lesson.text, MAX_LENGTH) }));
}

/** What the run as a whole teaches: why it failed, and what people had to say. */
export function lessonsOfRun({ work, interventions = [], outcome, failure }: Experience): Lesson[] {
  const typeFor = (name: string | undefined) => {
    const about = work.find((each) => each.name === name) ?? work.at(-1);
    return about ? typeOfWork(about) : 'run';
  };
  const said = interventions.flatMap(({ decision, notes, conditions = [], work: name }) =>
    [...(notes && (decision === 'revise' || decision === 'rejected') ? [notes] : []), ...conditions].map(
      (text): Lesson => ({ kind: 'intervention', type: typeFor(name), text: excerpt(text, MAX_LENGTH) }),
    ),
  );
  // A run that a person rejected has its lesson in their notes.
  if (outcome !== 'failed' || !failure || failure.includes('Rejected by ')) return said;
  const last = work.at(-1)?.checks?.at(-1)?.verdict;
  const blocker = last && findingsOf(last).find(({ severity }) => severity === 'error');
  const { text, fix } = blocker ? lessonFrom(blocker, '') : { text: general(failure), fix: undefined };
  return [...said, { kind: 'failure', type: typeFor(undefined), text, fix }];
}
