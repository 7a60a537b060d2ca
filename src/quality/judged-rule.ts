import type { Agent } from '../agent/agent.js';
import { announced } from '../core/announce.js';
import { expectKeys } from '../core/options.js';
import { findQuotation } from '../core/quotation.js';
import type { Rule } from './rule.js';

/** What a model is to judge. */
export interface JudgedRuleOptions extends Pick<Rule, 'severity' | 'deduction'> {
  agent: Agent;
  /** Default: `stories-address-problem`. */
  id?: string;
  /** What must be true of the document. Default: that every story addresses the stated problem. */
  standard?: string;
}

/** A rule for what words alone cannot settle. It costs one LLM call, and each finding must quote the document. */
export function judgedRule(options: JudgedRuleOptions): Rule {
  expectKeys('judgedRule', options, 'agent id standard severity deduction');
  const { agent, id = 'stories-address-problem', severity, deduction = 10 } = options;
  const { standard = 'Every user story helps to solve the problem that the document or its inputs state.' } = options;
  return {
    id,
    severity,
    deduction,
    async check({ text }, { artifact, inputs, scope }) {
      const { z } = await announced(import('zod'));
      const judgement = z.object({
        violations: z.array(
          z.object({
            quote: z.string().describe('Words copied exactly from the document, that show where it is'),
            problem: z.string().min(1),
            fix: z.string().min(1),
          }),
        ),
      });
      const { violations } = await agent.ask({
        task: `Judge the last document below against this standard, and nothing else: ${standard}\n\nList each clear violation. If there is none, the list is empty.`,
        inputs: [...inputs, { name: artifact.name, content: text }],
        schema: judgement,
        validate: (reply) =>
          reply.violations
            .filter(({ quote }) => !findQuotation(text, quote))
            .map(({ quote }) => `The document does not say: ${quote}`),
        purpose: 'judge',
        dependsOn: text,
        scope: scope.child(id),
      });
      return violations.map(({ quote, problem, fix }) => ({ message: problem, fix, line: findQuotation(text, quote) }));
    },
  };
}
