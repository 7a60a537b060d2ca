import type { Finding, Gate } from '../../core/gate.js';
import { parseDocument } from '../../document/parse-document.js';
import { stems } from '../../quality/wording.js';

/** A draft may reword a criterion or split it, but must keep this share of its words. */
const KEPT_SHARE = 0.7;

/** Fails a story's draft that has lost a criterion of its outline. */
export function keepsCriteriaOf(outline: string): Gate {
  const criteriaIn = async (text: string) =>
    (await parseDocument(text)).stories[0]?.criteria.map((criterion) => criterion.text) ?? [];
  return {
    name: 'outline',
    async check({ content }) {
      const drafted = stems((await criteriaIn(content)).join('\n'));
      const lost = (await criteriaIn(outline)).filter((criterion) => {
        const words = [...stems(criterion)];
        return words.filter((word) => drafted.has(word)).length < words.length * KEPT_SHARE;
      });
      const findings = lost.map(
        (criterion): Finding => ({
          rule: 'criterion-dropped',
          severity: 'error',
          message: `The outline has this criterion, and the draft does not: ${criterion}`,
          fix: "Put it among the acceptance criteria, in the outline's words.",
        }),
      );
      return { status: findings.length > 0 ? 'failed' : 'passed', findings };
    },
  };
}
