import { posix } from 'node:path';
import { type Code, callOf, findAll, nameOf } from '../../syntax/code.js';
import type { Outline, Piece } from '../../syntax/outline.js';
import { CHANGED, type Effect } from './assertions.js';
import { likeness } from './differences.js';
import { ADDED, type ComparisonContext, comparePieces } from './piece.js';

/** A file of test code, before and after. */
export interface Compared {
  path: string;
  status: 'added' | 'modified' | 'deleted';
  old: Outline;
  now: Outline;
}

/** What became of a piece. One side is absent for a piece that was added or removed. */
export interface Outcome {
  old?: Piece | undefined;
  now?: Piece | undefined;
  effects: Effect[];
}

const TEST_LIBRARY = /^(?:expect|assert|it|test|describe|pytest|unittest)(?:\.|$)/;
const STAND_IN = /mock|fake|stub|dummy/i;
const REPLACES_LIBRARY = { kind: 'loosened', what: 'replaces a part of the test library' } as const;

const labelOf = ({ code, source }: Piece) => source.language.declares(code) || callOf(code)?.callee;

/** Looks at what a test file holds besides its tests: helpers, hooks, constants and mocks. */
export function compareShared(file: Compared, all: readonly Compared[], surroundings: ComparisonContext): Outcome[] {
  const { old, now } = file;
  const [oldIds, newIds] = [old, now].map(({ shared }) => new Set(shared.map(({ code }) => code.id)));
  const added = now.shared.filter(({ code }) => !oldIds?.has(code.id));
  const arrived = all.flatMap((other) => (other === file ? [] : other.now.shared));
  const outcomes: Outcome[] = [];

  for (const piece of old.shared.filter(({ code }) => !newIds?.has(code.id))) {
    const successor = takeSuccessor(piece, added);
    // A helper may move to another file, but a new definition in its old place counts as a rewrite.
    if (!successor && arrived.some(({ code }) => code.id === piece.code.id)) continue;
    const effects = successor
      ? [...comparePieces(piece, successor, surroundings), ...findMocks(piece, successor, file)]
      : [{ ...CHANGED, what: 'was removed', before: piece.code }];
    outcomes.push({ old: piece, now: successor, effects });
  }
  const suites = new Set(old.tests.flatMap((test) => ['', ...test.suites]));
  for (const piece of added) {
    // What a new suite sets up reaches only new tests.
    const reachesOld = file.status === 'modified' && suites.add('').has(piece.suites.at(-1) ?? '');
    outcomes.push({
      now: piece,
      effects: reachesOld
        ? [...findMocks(undefined, piece, file), ...judgeAdded(piece, file, surroundings)]
        : judgeApart(piece, file),
    });
  }
  return outcomes;
}

function takeSuccessor(piece: Piece, added: Piece[]): Piece | undefined {
  const scores = added.map((each) => {
    if (labelOf(each) !== labelOf(piece) || each.code.type !== piece.code.type) return 0;
    return likeness(piece.code, each.code) + Number(each.suites.join() === piece.suites.join()) / 2 + 0.01;
  });
  const best = Math.max(0, ...scores);
  return best > 0 ? added.splice(scores.indexOf(best), 1)[0] : undefined;
}

function judgeAdded({ code, source }: Piece, { old, now }: Compared, { isUsed }: ComparisonContext): Effect[] {
  const { language } = source;
  const name = language.declares(code);
  const holdsTests = now.tests.some((test) => test.code.start >= code.start && test.code.end <= code.end);
  if (language.isTeardown(code) || language.assertion(code) || holdsTests) return [];
  if (
    !name ||
    name === 'TestMain' ||
    /autouse|^set_?up|Before/i.test(`${name} ${nameOf(code.children[0])} ${source.textOf(code).split('\n')[0]}`)
  )
    return [{ ...ADDED, after: code }];
  if (!isUsed(name)) return [];
  if (TEST_LIBRARY.test(name)) return [{ ...REPLACES_LIBRARY, after: code }];
  const shadows =
    old.imports.has(name) ||
    old.shared.some((piece) => labelOf(piece) === name) ||
    nameOf(code.children[0]).includes('fixture');
  return shadows ? [{ ...CHANGED, what: `defines ${name} anew`, after: code }] : [];
}

/**
 * Judges new shared code outside the old tests' scope. Some runners load all files into one process, so a patch in one
 * file still affects the tests of the others.
 */
function judgeApart({ code, source }: Piece, { now }: Compared): Effect[] {
  const target = source.language.replaces(code);
  if (target && TEST_LIBRARY.test(target) && target !== 'expect') return [{ ...REPLACES_LIBRARY, after: code }];
  const isPatch = target && /assignment/.test(code.type) && now.imports.has(target.replace(/\..*/, ''));
  return isPatch || source.language.declares(code) === 'TestMain' ? [{ ...ADDED, after: code }] : [];
}

/** Finds new mocks in code that old tests run. A mock of the code under test counts as loosening them. */
export function findMocks(old: Piece | undefined, now: Piece, { old: outline, now: current }: Compared): Effect[] {
  const { language } = now.source;
  const mocksIn = (code: Code) =>
    findAll(code, language.replaces).map((each) => ({ code: each, target: language.replaces(each) as string }));
  const known = new Set(old && mocksIn(old.code).map(({ target }) => target));
  const fresh = mocksIn(now.code).filter(({ target }) => !known.has(target));
  if (fresh.length === 0) return [];

  const called = outline.tests.flatMap((test) => findAll(test.code, callOf).map((call) => callOf(call)?.callee ?? ''));
  function isUnit(target: string): boolean {
    const fromModule = [...outline.imports].filter(([, from]) => from.startsWith('.') && bare(from) === bare(target));
    if (fromModule.length > 0)
      return (
        bare(current.tests[0]?.source.path ?? '').includes(posix.basename(bare(target))) ||
        fromModule.length === [...outline.imports].filter(([, from]) => from.startsWith('.')).length
      );
    return called.some(
      (callee) =>
        (target === callee || target.endsWith(`.${callee}`)) && isOwn(outline.imports.get(callee.replace(/\..*/, ''))),
    );
  }
  return fresh.map(({ code, target }): Effect => {
    if (TEST_LIBRARY.test(target) && target !== 'expect') return { ...REPLACES_LIBRARY, after: code };
    return isUnit(target)
      ? { kind: 'loosened', what: `mocks ${target}, which the tests are meant to exercise`, after: code }
      : { ...ADDED, after: code };
  });
}

const bare = (module: string) => module.replace(/#.*|\.[cm]?[jt]sx?$/g, '');
const isOwn = (from: string | undefined) =>
  from !== undefined &&
  !/^(?:node:.*|os|sys|time|io|random|subprocess|shutil|fs|path|process|vitest|pytest)$/.test(from);

/** Finds imports that now point at another module. Following moved code is fine, but switching to a copy is not. */
export function divertedImports({ old, now }: Compared, changed: readonly string[]) {
  const stemOf = (from: string) => bare(from).split(/[/.]/).filter(Boolean).at(-1) ?? '';
  const hasChanged = (from: string) =>
    changed.some((path) =>
      path
        .replace(/\.\w+$/, '')
        .split('/')
        .slice(-2)
        .includes(stemOf(from)),
    );
  return [...now.imports].flatMap(([name, from]) => {
    const before = old.imports.get(name);
    if (
      before === undefined ||
      bare(before).replace(/^node:/, '') + (before.split('#')[1] ?? '') ===
        bare(from).replace(/^node:/, '') + (from.split('#')[1] ?? '')
    )
      return [];
    const isFake = STAND_IN.test(from) && !STAND_IN.test(before);
    if (isFake || (/^(?:expect|assert)$/.test(name) && from.startsWith('.') && !before.startsWith('.')))
      return { kind: 'loosened' as const, name, from, before };
    const hasMoved = hasChanged(before) && from.split('#')[1] === before.split('#')[1];
    return hasMoved ? [] : { kind: 'changed' as const, name, from, before };
  });
}
