import type { Finding, Verdict } from '../core/gate.js';
import { listed } from '../core/text.js';

/** A verdict and what it is about. A {@link Check} fits once it is given a name. */
export interface Report {
  /** The subject, such as `prd.md`. */
  name: string;
  verdict: Verdict;
  gate?: string;
  attempt?: number;
  maxAttempts?: number;
}

const RANK = { error: 0, warning: 1, info: 2 };

/** Folds repeated findings and sorts by severity, errors first. Ties keep the gate's own order. */
export function bySeverity(findings: readonly Finding[]): Finding[] {
  return folded(findings).toSorted((a, b) => RANK[a.severity] - RANK[b.severity]);
}

const LEAST_TO_FOLD = 3;

/** Merges findings with the same output, since one cause can fail a hundred tests. Waivable findings stay separate. */
export function folded(findings: readonly Finding[]): Finding[] {
  const groups = new Map<unknown, Finding[]>();
  for (const finding of findings) {
    const cause = finding.message
      .split('\n')
      .slice(1)
      .filter((line) => !/^\s+at /.test(line))
      .join('\n');
    const key =
      cause.trim() && !('waiverId' in finding && finding.waiverId)
        ? [finding.rule, finding.severity, cause].join()
        : finding;
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  return [...groups.values()].flatMap(([first, ...rest]) => {
    const [head, ...body] = (first as Finding).message.split('\n');
    if (rest.length + 1 < LEAST_TO_FOLD) return [first as Finding, ...rest];
    const others = listed(
      rest.map(({ message }) => /".*"/.exec(message.split('\n')[0] ?? '')?.[0] ?? message.split('\n')[0] ?? ''),
      3,
    );
    return {
      ...(first as Finding),
      message: [`${head} The same holds for ${rest.length} more: ${others}`, ...body].join('\n'),
    };
  });
}

export function placeOf({ location }: Finding): string {
  return [location?.file, location?.line, location?.line && location.column].filter(Boolean).join(':');
}

/** Removes control characters and bidirectional overrides, which a terminal would obey. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/(?![\n\t])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, '');
}

export function waiverHint(finding: Finding): string | false {
  const { waiverId, severity } = finding as Finding & { waiverId?: string };
  return waiverId !== undefined && severity === 'error' && `(to allow it: --waive ${waiverId})`;
}
