import type { Document } from '../../document/document.js';
import { parseDocument } from '../../document/parse-document.js';
import { withRecordedStatus } from './story-file.js';

/**
 * Parses a file that is known to be one story, preserving line numbers. A story's spec has its title in the front
 * matter or in a heading with no id, so it is parsed again with a synthetic story heading.
 */
export async function parseStory(text: string, name?: string): Promise<Document> {
  const document = withRecordedStatus(await parseDocument(text, { name }));
  const [first] = document.stories;
  const heading = document.sections.find(({ depth }) => depth === 1);
  if (first?.id && first.line <= (document.sections[0]?.line ?? 0)) return document;

  const [opening] = document.tree.children;
  const headEnd = opening?.type === 'yaml' ? (opening.position?.end.line ?? 0) : 0;
  const at = heading?.line ?? (headEnd > 0 ? 1 : document.sections[0]?.line);
  if (!at || (first && !heading && headEnd === 0)) return document;
  const title = (document.metadata.title?.value ?? heading?.title ?? '').replace(
    /^story(?: [\w.-]*\d[a-z]?)?\s*[:–—-]\s*/i,
    '',
  );
  const lines = document.text.split('\n').map((line, index) => (index < headEnd ? '' : line));
  const { stories } = await parseDocument(lines.with(at - 1, `# Story 0.0: ${title}`).join('\n'), { name });
  const [story, ...rest] = stories;
  const isBetter = story && story.criteria.length >= (first?.criteria.length ?? 0);
  return isBetter ? { ...document, stories: [{ ...story, id: first?.id, title }, ...rest] } : document;
}
