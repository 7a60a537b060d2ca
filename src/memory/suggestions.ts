import type { Artifact, Gate } from '../core/gate.js';
import { stems } from '../quality/wording.js';
import { idOf, lessonFrom } from './lessons.js';
import type { Pattern } from './pattern.js';
import { topicOf } from './similarity.js';

/** A known issue that a draft has, or touches on. */
export interface Suggestion {
  /** The id of the pattern. */
  pattern: string;
  issue: string;
  suggestion?: string;
  frequency: number;
  /** High when more than 30% of runs had it. */
  priority: 'high' | 'medium';
  line?: number;
}

/** A quality pattern matches if the gate finds it, and a concern if one line has at least half its topic's words. */
export async function findKnownIssues(
  artifact: Artifact,
  type: string,
  patterns: readonly Pattern[],
  gate: Gate,
): Promise<Suggestion[]> {
  const { findings } = await gate.check(artifact);
  const found = new Map(findings.toReversed().map((finding) => [idOf(lessonFrom(finding, type)), finding]));
  const lines = artifact.content.split('\n').map(stems);

  return patterns
    .toSorted((a, b) => b.frequency - a.frequency)
    .flatMap(({ id, kind, text, fix, frequency }): Suggestion[] => {
      const finding = found.get(id);
      const topic = kind === 'concern' ? topicOf(text) : [];
      const mention = lines.findIndex(
        (words) => topic.filter((stem) => words.has(stem)).length >= Math.max(2, topic.length / 2),
      );
      if (!finding && mention < 0) return [];
      const priority = frequency > 0.3 ? 'high' : 'medium';
      return [
        {
          pattern: id,
          issue: finding?.message ?? text,
          suggestion: finding?.fix ?? fix,
          frequency,
          priority,
          line: finding?.location?.line ?? mention + 1,
        },
      ];
    });
}
