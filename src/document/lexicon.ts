import { expectOption } from '../core/options.js';
import { nearest } from '../core/text.js';
import { DEFAULT_VOCABULARY, type Vocabulary } from './vocabulary.js';

export type Term = keyof Vocabulary;

/** Lower case, without accents, punctuation, emoji, an aside in brackets, or a leading number. */
export function normalise(title: string): string {
  return title
    .slice(0, 200)
    .replace(/(?<=\S\s*)\([^()]*\)/g, ' ')
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .replace(/^[\d ]+(?=\p{L})/u, '')
    .trim();
}

/** A regular expression source for any of the phrases, as whole words, the longest first. */
export function anyOf(phrases: readonly string[]): string {
  const sources = phrases
    .toSorted((a, b) => b.length - a.length)
    .map((phrase) =>
      phrase
        .replace(/[.*+?^${}()|[\]\\]/g, '\\$&')
        .replace(/['’]/g, "['’\uFFFD]")
        .replace(/\s+/g, '\\s+'),
    );
  // Chinese and Japanese put no spaces between words.
  const letter = phrases.some((phrase) => /[\p{sc=Han}\p{sc=Hiragana}]/u.test(phrase)) ? '[A-Za-z]' : '[\\p{L}\\p{N}]';
  return `(?<!${letter})(?:${sources.join('|') || '(?!)'})(?!${letter})`;
}

/** Recognises a vocabulary's terms in headings, labels and sentences. */
export class Lexicon {
  static readonly #default = new Lexicon({});
  readonly vocabulary: Vocabulary;
  readonly #normalised = new Map<Term, string[]>();
  readonly #patterns = new Map<string, RegExp>();

  /** The built-in vocabulary, with `extra` added to it. */
  static of(extra: Partial<Vocabulary> | undefined): Lexicon {
    return extra ? new Lexicon(extra) : Lexicon.#default;
  }

  private constructor(extra: Partial<Vocabulary>) {
    const terms = Object.keys(DEFAULT_VOCABULARY) as Term[];
    this.vocabulary = { ...DEFAULT_VOCABULARY };
    for (const [key, phrases = []] of Object.entries(extra)) {
      const term = terms.find((known) => known === key);
      expectOption(term, 'vocabulary', `keyed by terms such as "${nearest(key, terms)}"`, key);
      const isList = Array.isArray(phrases) && phrases.every((phrase) => typeof phrase === 'string' && phrase.trim());
      expectOption(isList, `vocabulary.${term}`, 'a list of phrases', phrases);
      this.vocabulary[term] = [...DEFAULT_VOCABULARY[term], ...phrases.map((phrase: string) => phrase.normalize())];
    }
    for (const term of terms) this.#normalised.set(term, this.vocabulary[term].map(normalise));
  }

  /** Whether the normalised `key` is exactly one of the term's phrases. */
  is(term: Term, key: string): boolean {
    return this.#phrases(term).includes(key);
  }

  /** Whether the normalised `key` begins with one of the term's phrases. */
  opens(term: Term, key: string): boolean {
    return this.#phrases(term).some((phrase) => key === phrase || key.startsWith(`${phrase} `));
  }

  /** Whether the normalised `key` contains one of the term's phrases. */
  mentions(term: Term, key: string): boolean {
    const padded = ` ${key} `;
    return this.#phrases(term).some((phrase) => padded.includes(` ${phrase} `));
  }

  /** Whether `key` labels criteria. A one-word phrase must match exactly, to rule out "AC 1" and "Acceptance rate". */
  namesCriteria(key: string): boolean {
    return this.#phrases('criteria').some(
      (phrase) =>
        key === phrase || (phrase.includes(' ') && (key.startsWith(`${phrase} `) || key.endsWith(` ${phrase}`))),
    );
  }

  /** Compiles `template`, in which `<term>` stands for any of the term's phrases. */
  pattern(template: string, flags = 'iu'): RegExp {
    let pattern = this.#patterns.get(flags + template);
    if (!pattern) {
      const source = template.replace(/(?<!\(\?)<(\w+)>/g, (_, term: Term) => anyOf(this.vocabulary[term]));
      pattern = new RegExp(source, flags);
      this.#patterns.set(flags + template, pattern);
    }
    return pattern;
  }

  #phrases(term: Term): string[] {
    return this.#normalised.get(term) ?? [];
  }
}
