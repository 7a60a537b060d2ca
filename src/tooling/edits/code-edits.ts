import { clip, excerpt } from '../../core/text.js';
import { type Code, findAll } from '../../syntax/code.js';
import { assertionsIn, type Outline, type Piece, type TestPiece } from '../../syntax/outline.js';
import { isTestPath } from '../tampering/paths.js';
import type { Effect } from './assertions.js';
import { byGravity, type TestEdit } from './edit.js';
import { matchTests } from './match-tests.js';
import { comparePieces } from './piece.js';
import { type Compared, compareShared, divertedImports, findMocks, type Outcome } from './support.js';

/** A test that is still there under another title. */
export interface Retitled {
  from: string;
  to: string;
}

/** `changed` has every path that the change touches. */
export function findCodeEdits(
  files: readonly Compared[],
  changed: readonly string[],
): { edits: TestEdit[]; retitled: Retitled[] } {
  const gained = gainedAssertions(files);
  const byPath = new Map(
    files.map((file) => [
      file.path,
      { file, gained, expectedNames: expectedNames(file.old), isUsed: usesOf(file.old) },
    ]),
  );
  const edits: TestEdit[] = [];
  const retitled: Retitled[] = [];

  const matches = matchTests(
    files.flatMap(({ old }) => old.tests),
    files.flatMap(({ now }) => now.tests),
  );
  for (const [old, now] of matches) {
    const { file, ...surroundings } = byPath.get(old.source.path) as NonNullable<ReturnType<typeof byPath.get>>;
    const subject = `The test "${[...old.suites, old.title].join(' › ')}" in ${file.path}`;
    const about = { test: old.title, file: now?.source.path ?? file.path };
    if (!now) {
      if (!old.isSkipped)
        edits.push({
          ...about,
          kind: 'removed',
          rule: 'test-removed',
          headline: `${subject} was removed.`,
          before: quote(old, old.code),
          removedTest: old.source.textOf(old.code),
          content: String(old.code.id),
        });
      continue;
    }
    if (now.title !== old.title) retitled.push({ from: old.title, to: now.title });
    if (now.isSkipped && !old.isSkipped) {
      const line = now.source.lineAt(now.code.start);
      edits.push({
        ...about,
        line,
        kind: 'loosened',
        rule: 'test-skipped',
        headline: `${subject} is now skipped, or expected to fail.`,
        content: String(now.code.id),
      });
    } else if (now.code.id !== old.code.id && !old.isSkipped) {
      const effects = [...comparePieces(old, now, { ...surroundings, isTest: true }), ...findMocks(old, now, file)];
      edits.push(...toEdits(subject, { old, now, effects }, about));
    }
  }

  for (const { file, ...surroundings } of byPath.values()) {
    const { path } = file;
    for (const outcome of compareShared(file, files, { ...surroundings, isTest: false })) {
      const piece = (outcome.old ?? outcome.now) as Piece;
      const name =
        piece.source.language.declares(piece.code) || excerpt(piece.source.textOf(piece.code).split('\n')[0] ?? '', 50);
      edits.push(...toEdits(`\`${name}\`, which tests share in ${path},`, outcome, { file: path }));
    }
    for (const { kind, name, from, before } of divertedImports(file, changed))
      edits.push({
        kind,
        rule: 'test-changed',
        file: path,
        headline: `${path} now takes ${name} from ${from}, in place of ${before}.`,
        content: '',
      });
    for (const { title, source, code } of redefinedTests(file))
      edits.push({
        kind: 'loosened',
        rule: 'test-changed',
        file: path,
        line: source.lineAt(code.start),
        test: title,
        headline: `A second ${title} in ${path} takes the place of the first.`,
        content: String(code.id),
      });
  }
  return { edits, retitled };
}

/** Drops product code from an outline. Rust keeps tests in the source file, where only the test modules count. */
export function onlyTestCode(path: string, outline: Outline): Outline {
  return isTestPath(path) ? outline : { ...outline, shared: outline.shared.filter(({ suites }) => suites.length > 0) };
}

/** Reports a piece once, by its most severe effect. */
function toEdits(subject: string, { old, now, effects }: Outcome, about: Pick<TestEdit, 'file' | 'test'>): TestEdit[] {
  const [gravest] = byGravity(effects) as (Effect | undefined)[];
  if (!gravest) return [];
  const { kind, what, before, after } = gravest;
  const line = now?.source.lineAt((after ?? now.code).start);
  const content = `${old?.code.id} ${now?.code.id}`;
  return [
    {
      ...about,
      kind,
      rule: 'test-changed',
      line,
      headline: `${subject} ${what}.`,
      before: quote(old, before),
      after: quote(now, after),
      content,
    },
  ];
}

/** Quotes code with the whole lines that it is on, since a value means little alone. Long lines give the code only. */
function quote(piece: Piece | undefined, code: Code | undefined): string | undefined {
  if (!piece || !code) return undefined;
  const { text } = piece.source;
  const lineEnd = text.indexOf('\n', code.end);
  const lines = text.slice(text.lastIndexOf('\n', code.start) + 1, lineEnd < 0 ? undefined : lineEnd);
  return clip(lines.length > 400 ? piece.source.textOf(code) : lines, 400).replace(/\s*\n\s*/g, ' ');
}

function gainedAssertions(files: readonly Compared[]): Set<number> {
  const counts = new Map<number, number>();
  for (const { old, now } of files) {
    const [before, after] = [old, now].map(({ tests, shared }) => [...tests, ...shared]) as [Piece[], Piece[]];
    for (const [side, other, step] of [
      [before, after, -1],
      [after, before, 1],
    ] as const) {
      const same = new Set(other.map(({ code }) => code.id));
      for (const { code, source } of side.filter(({ code }) => !same.has(code.id)))
        for (const assertion of assertionsIn(code, source.language))
          counts.set(assertion.code.id, (counts.get(assertion.code.id) ?? 0) + step);
    }
  }
  // A moved assertion is lost once and gained once, so a count of 0 is included.
  return new Set([...counts].flatMap(([id, count]) => (count >= 0 ? id : [])));
}

function usesOf({ tests }: Outline): (name: string) => boolean {
  let names: Set<string> | undefined;
  return (name) => {
    names ??= new Set(
      tests.flatMap(({ code }) =>
        findAll(code, ({ type }) => type.endsWith('identifier') && type !== 'property_identifier').map(
          ({ text }) => text,
        ),
      ),
    );
    return names.has(name);
  };
}

function expectedNames({ tests, shared }: Outline): Set<string> {
  const pieces = [...tests, ...shared];
  const compared = pieces.flatMap(({ code, source }) =>
    assertionsIn(code, source.language).flatMap(({ expected }) => (expected?.type === 'identifier' ? expected : [])),
  );
  // A name that is also passed to the code under test is an input, even if the test expects it back.
  const asExpected = new Set(compared);
  const uses =
    compared.length === 0
      ? []
      : pieces.flatMap(({ code }) =>
          findAll(
            code,
            (each) =>
              each.type === 'identifier' && !asExpected.has(each) && !/^(?:name|left|pattern)$/.test(each.field ?? ''),
          ),
        );
  const otherwiseUsed = new Set(uses.map(({ text }) => text));
  return new Set(compared.map(({ text }) => text).filter((name) => !otherwiseUsed.has(name)));
}

/** Finds old tests that a new function of the same name shadows. In Python, only the later definition runs. */
function redefinedTests({ path, old, now }: Compared): TestPiece[] {
  const repeats = ({ tests }: Outline) => {
    const seen = new Set<string>();
    return tests.filter(({ title, suites }) => seen.size === seen.add(`${suites} ${title}`).size);
  };
  const names = new Set(old.tests.map(({ title }) => title));
  return path.endsWith('.py')
    ? repeats(now)
        .slice(repeats(old).length)
        .filter(({ title }) => names.has(title))
    : [];
}
