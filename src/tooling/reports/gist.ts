import type { TestCase } from './test-case.js';

/** A line of a stack trace, or of the source that it quotes. */
const FRAME = /^\s+at |^\s*>?\s*\d* +\||^(?:goroutine |\s+\/)|^\s*\S+\.\w+:\d+(?::in .*)?$/;

/** What a failure says, without its places, times and addresses. */
export function gistOf(message = ''): string {
  const lines = message.split('\n').filter((line) => line.trim() && !FRAME.test(line));
  // pytest prints the test's source around the lines that it marks.
  const marked = lines.filter((line) => /^E {2,}/.test(line));
  return (marked.length > 0 ? marked : lines)
    .join('\n')
    .replace(
      /(?:file:\/\/)?(?:[\w.-]*\/[\w.@+-]+)*\/(?=[\w.-])|(?<=\.\w+)(?::\d+)+|\bline \d+|\b0x[\da-f]+|@[\da-f]{6,}|[\d.]+ ?m?s\b|(?<=' )\(\d+\)/gi,
      '',
    );
}

/** The same for a test. Where its message was cut short, the cut may fall anywhere, so its start and its digest stand for it. */
export function gistOfFailure({ message, digest }: Pick<TestCase, 'message' | 'digest'>): string {
  const isCut = /^\[\d+ characters left out\]$/m.test(message ?? '');
  return isCut ? `${gistOf(message?.slice(0, 400).replace(/\n.*$/, ''))} ${digest ?? ''}`.trim() : gistOf(message);
}
