import { join, posix } from 'node:path';
import { readText } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import type { EpicDescription } from './epics-file.js';
import type { Layout } from './layout.js';
import { best } from './likeness.js';

type Kind = 'prd' | 'architecture';

/** Matches documents that comment on a PRD or an architecture, such as reviews and reports. */
const COMMENTARY =
  /(?:^|[-_./])(?:reviews?|validation|report|reconcile|comparison|checklist|distillate|proposal)(?:[-_./]|$)/i;
/** Matches front-end architecture documents, which are read in addition to the main architecture. */
const COMPANION = /^(?:front-?end|ui)-architecture(?:\.md)?$/i;

/** One document: a file, or a folder of shards. */
interface Candidate {
  path: string;
  /** Its name in lower case, without `.md`. */
  name: string;
  /** The planning folder that it is in. */
  home: string;
  files: string[];
}

/** The PRD and the architecture that an epic was planned with. */
export async function readBackground(layout: Layout, telling?: Pick<EpicDescription, 'file' | 'inputs'>) {
  const prd = await readKind('prd', layout, telling);
  const design = await readKind('architecture', layout, telling);
  const joined = design.parts.map(({ name, content }) => `<!-- ${name} -->\n\n${content.trim()}\n`).join('\n');
  return {
    background: [...prd.parts, ...design.parts],
    architecture: design.parts.length > 1 ? { name: design.name, content: joined } : design.parts[0],
    warnings: [...prd.warnings, ...design.warnings],
  };
}

async function readKind(kind: Kind, layout: Layout, telling: Pick<EpicDescription, 'file' | 'inputs'> | undefined) {
  const found = candidatesOf(kind, layout);
  const suffix = /^epics(-.+)\.md$/i.exec(posix.basename(telling?.file ?? ''))?.[1]?.toLowerCase();
  const inputs = telling?.inputs.replaceAll('\\', '/').split(/\s*,\s*/) ?? [];
  const isInput = ({ files }: Candidate) => files.some((file) => inputs.some((input) => input.endsWith(file)));
  const signs: ((candidate: Candidate) => number | boolean)[] = [
    ({ name }) => name === `${kind}${suffix}`,
    // Prefer the earlier planning folder. If there is a dedicated one, `docs` mostly describes the existing code.
    ({ home }) => -layout.planningFolders.indexOf(home),
    isInput,
    ({ name }) => name === kind,
  ];
  const left = signs.reduce((candidates, sign) => best(candidates, sign), found);
  const companions = found.filter(({ path, home }) => home === left[0]?.home && COMPANION.test(posix.basename(path)));
  const read = await Promise.all(
    [...new Set([...left, ...companions])].map(async (candidate) => ({
      ...candidate,
      parts: await Promise.all(
        candidate.files.map(
          async (name): Promise<Artifact> => ({ name, content: await readText(join(layout.dir, name)) }),
        ),
      ),
    })),
  );
  // A sharded document may exist as both a file and a folder, one of them partial. The longer one is complete.
  const size = ({ parts }: (typeof read)[number]) => parts.reduce((sum, { content }) => sum + content.length, 0);
  const chosen = read.filter(
    (each) =>
      best(
        read.filter(({ name }) => name === each.name),
        size,
      )[0] === each,
  );
  const runs = chosen.filter(({ path }) => /-\d{4}-\d\d-\d\d/.test(path));
  return {
    name: chosen.map(({ path }) => path).join(', '),
    parts: chosen.flatMap(({ parts }) => parts),
    warnings:
      runs.length > 1 && !runs.every(isInput)
        ? [
            `${runs.map(({ path }) => path).join(' and ')} could each be the ${kind === 'prd' ? 'PRD' : kind}, so all are given. Archive those that no longer hold.`,
          ]
        : [],
  };
}

function candidatesOf(kind: Kind, { planning, planningFolders }: Layout): Candidate[] {
  const isKind = new RegExp(`(?:^|[-_. ])${kind}s?(?:[-_. ]|$)`, 'i');
  const found = new Map<string, Candidate & { depth: number }>();
  for (const file of planning) {
    const home = planningFolders.find((folder) => file.startsWith(`${folder}/`));
    const steps = file.slice((home?.length ?? 0) + 1).split('/');
    const depth = steps.findIndex((step) => isKind.test(step));
    if (
      !home ||
      depth < 0 ||
      COMMENTARY.test(steps.slice(0, depth + 1).join('/')) ||
      /^(?:\d+[-.]\d|epic|spike|story|(?:tech-)?spec)/i.test(steps[depth] ?? '')
    )
      continue;
    // Each planning session has its own folder, such as `architecture/architecture-shop-2026-01-31`.
    const isRun = steps.length > depth + 2 && isKind.test(steps[depth + 1] ?? '');
    const own = steps.slice(0, depth + (isRun ? 2 : 1));
    const path = posix.join(home, ...own);
    const rest = steps.slice(own.length).join('/');
    if (isRun ? COMMENTARY.test(rest) : /^reviews?\//i.test(rest)) continue;
    const name = (own.at(-1) ?? '').toLowerCase().replace(/\.md$/, '');
    const candidate = found.get(path) ?? { path, name, home, depth, files: [] };
    found.set(path, candidate);
    if (/^(?:index|prd|architecture(?:-spine)?)\.md$/i.test(rest)) candidate.files.unshift(file);
    else candidate.files.push(file);
  }
  return best([...found.values()], ({ depth }) => -depth);
}
