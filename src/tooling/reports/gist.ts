import type { TestCase } from './test-case.js';

/** A line of a stack trace, or of the source that it quotes. */
const FRAME = /^\s+at |^\s*>?\s*\d* +\||^(?:goroutine |\s+\/)|^\s*\S+\.\w+:\d+(?::in .*)?$/;

/** A failure's message without its stack frames, locations, durations and memory addresses. */
export function gistOf(message = ''): string {
  const lines = message.split('\n').filter((line) => line.trim() && !FRAME.test(line));
  // pytest prints the test's source too, and marks the error's own lines with `E`.
  const marked = lines.filter((line) => /^E {2,}/.test(line));
  return (marked.length > 0 ? marked : lines)
    .join('\n')
    .replace(
      /(?:file:\/\/)?(?:[\w.-]*\/[\w.@+-]+)*\/(?=[\w.-])|(?<=\.\w+)(?::\d+)+|\bline \d+|\b0x[\da-f]+|@[\da-f]{6,}|[\d.]+ ?m?s\b|(?<=' )\(\d+\)/gi,
      '',
    );
}

/** The gist of a test's failure. A truncated message may be cut anywhere, so its start and its digest are used. */
export function gistOfFailure({ message, digest }: Pick<TestCase, 'message' | 'digest'>): string {
  const isCut = /^\[\d+ characters left out\]$/m.test(message ?? '');
  return isCut ? `${gistOf(message?.slice(0, 400).replace(/\n.*$/, ''))} ${digest ?? ''}`.trim() : gistOf(message);
}
