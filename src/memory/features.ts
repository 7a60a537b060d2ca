import type { Document } from '../document/document.js';
import { Lexicon, normalise } from '../document/lexicon.js';

/** A trait of a document, such as a section or the form of its name, that may be a project's convention. */
export interface Feature {
  facet: string;
  text: string;
  /** For a section, its relative position in the document, from 0 to 1. */
  position?: number;
  line?: number;
}

/** `1-2-sign-in.md` has the form `N-N-name.md`, and `1.2.Sign_In.md` has `N.N.Name.md`. */
export function formOfName(name: string): string {
  const [, base = '', extension = ''] = /([^\\/]*?)(\.\w+)?$/.exec(name) ?? [];
  const [, prefix = '', rest = ''] = /^((?:story[-_]|epic[-_])?\d[\d._-]*[a-z]?[._-]|)(.*)$/i.exec(base) ?? [];
  const numbers = prefix.replace(/\d+[a-z]?/g, 'N').replace(/(N[._-]N)(?:[._-]N)+/, '$1');
  const words = /\p{Lu}/u.test(rest)
    ? /\p{Ll}/u.test(rest)
      ? 'Name'
      : 'NAME'
    : rest.includes('_')
      ? 'some_name'
      : 'name';
  return `${numbers}${words}${extension}`;
}

/** Spells `name` in another form, keeping its numbers and its words. */
export function renameTo(form: string, name: string, title: string): string {
  const base = name.replace(/^.*[\\/]|\.\w+$/g, '');
  const numbers = base.match(/\d+/g) ?? title.match(/\d+/g) ?? [];
  const wordsIn = (text: string) =>
    (
      text
        .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
        .toLowerCase()
        .match(/\p{L}+/gu) ?? []
    ).filter((word) => word !== 'story');
  const words = wordsIn(base).length > 0 ? wordsIn(base) : wordsIn(title);
  const spelt = {
    Name: words.map((word) => word[0]?.toUpperCase() + word.slice(1)).join('-'),
    NAME: words.join('-').toUpperCase(),
    some_name: words.join('_'),
    name: words.join('-'),
  };
  return form.replace(/Name|NAME|some_name|name|N/g, (part) =>
    part === 'N' ? (numbers.shift() ?? '1') : spelt[part as 'name'],
  );
}

export function featuresOf(name: string, { sections, stories, requirements, metadata, text }: Document): Feature[] {
  const lexicon = Lexicon.of(undefined);
  // Skip the sections that are added after a story is implemented, which say nothing about how stories are written.
  const isLater = (key: string) => lexicon.opens('record', key) || /\breview\b/.test(key);
  const headings = sections.filter(
    ({ depth, title }) => depth === 2 && !/\d/.test(normalise(title)) && !isLater(normalise(title)),
  );
  const features: Feature[] = [
    { facet: 'file name', text: formOfName(name) },
    ...headings.map(({ title, line }, index) => ({
      facet: 'section',
      text: title,
      line,
      position: index / headings.length,
    })),
  ];
  for (const [facet, [first]] of Object.entries({
    'story id': stories,
    'requirement id': requirements.filter(({ kind }) => kind === 'functional'),
  })) {
    const form = first?.id
      ?.replace(/\d+/g, (digits) => 'N'.padStart(digits.startsWith('0') ? digits.length : 1, '0'))
      .replace(/(N\.N)(?:\.N)+/, '$1');
    if (form) features.push({ facet, text: form, line: first?.line });
  }
  const { line } = metadata.status ?? {};
  const written = line && text.split('\n', line).at(-1);
  if (written)
    features.push({
      facet: 'status',
      text: /^\W*\w+\W*:/.test(written) ? 'a "Status:" line' : 'a "Status" section',
      line,
    });
  return features;
}

/** The short top-level values of a typed result, or the `Database: PostgreSQL` lines of an architecture document. */
export function choicesIn(content: string, type: string, document: Document): Feature[] {
  let pairs: [topic: string, choice: unknown, line?: number][] = [];
  if (content.trimStart().startsWith('{')) {
    try {
      pairs = Object.entries(JSON.parse(content));
    } catch {
      // Not JSON, but a document that happens to start with a brace.
    }
  } else if (type === 'architecture') {
    pairs = document.prose.flatMap(({ text, line }) => {
      const [, topic, choice] = /^([\p{L} ]{3,30}): ([^§]{1,40}?)\.?$/u.exec(text) ?? [];
      return topic && !Object.hasOwn(document.metadata, normalise(topic)) ? [[topic, choice, line]] : [];
    });
  }
  return pairs.flatMap(([topic, choice, line]) =>
    typeof choice === 'string' && choice.length <= 40
      ? [{ facet: normalise(topic), text: `${normalise(topic)}: ${choice}`, line }]
      : [],
  );
}
