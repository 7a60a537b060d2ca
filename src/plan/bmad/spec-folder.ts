import { join, posix } from 'node:path';
import { isMap, isSeq, LineCounter, parseDocument as parseYaml } from 'yaml';
import { invalid } from '../../core/errors.js';
import { readText, readTextIfPresent } from '../../core/files.js';
import { oneLine } from '../../core/text.js';
import { parseDocument } from '../../document/parse-document.js';
import { readBackground } from './background.js';
import { tidyStatus } from './ids.js';
import { filesIn, insideProject, readLayout } from './layout.js';
import { slugOf } from './likeness.js';
import { recordsBeside } from './load-epic.js';
import type { PlannedEpic, PlannedStory } from './source.js';

/** Reads an epic that is a folder with `SPEC.md`, `stories.yaml` and, once work has begun, `stories/ID-slug.md`. */
export async function loadSpecFolder(dir: string, folder: string): Promise<PlannedEpic> {
  const list = posix.join(folder, 'stories.yaml');
  const specFile = posix.join(folder, 'SPEC.md');
  const entries = readEntries(await readText(join(dir, list)), list);
  const specText = await readTextIfPresent(join(dir, specFile));
  const spec = await parseDocument(specText ?? '', { name: specFile });
  const written = (await filesIn(dir, [posix.join(folder, 'stories')])).filter((path) => path.endsWith('.md'));
  const filesOf = (id: string) => written.filter((path) => posix.basename(path).startsWith(`${id}-`));

  const stories: PlannedStory[] = [];
  for (const [index, entry] of entries.entries()) {
    const { id, title, line } = entry;
    const own = filesOf(id);
    const [file] = own;
    const key = file ? posix.basename(file, '.md') : `${id}-${slugOf('', title)}`;
    const content = file ? await readText(join(dir, file)) : outlineOf(entry, spec.text);
    stories.push({
      id,
      key,
      title,
      content,
      status: file ? tidyStatus((await parseDocument(content, { name: file })).status) : 'backlog',
      file: file ?? posix.join(folder, 'stories', `${key}.md`),
      // The list is in the order of execution, and has no other way to state a dependency.
      needs: stories.slice(index - 1, index).map((before) => before.id),
      ...(!file && { outline: { file: list, line } }),
      ...(own.length > 1 && { obstacle: `Story ${id} could be ${own.join(' or ')}. Rename or remove all but one.` }),
    });
  }

  const layout = await readLayout(dir);
  const { background, architecture, warnings } = await readBackground(layout);
  const companions = (spec.metadata.companions?.value.split(/\s*,\s*/) ?? []).flatMap((path) =>
    [posix.join(folder, path), path].flatMap((each) => insideProject(dir, each) ?? []),
  );
  const own = [];
  for (const name of new Set([specFile, ...companions.filter((path) => path.endsWith('.md'))])) {
    const content = await readTextIfPresent(join(dir, name));
    if (content && !background.some((other) => other.name === name)) own.push({ name, content });
  }
  return {
    id: posix.basename(folder),
    name: spec.sections[0]?.title ?? posix.basename(folder),
    goal: spec.sections.find(({ title }) => /^why$/i.test(title))?.text,
    stories,
    others: {},
    architecture,
    background: [...own, ...background],
    files: [list, ...(specText === undefined ? [] : [specFile]), ...entries.flatMap(({ id }) => filesOf(id))],
    records: recordsBeside(layout.boards[0]),
    unplaced: [
      ...written
        .filter((path) => !entries.some(({ id }) => filesOf(id).includes(path)))
        .map((path) => `${path}: ${list} does not list it.`),
      ...entries
        .filter(({ hasCheckpoint }, index) => hasCheckpoint && stories[index]?.status !== 'done')
        .map(
          ({ id, line }) =>
            `${list}:${line}: story ${id} asks for a person's checkpoint, and delivery does not stop for it.`,
        ),
      ...warnings,
    ],
  };
}

function readEntries(text: string, file: string) {
  const lineCounter = new LineCounter();
  const plain = text.replace(/\r(?!\n)/g, '\n').replaceAll('\u00A0', ' ');
  const { contents, errors } = parseYaml(plain, { schema: 'failsafe', lineCounter });
  if (errors[0]) throw invalid(`${file}:${errors[0].linePos?.[0].line}: ${errors[0].message.split('\n')[0]}`);
  if (!isSeq(contents) || contents.items.length === 0) throw invalid(`${file}:1: expected a list of stories.`);
  const seen = new Set<string>();
  return contents.items.map((node) => {
    const { line } = lineCounter.linePos(node.range[0]);
    const field = (name: string) => (isMap(node) ? String(node.get(name) ?? '').trim() : '');
    const [id, title] = [field('id'), oneLine(field('title'))];
    if (!/^[\w.-]+$/.test(id) || !title)
      throw invalid(`${file}:${line}: a story needs a title, and an id of letters, digits and dashes.`);
    if (seen.has(id)) throw invalid(`${file}:${line}: two stories have the id ${id}.`);
    seen.add(id);
    const hasCheckpoint = ['spec_checkpoint', 'done_checkpoint'].some((name) => /^true$/i.test(field(name)));
    return { id, title, line, description: field('description'), note: field('invoke_dev_with'), hasCheckpoint };
  });
}

/** Builds a story's text. Its criteria are the success conditions of the spec capabilities that the entry names. */
function outlineOf(
  { title, description, note }: { title: string; description: string; note: string },
  spec: string,
): string {
  const named = Array.from(
    `${title} ${description}`.matchAll(/\bCAP-(\d+)(?:\s*(?:\.{2,3}|…|–|-|to|through)\s*(?:CAP-)?(\d+))?/g),
  );
  const criteria = spec.split(/^(?=[-*#\s]*\*\*CAP-\d|#)/m).flatMap((block) => {
    const number = Number(/^[-*#\s]*CAP-(\d+)/.exec(block)?.[1]);
    const success = /\*\*success\W+(.*(?:\n +[^-*\s].*)*)/i.exec(block)?.[1];
    const isNamed = named.some(([, from, to = from]) => Number(from) <= number && number <= Number(to));
    return success && isNamed ? `- CAP-${number}: ${oneLine(success)}` : [];
  });
  const parts = [
    `# ${title}`,
    description,
    note,
    criteria.length > 0 && `## Acceptance Criteria\n\n${criteria.join('\n')}`,
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
