import { join, relative, resolve } from 'node:path';
import { type Artifact, type Finding, hasErrors, type Verdict } from '../../core/gate.js';
import { idKey } from '../../document/dependencies.js';
import type { Story } from '../../document/document.js';
import { parseDocument } from '../../document/parse-document.js';
import { projectFaults } from '../../plan/faults/bmad.js';
import { asFault, unfinished } from '../../plan/faults/common.js';
import { readPage } from '../../plan/rows.js';
import type { PresetName } from '../../quality/presets.js';
import { QualityGate, type QualityGateOptions } from '../../quality/quality-gate.js';
import type { Report } from '../../report/report.js';
import { checkChecklist, isChecklist } from './checklist.js';
import { isStorySpec, type PlanPart, planPartOf, presetOf, projectOf } from './roles.js';

/** Advice on wording and form. In a folder of many files it would bury the faults. */
const STYLE = [
  ...['story-well-formed', 'story-atomic', 'story-minimal', 'story-uniform', 'story-unique'],
  ...['vague-wording', 'no-ambiguous-terms', 'acceptance-criteria-are-testable', 'includes-metadata'],
];

export interface CheckSettings {
  inputs: readonly Artifact[];
  hasStyle: boolean;
  severity: QualityGateOptions['severity'];
  gateFor(preset: PresetName, severity: QualityGateOptions['severity']): Promise<QualityGate>;
}

/** Checks each file as what it is, and each plan as a whole. `unchecked` are the files of no known kind. */
export async function checkFiles(artifacts: readonly Artifact[], settings: CheckSettings) {
  const isAlone = artifacts.length === 1;
  const severity = {
    ...Object.fromEntries(settings.hasStyle ? [] : STYLE.map((id) => [id, 'off' as const])),
    ...settings.severity,
  };
  const kinds = new Map<Artifact, PlanPart | PresetName | undefined>();
  const stories = new Map<string, readonly Story[]>();
  for (const artifact of artifacts) {
    const { name, content } = artifact;
    const part = name === 'stdin' ? undefined : await planPartOf(name);
    const document = part === undefined ? await parseDocument(content, { name }) : undefined;
    kinds.set(artifact, document ? presetOf(artifact, document, isAlone) : part || undefined);
    if (document && kinds.get(artifact)) stories.set(name, document.stories);
  }

  const wholes = new Map<string, Promise<Finding[]>>();
  /** Each plan is read once, and a fault is reported with the file that it is in. */
  async function faultsIn({ name }: Artifact, place: string, find: () => Promise<Finding[]>, base = place) {
    if (!wholes.has(place)) wholes.set(place, find().catch(asFault));
    const found = (await wholes.get(place)) ?? [];
    return found
      .filter(
        ({ rule, location }) =>
          join(base, location?.file ?? '') === resolve(name) && settings.severity?.[rule] !== 'off',
      )
      .map((finding) => ({ ...finding, location: { ...finding.location, file: name } }));
  }

  const reports: Report[] = [];
  for (const [artifact, kind] of kinds) {
    const { name } = artifact;
    if (typeof kind === 'object') {
      const { format, folder } = kind;
      const faults = await faultsIn(
        artifact,
        folder,
        async () => (await format.faults?.('/', relative('/', folder))) ?? [],
        '/',
      );
      const own = await partGate(name, severity).check(artifact);
      reports.push({ name, gate: format.name, verdict: withFaults({ ...own, summary: undefined }, faults) });
    } else if (kind) {
      const project = kind === 'story' || kind === 'epics' ? projectOf(name) : undefined;
      const prds = [...kinds].flatMap(([other, its]) =>
        its === 'prd' && project && projectOf(other.name) === project ? other : [],
      );
      // With several PRDs, or no ids in the epics, nothing says what they are meant to cover.
      const isTraced = /epics\.md$/.test(name) && /\bFR-?\d/.test(artifact.content) && prds.length === 1;
      const inputs = isTraced && settings.inputs.length === 0 ? prds : settings.inputs;
      // A story cites the requirements of its PRD, and restates only some.
      const relaxed = {
        ...(kind === 'story' && project && inputs.length === 0 && { 'references-exist': 'off' as const }),
        ...(kind === 'epics' &&
          project &&
          hasCriteriaElsewhere(name, stories) && { 'story-has-criteria': 'off' as const }),
        ...severity,
      };
      const gate = isStorySpec(name) ? partGate(name, severity) : await settings.gateFor(kind, relaxed);
      const own = await gate.check(artifact, { inputs });
      const faults = project ? await faultsIn(artifact, project, () => projectFaults(project)) : [];
      reports.push({
        name,
        gate: kind,
        verdict: withFaults(own, [...unfinished(readPage(name, artifact.content)), ...faults]),
      });
    } else if (isChecklist(artifact, isAlone)) {
      reports.push({ name, gate: 'checklist', verdict: await checkChecklist(artifact) });
    }
  }
  // A sprint status is no markdown, so it is never among the files.
  for (const [place, found] of wholes)
    for (const fault of (await found).filter(({ location }) => /\.ya?ml$/.test(location?.file ?? ''))) {
      const name = relative('.', join(place, fault.location?.file ?? ''));
      const findings = [{ ...fault, location: { ...fault.location, file: name } }];
      reports.push({ name, gate: 'bmad', verdict: { status: 'failed', findings } });
    }
  const checked = new Set(reports.map(({ name }) => name));
  return { reports, unchecked: artifacts.flatMap((artifact) => (checked.has(artifact.name) ? [] : artifact.name)) };
}

/** Whether each story that an epics file only sums up has its criteria in another file of the project. */
function hasCriteriaElsewhere(file: string, stories: ReadonlyMap<string, readonly Story[]>): boolean {
  const others = [...stories].flatMap(([name, its]) => (projectOf(name) === projectOf(file) ? its : []));
  const specified = new Set(others.flatMap(({ id, criteria }) => (id && criteria.length > 0 ? idKey(id) : [])));
  const bare = stories.get(file)?.filter(({ criteria }) => criteria.length === 0) ?? [];
  return bare.length > 0 && bare.every(({ id = '' }) => specified.has(idKey(id)));
}

/** The format's own reader finds the requirements, in any language. This gate only asks that the file be whole. */
function partGate(name: string, severity: QualityGateOptions['severity'] = {}): QualityGate {
  const isRequirements = /(?:spec|requirements|bugfix)\.md$/.test(name);
  const rules = [
    'not-truncated',
    'text-encoding',
    'no-empty-sections',
    ...(isRequirements ? ['unique-ids', 'vague-wording'] : []),
  ];
  const own = Object.entries(severity).filter(([id]) => rules.includes(id));
  return new QualityGate({
    validators: [{ type: 'completeness', rules }],
    passingScore: 0,
    severity: Object.fromEntries(own),
  });
}

/** A score is for one document's own text, so it is left out of the summary once the plan has faults there. */
function withFaults(verdict: Verdict, faults: readonly Finding[]): Verdict {
  const isKnown = ({ rule, location }: Finding) =>
    verdict.findings.some((own) => own.rule === rule && own.location?.line === location?.line);
  const findings = [...faults.filter((fault) => !isKnown(fault)), ...verdict.findings];
  return hasErrors(faults) ? { ...verdict, findings, status: 'failed', summary: undefined } : { ...verdict, findings };
}
