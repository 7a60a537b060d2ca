import { stems } from '../quality/wording.js';

/** Stop words: they can appear in any concern, so they do not help to tell concerns apart. */
const FRAMING =
  stems(`missing lacks lack absent absence omitted without specified specify defined define described mentioned stated
  addressed covered included provided given add there plan strategy procedure approach document prd section requirement
  clear unclear explicit currently please consider seems likely issue problem concern effort how what`);

const OPPOSITE = '!';
/**
 * Matches a negation that reverses a concern: "should not", "cannot see". "Is not addressed" and "cannot be tested"
 * only report an omission, and do not match.
 */
const FORBIDS = /\b(?:should|must|may|shall)(?: not|n['’]t| never)\b|\b(?:cannot|can['’]t|can not) (?!be\b)/i;

export function topicOf(text: string): string[] {
  const joined = text
    .replace(/\b(roll|log|sign|set|back)(?:ed|ing)?[- ](back|in|out|up)\b/gi, '$1$2')
    .replace(/\bcannot\b|ab(?:le|ility)\b(?<=\w{8})|(?<=fail)ures?\b/gi, '');
  const all = [...stems(joined)].filter((stem) => !/^\d+$/.test(stem));
  const telling = all.filter((stem) => !FRAMING.has(stem));
  return [...(FORBIDS.test(text) ? [OPPOSITE] : []), ...(telling.length > 0 ? telling : all)].sort();
}

/**
 * The similarity of two topics from 0 to 1, or 0 below a threshold, which is lower if one contains the other. It
 * compares only stems, so loose paraphrases stay apart, and take longer to become advice.
 */
export function likeness(a: readonly string[], b: readonly string[]): number {
  if (a.includes(OPPOSITE) !== b.includes(OPPOSITE)) return 0;
  const shared = a.filter((stem) => b.includes(stem)).length;
  const overlap = shared / (a.length + b.length - shared || 1);
  const isWithin = shared >= 2 && shared === Math.min(a.length, b.length);
  return overlap >= (isWithin ? 0.5 : 0.7) ? overlap : 0;
}
