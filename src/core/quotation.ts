const WORD = /[\p{L}\p{N}]+/gu;

/**
 * The number of the line where `quote` starts in `text`. Only the words are compared, since a model that quotes
 * faithfully still drops markup and changes quotation marks and line breaks.
 */
export function findQuotation(text: string, quote: string): number | undefined {
  const wanted = wordsOf(quote);
  if (wanted.length < 3) return undefined;
  const lines = text.split('\n').map(wordsOf);
  const start = lines.join('').indexOf(wanted);
  let end = 0;
  for (const [index, line] of start < 0 ? [] : lines.entries()) {
    end += line.length;
    if (end > start) return index + 1;
  }
  return undefined;
}

function wordsOf(text: string): string {
  return (text.normalize().toLowerCase().match(WORD) ?? []).join('');
}
