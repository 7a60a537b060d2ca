import { readDependencies } from './dependencies.js';
import type { Document } from './document.js';
import { isEnglish } from './language.js';
import type { Lexicon } from './lexicon.js';
import { readLines } from './lines.js';
import { clean } from './markdown/clean.js';
import { parseMarkdown } from './markdown/parse.js';
import { readMetadata } from './metadata.js';
import { readOutline, toSection } from './outline.js';
import { readRequirements } from './requirements.js';
import { findSentences } from './sentence.js';
import { readSharedCriteria, readStory } from './stories.js';
import { coverage, findStorySpans } from './story-spans.js';

export function readDocument(source: string, name: string, lexicon: Lexicon): Document {
  const text = clean(source);
  const tree = parseMarkdown(text, name);
  const lines = readLines(tree);
  const { outlines, within } = readOutline(lines);
  const layout = { lines, outlines, within, lexicon };

  const spans = findStorySpans(layout, findSentences(lines, lexicon));
  const inStory = coverage(spans, lines.length);
  const stories = spans.flatMap((span) => readStory(layout, span));
  const metadata = readMetadata(tree, lines, outlines, lexicon);
  const status = metadata.status?.value;
  if (stories.length === 1 && stories[0]) stories[0].status ??= status;
  const prose = lines
    .filter((line) => line.kind !== 'heading' && line.prose)
    .map(({ prose, line, column, opensBlock }) => ({ text: prose, line, column, opensBlock }));

  return {
    text,
    tree,
    title: outlines.find(({ heading }) => heading.depth === 1)?.heading.text ?? metadata.title?.value,
    status,
    metadata,
    isEnglish: isEnglish(
      prose
        .slice(0, 500)
        .map((line) => line.text)
        .join(' '),
    ),
    sections: outlines.map((outline) => toSection(outline, lines)),
    stories,
    requirements: readRequirements(layout, inStory),
    criteria: readSharedCriteria(layout, inStory, stories),
    dependencies: readDependencies(lines, { from: 0, to: lines.length }, lexicon, (index) => inStory[index] ?? false),
    prose,
  };
}
