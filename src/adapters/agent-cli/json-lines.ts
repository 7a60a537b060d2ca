import { createInterface } from 'node:readline';
import type { Activity } from '../../core/step.js';
import { excerpt } from '../../core/text.js';
import type { Session } from './driver.js';

/**
 * Talks to an agent that reads its whole prompt from stdin and prints one JSON event per line. `hear` returns whether
 * the final event has arrived, and may retract that on a later event within `graceMs`.
 */
export function inJsonLines<Event>(
  prompt: string,
  hear: (event: Event) => boolean,
  graceMs = () => 0,
): Session['talk'] {
  return (stdout, stdin) =>
    new Promise((done) => {
      let grace: NodeJS.Timeout | undefined;
      stdin.end(prompt);
      createInterface({ input: stdout }).on('line', (line) => {
        try {
          if (!line.startsWith('{')) return;
          const isFinal = hear(JSON.parse(line));
          if (!isFinal) clearTimeout(grace);
          grace = isFinal ? (grace ?? setTimeout(done, graceMs()).unref()) : undefined;
        } catch {
          // A line of a log, or an event in a shape that we do not know.
        }
      });
    });
}

/** The activity for a tool call: the tool's name and the most informative part of its input. */
export function usingTool(name: string | undefined, input: Record<string, unknown> | undefined): Activity {
  const { command, file_path, path, pattern, query } = input ?? {};
  const detail = [command, file_path, path, pattern, query].find((each) => typeof each === 'string') ?? '';
  return { kind: 'tool', text: excerpt(`${name} ${detail}`, 200) };
}
