import { announced } from '../core/announce.js';
import { expectKeys, expectOption } from '../core/options.js';
import type { Document } from './document.js';
import { Lexicon } from './lexicon.js';
import { checkSize } from './markdown/limits.js';
import type { Vocabulary } from './vocabulary.js';

/** How a document is read. */
export interface ParseOptions {
  /** What to call the document in an error. */
  name?: string;
  /** Words to recognise besides the built-in ones, such as those of another language. */
  vocabulary?: Partial<Vocabulary>;
}

/**
 * Reads a PRD, epic list, spec, story, architecture document or plain backlog. It refuses more than 2 MB, or more than
 * 64 levels of nesting. It is async because the markdown parser is loaded on first use. What is struck out, or only
 * repeated in a summary, is not counted. Letter case, CRLF, a byte-order mark and invisible spaces make no difference.
 */
export async function parseDocument(text: string, options: ParseOptions = {}): Promise<Document> {
  expectKeys('parseDocument', options, 'name vocabulary');
  const { name = 'The document', vocabulary } = options;
  expectOption(typeof text === 'string', 'text', 'a string', text);
  checkSize(text, name);
  const { readDocument } = await announced(import('./read.js'));
  return readDocument(text, name, Lexicon.of(vocabulary));
}
