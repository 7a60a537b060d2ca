import type { LlmClient } from '../agent/llm.js';
import { clip } from '../core/text.js';

const SIGNAL = /^(IMPLEMENTATION (?:COMPLETE|BLOCKED)|REVIEW (?:PASSED|FAILED))(?:: .*)?$/;

/**
 * For agents that cannot give JSON: turns an exact signal, such as `REVIEW PASSED`, on a reply's last line into the
 * JSON result. A signal anywhere else is ignored.
 */
export function withLegacyOutput(client: LlmClient): LlmClient {
  return {
    async complete({ schema, ...request }) {
      const isReview = request.purpose === 'review';
      if (!isReview && !JSON.stringify(schema ?? {}).includes('"blocked"'))
        return client.complete({ ...request, schema });
      const signals = isReview ? 'REVIEW PASSED or REVIEW FAILED' : 'IMPLEMENTATION COMPLETE or IMPLEMENTATION BLOCKED';
      const system = `${request.system}\n\nIn place of that JSON, you may reply in text whose last line is exactly ${signals}.`;
      const response = await client.complete({ ...request, system });

      const lines = response.text.trim().split(/\r?\n/);
      const signal = SIGNAL.exec(lines.pop() ?? '')?.[1];
      if (!signal || signal.startsWith('REVIEW') !== isReview) return response;
      const body = lines.join('\n').trim();
      const summary = clip(body, 4000) || signal;
      const result = isReview
        ? {
            vote: signal.endsWith('PASSED') ? 'approve' : 'reject',
            reasonForChange: summary,
            blockers: signal.endsWith('PASSED') ? [] : [{ problem: summary, omission: 'what the review names' }],
          }
        : {
            status: signal.endsWith('COMPLETE') ? 'complete' : 'blocked',
            summary,
            document: body,
            decisions: [],
            concerns: [],
          };
      return { ...response, text: JSON.stringify(result) };
    },
  };
}
