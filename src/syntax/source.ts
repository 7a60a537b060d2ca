import type { Code } from './code.js';
import type { Language } from './language.js';
import { go } from './languages/go.js';
import { java } from './languages/java.js';
import { javascript } from './languages/javascript.js';
import { python } from './languages/python.js';
import { rust } from './languages/rust.js';
import { type Parsed, parse } from './parser.js';

const LANGUAGES: readonly Language[] = [javascript, python, go, rust, java];

/** A longer file is generated or is data, and is not parsed. */
export const MAX_SOURCE_LENGTH = 1_000_000;

/** A file of code. */
export interface Source extends Parsed {
  path: string;
  text: string;
  language: Language;
  /** Counted from 1. */
  lineAt(offset: number): number;
  textOf(code: Pick<Code, 'start' | 'end'>): string;
}

const extensionOf = (path: string) => /\.(\w+)$/.exec(path)?.[1] ?? '';

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ grammars }) => Object.hasOwn(grammars, extensionOf(path)));
}

/** Absent for a language that we cannot read, and for a file past the limit. The parser is loaded on first use. */
export async function readSource(path: string, text: string): Promise<Source | undefined> {
  const language = languageOf(path);
  const grammar = language?.grammars[extensionOf(path)];
  if (!language || !grammar || text.length > MAX_SOURCE_LENGTH) return undefined;
  const parsed = await parse(/\.(?:vue|svelte)$/.test(path) ? scriptsOf(text) : text, grammar, language);
  let starts: number[] | undefined;
  return {
    ...parsed,
    path,
    text,
    language,
    textOf: ({ start, end }) => text.slice(start, end),
    lineAt(offset) {
      starts ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
      let [low, high] = [0, starts.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((starts[middle] as number) < offset) low = middle + 1;
        else high = middle;
      }
      return low + 1;
    },
  };
}

/** A Vue or Svelte component with all but its scripts blanked out, so that offsets still match the file. */
function scriptsOf(text: string): string {
  const parts = text.split(/(<script\b[^>]*>|<\/script>)/);
  return parts
    .map((part, index) => (parts[index - 1]?.startsWith('<script') ? part : part.replace(/[^\n]/g, ' ')))
    .join('');
}
