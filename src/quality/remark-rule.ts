import type { Pluggable } from 'unified';
import { announced } from '../core/announce.js';
import { expectKeys } from '../core/options.js';
import type { Rule, RuleProblem } from './rule.js';

/** Makes a rule of a remark-lint plugin, a preset, or `[plugin, options]`. */
export function remarkRule(id: string, plugin: Pluggable, options: Pick<Rule, 'severity' | 'deduction'> = {}): Rule {
  expectKeys('remarkRule', options, 'severity deduction');
  return {
    id,
    ...options,
    async check({ tree, text }, { artifact }) {
      const { unified } = await announced(import('unified'));
      const processor = unified().use([plugin]);
      return new Promise<RuleProblem[]>((resolve, reject) => {
        processor.run(tree, { value: text, path: artifact.name }, (error, _tree, file) => {
          if (error) reject(error);
          else resolve((file?.messages ?? []).map(({ reason, line, column }) => ({ message: reason, line, column })));
        });
      });
    },
  };
}
