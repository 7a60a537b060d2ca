import { isMap, isScalar, LineCounter, parseDocument } from 'yaml';
import { invalid } from '../../core/errors.js';
import { epicOf, isOpen, tidyId, tidyStatus } from './ids.js';

export interface SprintEntry {
  key: string;
  id: string;
  epic: string;
  status: string;
}

export interface SprintStatus {
  entries: SprintEntry[];
  /** Open work with no story number, and the epic that it is listed under. */
  unnumbered: { key: string; line: number; under: string }[];
  /** The stories' folder, from `story_location`. */
  location: string | undefined;
}

/** An epic's own key, or its retrospective's. */
const NOT_WORK = /(?:^|-)epic-\w*\d|retro(?:spective)?$/i;

function readPairs(text: string, file: string) {
  // Each replacement preserves length, so that parsed positions still match the original text.
  const plain = text
    .replace(/\r(?!\n)/g, '\n')
    .replaceAll('\u00A0', ' ')
    // Sprint planning leaves `{project-root}/…` unquoted, which YAML takes for a broken map.
    .replace(/^(\uFEFF?\w+: +)\{([\w-]+)\}/gm, '$1<$2>');
  const lineCounter = new LineCounter();
  const document = parseDocument(plain, { schema: 'failsafe', uniqueKeys: false, lineCounter });
  const [error] = document.errors;
  if (error) throw invalid(`${file}:${error.linePos?.[0].line}: ${error.message.split('\n')[0]}`);
  const top = isMap(document.contents) ? document.contents.items : [];
  const setting = (name: string) => top.find(({ key }) => String(key).toLowerCase() === name)?.value;
  const statuses = setting('development_status');
  if (!isMap(statuses))
    throw invalid(
      `${file}:${lineCounter.linePos(statuses?.range[0] ?? 0).line}: expected development_status, with a status for each story.`,
    );
  const pairs = statuses.items.flatMap(({ key, value }) => {
    const status = isMap(value) ? value.get('status', true) : value;
    return isScalar(status) ? [{ key: String(key), value: status, line: lineCounter.linePos(key.range[0]).line }] : [];
  });
  return {
    pairs,
    location: setting('story_location')
      ?.toString()
      .replace(/^<([\w-]+)>/, '{$1}'),
  };
}

export function readSprintStatus(text: string, file: string): SprintStatus {
  const { pairs, location } = readPairs(text, file);
  // `3-5-1-x` is story 1 of epic 3.5 if there is such an epic, and `3-5-x` is story 5 of epic 3 either way.
  const epics = pairs
    .flatMap(({ key }) => /^epic-(\w+(?:[.-]\d+)*)$/i.exec(key)?.[1] ?? [])
    .sort((a, b) => b.length - a.length);
  const entries: SprintEntry[] = [];
  const unnumbered: SprintStatus['unnumbered'] = [];
  let under: string | undefined;
  for (const { key, value, line } of pairs) {
    const [id, status] = [idOfKey(key, epics), tidyStatus(String(value))];
    if (id) entries.push({ key, id, epic: epicOf(id), status });
    else if (NOT_WORK.test(key)) under = /^epic-(\w+(?:[.-]\d+)*)$/i.exec(key)?.[1];
    else if (under && isOpen(status)) unnumbered.push({ key, line, under });
  }
  // Two keys with one id are different stories. The later takes a longer id from its key, or else the key itself.
  const keyOf = new Map<string, string>();
  for (const entry of entries) {
    const longer = tidyId(/^[a-z]*\d+(?:[.-]\d+[a-z]?(?=[.-]|$))+/i.exec(entry.key)?.[0] ?? entry.id);
    entry.id = [entry.id, longer].find((id) => (keyOf.get(id) ?? entry.key) === entry.key) ?? entry.key;
    keyOf.set(entry.id, entry.key);
  }
  return { entries, unnumbered, location };
}

/** Reads `1-2-slug`, `story-1-2-slug`, and `hotfix-2-slug`, which is story 2 of the epic `hotfix`. */
function idOfKey(key: string, epics: readonly string[]): string | undefined {
  const name = key.replace(/^(?:spec|story)-(?=[a-z]*\d+[.-]\d)/i, '');
  const lead = /^[a-z]*\d+|^(?!epic-|retro)[a-z]+(?=-\d{1,3}[a-z]?-[a-z])/i.exec(name)?.[0];
  const [id] = [...epics, ...(lead ? [lead] : [])].flatMap((epic) => {
    const number = name.startsWith(epic) && /^[.-](\d+[a-z]?)(?=[.-]|$)/i.exec(name.slice(epic.length))?.[1];
    return number ? tidyId(`${epic}.${number}`) : [];
  });
  return id;
}

/** Sets the status at every occurrence of `key`, and leaves the rest of the text unchanged. */
export function setSprintStatus(text: string, file: string, key: string, status: string): string {
  const own = readPairs(text, file).pairs.filter((pair) => pair.key === key);
  return own.reduceRight((changed, { value: { range } }) => {
    if (!range) return changed;
    const [start, end] = range;
    const quote = /^["']/.exec(text.slice(start))?.[0] ?? '';
    return `${changed.slice(0, start)}${text[start - 1] === ':' ? ' ' : ''}${quote}${status}${quote}${changed.slice(end)}`;
  }, text);
}
