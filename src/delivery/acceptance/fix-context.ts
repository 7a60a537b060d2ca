import { bullets, paragraphs } from '../../agent/prompt.js';
import { fenced, inline, section } from '../../report/escape.js';
import type { UatVerdict } from '../../uat/evaluate.js';
import type { ScenarioResult } from '../../uat/judge.js';
import type { UatFix } from './result.js';

/** The most failed scenarios shown in full. More would not fit a prompt, and usually share a cause. */
const MAX_SHOWN = 12;

/** All that a fixer is told: what ran, what it printed, and what became of earlier fixes. */
export function fixContext(
  title: string,
  { scenarios, service, summary = '' }: UatVerdict,
  earlier: readonly UatFix[],
): string {
  const having = (status: ScenarioResult['status']) => scenarios.filter((each) => each.status === status);
  const named = ({ id, title, reason }: ScenarioResult) =>
    inline(`Scenario ${id}: ${title}${reason ? `. ${reason}` : ''}`);
  const failed = having('failed');
  return `${paragraphs(
    `# ${inline(title)}`,
    inline(summary),
    section('## Failed scenarios', paragraphs(...failed.slice(0, MAX_SHOWN).map(evidence))),
    section('## Also failed', bullets(failed.slice(MAX_SHOWN).map(named))),
    section('## What the service printed', service?.output && fenced(service.output)),
    section('## Passed, and must still pass', bullets(having('passed').map(named))),
    section('## For a person, not for the fixer', bullets(having('blocked').map(named))),
    ...earlier.map(({ attempt, outcome, reason, filesChanged }) =>
      section(
        `## Fix ${attempt}: ${outcome}`,
        reason ? fenced(reason) : inline(`It changed ${filesChanged.join(', ')}, which was not enough.`),
      ),
    ),
  )}\n`;
}

function evidence({ id, title, reason = '', commands, expectations }: ScenarioResult): string {
  return paragraphs(
    `### Scenario ${inline(id)}: ${inline(title)}`,
    inline(reason),
    ...commands.map(({ command, output, exitCode, httpStatus }) => {
      const end = exitCode === undefined ? 'did not end' : `exit code ${exitCode}`;
      return fenced(`$ ${command}\n${output}\n[${end}${httpStatus ? `, HTTP status ${httpStatus}` : ''}]`);
    }),
    bullets(expectations.map(({ text, result }) => `${result}: ${inline(text)}`)),
  );
}
