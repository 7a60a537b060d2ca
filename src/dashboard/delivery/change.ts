import pLimit from 'p-limit';
import { excerpt, listed } from '../../core/text.js';
import type { LandedItem } from '../../delivery/pull-request/account.js';
import type { Review } from '../../delivery/record/review.js';
import { labelOf } from '../../delivery/result.js';
import { blame, type Origin } from '../../git/blame.js';
import { repositoryOf, treeOf } from '../../git/repository.js';
import { isTestPath } from '../../tooling/tampering/paths.js';
import { isCode, showDiff } from '../changes.js';
import type { FileDiff, Marker } from '../diff.js';
import { type Content, html } from '../html.js';
import { card } from '../parts.js';
import type { Site } from '../site.js';
import { anchorOfItem, provedAmong, testsOf } from './work.js';

/** The most files to annotate, since each needs its own `git blame` process. */
const FILES_MARKED = 300;
const AT_ONCE = 4;

/** The kinds of evidence for a line of the diff, the strongest first. */
const KINDS = {
  hidden: [
    'good',
    'hidden tests',
    "Each of its item's criteria passes a test that was written without sight of the code.",
  ],
  tested: ['good', 'tests', "Each of its item's criteria has a test that passes."],
  tools: ['wait', 'not all proved', 'It passed the tools, and its item has no criteria, or one without a test.'],
  doubted: ['bad', 'warning', 'A gate or a reviewer left a warning at this line.'],
  unchecked: ['bad', 'unchecked', 'There is no record of checks on the commit that wrote it.'],
  test: ['busy', 'test code', 'It is in a test file.'],
  record: ['plain', 'record', "It is in the plan, or in the delivery's own records."],
} as const;
type Kind = keyof typeof KINDS;

const kindBadge = (kind: Kind) => html`<span class="badge ${KINDS[kind][0]}">${KINDS[kind][1]}</span>`;

/** The places that are worth reading, and the branch's diff with each new line marked by what proves it. */
export async function showChange(site: Site, review: Review): Promise<Content> {
  const { dir, tip, fork, outline } = review;
  const change = { dir, tree: tip, base: fork ?? (await treeOf(dir, undefined).catch(() => undefined)) };
  if (!isCode(change)) return undefined;
  const used = new Set<Kind>();
  const { content, anchorOf } = await showDiff(site, change, 'F', async (files) => ({
    files: codeFirst(review, files),
    marker: markerOf(review, await originsIn(review, change.tree, files), used),
  }));
  const places = outline?.read.map(({ file, from, to, why }) => {
    const [text, anchor] = [`${file}:${from}${to > from ? `-${to}` : ''}`, anchorOf({ file, line: from })];
    return html`<li>${anchor ? html`<a href="#${anchor}">${text}</a>` : text} ${why}</li>`;
  });
  const legend = (Object.keys(KINDS) as Kind[]).map(
    (kind) => used.has(kind) && html`<li>${kindBadge(kind)} ${KINDS[kind][2]}</li>`,
  );
  return [
    Boolean(places?.length) && card('Worth reading', html`<ul class="rows">${places}</ul>`),
    card(`The diff, up to ${change.tree.slice(0, 10)}`, [
      used.size > 0 &&
        html`<ul class="legend">${legend}</ul><p class="meta">A mark tells of the item that wrote the line. It does not say that a test ran that line.</p>`,
      content,
    ]),
  ];
}

/** The items' code, then their tests, then the rest. */
function codeFirst({ landed }: Review, files: readonly FileDiff[]): FileDiff[] {
  const written = new Set(landed.flatMap(({ filesChanged }) => filesChanged));
  const rank = ({ path }: FileDiff) => (written.has(path) ? Number(isTestPath(path)) : 2);
  return files.toSorted((a, b) => rank(a) - rank(b));
}

/** The blame of each line that the diff adds, by path and line number. A file that git cannot blame goes unmarked. */
async function originsIn({ dir, fork }: Review, tip: string, files: readonly FileDiff[]) {
  const { prefix } = await repositoryOf(dir);
  const limit = pLimit(AT_ONCE);
  const added = files.filter(({ rows }) => rows.some(({ mark }) => mark === '+')).slice(0, FILES_MARKED);
  const entries = added.map(async ({ path, rows }) => {
    const all = await limit(() => blame(dir, fork, tip, path)).catch(() => undefined);
    const own = rows.flatMap(({ mark, after = 0 }) => {
      const origin = mark === '+' && all?.get(after);
      return origin ? [[after, { ...origin, file: origin.file.slice(prefix.length) }] as const] : [];
    });
    return [path, new Map<number, Origin>(own)] as const;
  });
  return new Map(await Promise.all(entries));
}

function markerOf(review: Review, origins: Map<string, Map<number, Origin>>, used: Set<Kind>): Marker {
  const { landed, lostTests, outline } = review;
  const byCommit = new Map(landed.map((item) => [item.commit, item]));
  return (path, line) => {
    const reading = outline?.read.map(
      ({ file, from, why }) => file === path && from === line && note('wait', `Worth reading: ${why}`),
    );
    const origin = origins.get(path)?.get(line);
    if (!origin) return { above: reading };
    const item = byCommit.get(origin.commit);
    const kind = kindOf(review, item, origin.file);
    const doubts = item?.doubts?.filter((each) => each.file === origin.file && each.line === origin.line) ?? [];
    const tests =
      kind === 'hidden' || kind === 'tested' ? item?.proofs.flatMap((proof) => testsOf(proof, lostTests)) : [];
    const source = item
      ? html`<a href="#${anchorOfItem(item.commit)}">${excerpt(labelOf(item))}</a>`
      : `Commit ${origin.commit.slice(0, 10)}`;
    const isFirst = origins.get(path)?.get(line - 1)?.commit !== origin.commit;
    used.add(kind).add(doubts.length > 0 ? 'doubted' : kind);
    return {
      kind: doubts.length > 0 ? 'doubted' : kind,
      above: [isFirst && note('plain', html`${kindBadge(kind)} ${source} ${listed([...new Set(tests)], 3)}`), reading],
      below: doubts.map(({ message }) => note('bad', html`${kindBadge('doubted')} ${message}`)),
    };
  };
}

const note = (tone: string, body: Content) => html`<span class="note ${tone}">${body}</span>`;

function kindOf({ lostTests, planFiles }: Review, item: LandedItem | undefined, file: string): Kind {
  if (planFiles.includes(file)) return 'record';
  if (!item || item.checks.length === 0) return 'unchecked';
  if (isTestPath(file)) return 'test';
  if (!item.filesChanged.includes(file)) return 'record';
  const proved = provedAmong(item.proofs, lostTests);
  if (proved.length === 0 || proved.length < item.proofs.length) return 'tools';
  return proved.every(({ hidden }) => hidden) ? 'hidden' : 'tested';
}
