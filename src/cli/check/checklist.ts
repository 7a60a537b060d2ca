import { basename, dirname, relative } from 'node:path';
import { type Artifact, type Finding, hasErrors, type Verdict } from '../../core/gate.js';
import { readCheckboxes } from '../../plan/checkboxes.js';
import { asFault, located, openQuestions, warning } from '../../plan/faults/common.js';
import { CHECKLIST } from '../../plan/find-plans.js';
import { readPlan } from '../../plan/read-plan.js';
import { readPage } from '../../plan/rows.js';

/** Many documents have checkboxes. Among several files, only one that `init` would find is taken for a plan. */
export function isChecklist({ name, content }: Artifact, isAlone: boolean): boolean {
  const isPlan = name !== 'stdin' && (isAlone || CHECKLIST.test(relative('.', name)));
  return isPlan && readCheckboxes(readPage(name, content).rows).length > 0;
}

/** Reports what `deliver` would refuse, block or warn of. */
export async function checkChecklist({ name, content }: Artifact): Promise<Verdict> {
  const faults = await readPlan(dirname(name), basename(name)).then(
    ({ items, warnings = [] }): Finding[] => [
      ...items.flatMap(({ obstacle }) =>
        obstacle ? (located(obstacle) ?? located(`${name}:1: ${obstacle}`) ?? []) : [],
      ),
      ...warnings.flatMap((text) => located(text, warning) ?? []),
    ],
    asFault,
  );
  const findings = [...openQuestions(readPage(name, content)), ...faults].map((fault) => ({
    ...fault,
    location: { ...fault.location, file: name },
  }));
  return { status: hasErrors(findings) ? 'failed' : 'passed', findings };
}
