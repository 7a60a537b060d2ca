import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Code } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import type { MutantRunner, Variant } from './mutant-runner.js';

/** The body of a function or of a branch, which is instrumented to record whether a test enters it. */
export interface Probe {
  source: Source;
  /** What the body belongs to. */
  code: Code;
  body: Code;
}

/** Whether some code of a file lies in a probe's body. */
export const isWithin = ({ source, body }: Probe, file: Source, { start, end }: Pick<Code, 'start' | 'end'>) =>
  source === file && body.start <= start && end <= body.end;

/** Which tests enter the changed code. It is measured by probes in the source, and so needs no coverage tool. */
export interface ChangeCoverage {
  /** Whether the whole suite ran without entering the probe. False if that could not be measured. */
  isMissed(probe: Probe): boolean;
  /** The test files that enter the probe. Absent if they are not known. */
  testsOf(probe: Probe): string[] | undefined;
}

const FOLDER = '.countersign-probes';

/** Runs the likely test files `near` first, and the whole suite only if they miss a probe. `ran` is every test file. */
export async function measureCoverage(
  runner: MutantRunner,
  probes: readonly Probe[],
  { near, ran }: { near: string[] | undefined; ran: readonly string[] },
): Promise<ChangeCoverage> {
  const folderOf = (probe: Probe) => join(runner.dir, FOLDER, String(probes.indexOf(probe)));
  const sources = [...new Set(probes.map(({ source }) => source))];
  const variants = sources.map((source) =>
    withProbes(
      source,
      probes.filter((probe) => probe.source === source),
      folderOf,
    ),
  );
  const read = () =>
    new Map(probes.flatMap((probe) => (existsSync(folderOf(probe)) ? [[probe, readdirSync(folderOf(probe))]] : [])));

  const first = probes.length > 0 ? await runner.watch(variants, near, read) : undefined;
  let whole = first && near && first.size < probes.length ? await runner.watch(variants, undefined, read) : first;
  const isEntered = (source: Source) => [...(whole?.keys() ?? [])].some((probe) => probe.source === source);
  // The tests may load what the build writes.
  if (whole && !sources.every(isEntered) && runner.buildFromNowOn())
    whole = await runner.watch(variants, undefined, read);
  for (const source of sources.filter(isEntered)) runner.noteAsLoaded(source.path);

  return {
    // A probe that fired in the same file shows that probes work there.
    isMissed: (probe) => isEntered(probe.source) && !whole?.has(probe) && !first?.has(probe),
    testsOf(probe) {
      if (near && first?.has(probe)) return near;
      const names = whole?.get(probe) ?? [];
      const files = names.map((name) => ran.filter((file) => posix.basename(file) === name));
      const known = files.flat().sort();
      return files.length > 0 && files.every(({ length }) => length > 0) && known.length < ran.length
        ? known
        : undefined;
    },
  };
}

function withProbes(source: Source, probes: readonly Probe[], folderOf: (probe: Probe) => string): Variant {
  const { path, text, language } = source;
  const insertions = probes.flatMap((probe) => insertionsFor(probe, language.probe(folderOf(probe))));
  const probed = insertions
    .sort(([a], [b]) => b - a)
    .reduce((rest, [at, added]) => rest.slice(0, at) + added + rest.slice(at), text);
  return { path, right: text, wrong: language.withProbeImports?.(probed) ?? probed };
}

function insertionsFor(
  { source: { text, language }, code, body }: Probe,
  probe: string,
): [at: number, added: string][] {
  const isBlock = language.blocks.includes(body.type);
  if (isBlock && text[body.start] === '{') return [[body.start + 1, ` ${probe};`]];
  if (isBlock) {
    // A Python block has no braces, so the probe goes before its first statement, after any docstring.
    const { start } = body.children[0] ?? body;
    const indent = text.slice(text.lastIndexOf('\n', start) + 1, start);
    return [[start, indent.trim() ? `${probe}; ` : `${probe}\n${indent}`]];
  }
  if (/case$|_group$/.test(code.type)) return [[body.start, `${probe}; `]];
  const [open, close] = code.type === 'arrow_function' ? [`(${probe}, `, ')'] : [`{ ${probe}; `, ' }'];
  return [
    [body.start, open],
    [body.end, close],
  ];
}
