import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { invalid } from '../../core/errors.js';
import { readText } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import { loadDefinition } from '../../definition/definition.js';
import { PRESET_NAMES, type PresetName } from '../../quality/presets.js';
import { QualityGate } from '../../quality/quality-gate.js';
import { formatReport, REPORT_FORMATS, type ReportFormat } from '../../report/format.js';
import { formatOverview } from '../../report/overview.js';
import type { Report } from '../../report/report.js';
import { action } from '../action.js';
import { repeated } from '../arguments.js';
import { checkFiles } from '../check/check-files.js';
import { EXIT, exitForVerdicts } from '../exit.js';
import { expand } from '../files.js';
import { note, useColor } from '../output.js';
import type { Project } from '../project.js';

export interface FormatOptions {
  json?: boolean;
  format?: ReportFormat;
}

interface CheckOptions extends FormatOptions {
  preset?: PresetName;
  gates?: string;
  gate?: string;
  input?: string[];
  conventions?: boolean;
  style?: boolean;
}

export const formatOption = () => new Option('--format <format>', 'how to print the verdict').choices(REPORT_FORMATS);

/** Prints verdicts, and returns the exit code for them. */
export function printReports(reports: Report | Report[], { json, format = 'terminal' }: FormatOptions): number {
  process.stdout.write(formatReport(reports, json ? 'json' : format, { color: useColor() }));
  return exitForVerdicts([reports].flat().map(({ verdict }) => verdict));
}

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('find the gaps in planning documents and plans, with no model')
    .argument('<files...>', 'files, folders or globs; - is standard input')
    .addOption(
      new Option('--preset <name>', 'the kind of document (default: worked out for each)')
        .choices(PRESET_NAMES)
        .conflicts('gates'),
    )
    .option('--gates <file>', 'take the gate from this YAML file')
    .option('--gate <name>', 'which of its gates, when it has several')
    .option('--input <file>', 'an earlier document to check against, such as the PRD; repeatable', repeated)
    .addOption(new Option('--conventions', 'also hold them to the conventions in memory').conflicts('gates'))
    .option('--style', 'also advise on wording (default: for a single file, or with --preset)')
    .addOption(formatOption())
    .action(
      action<CheckOptions, [string[]]>(async (project, options, patterns) => {
        const artifacts: Artifact[] = [];
        for (const file of await expand(patterns)) artifacts.push(await readArtifact(file));
        const { reports, unchecked } = await check(project, options, artifacts);
        const { json, format = 'terminal' } = options;
        if (!json && format === 'terminal') process.stdout.write(formatOverview(reports, unchecked, useColor()));
        else {
          const all = [...reports, ...(json || format === 'json' ? unchecked.map(notChecked) : [])];
          printReports(artifacts.length === 1 ? (all[0] ?? []) : all, options);
        }
        if (reports.length > 0) return exitForVerdicts(reports.map(({ verdict }) => verdict));
        note('Nothing was checked. To say what kind of document this is, use --preset.');
        return EXIT.inconclusive;
      }),
    );
}

async function check(project: Project, options: CheckOptions, artifacts: readonly Artifact[]) {
  const inputs = await Promise.all((options.input ?? []).map(readArtifact));
  const { validators = [], ...settings } = project.config.quality ?? {};
  async function gateFor(preset: PresetName, severity = settings.severity) {
    const learned = options.conventions ? [(await project.memory()).conventions({ type: preset })] : [];
    return QualityGate.preset(preset, { name: preset, ...settings, severity, validators: [...validators, ...learned] });
  }
  const gate = (await gateFromFile(project, options)) ?? (options.preset && (await gateFor(options.preset)));
  const hasStyle = options.style ?? artifacts.length === 1;
  if (!gate) return checkFiles(artifacts, { inputs, hasStyle, severity: settings.severity, gateFor });
  const reports: Report[] = [];
  for (const artifact of artifacts)
    reports.push({ name: artifact.name, gate: gate.name, verdict: await gate.check(artifact, { inputs }) });
  return { reports, unchecked: [] };
}

function notChecked(name: string): Report {
  return {
    name,
    verdict: { status: 'inconclusive', kind: 'not-checked', summary: 'It is of no known kind.', findings: [] },
  };
}

async function gateFromFile(project: Project, { gates, gate }: CheckOptions): Promise<QualityGate | undefined> {
  if (gate && !gates) throw invalid('--gate needs --gates FILE. For a built-in gate, use --preset.');
  if (!gates) return undefined;
  const definition = await loadDefinition(gates, { rules: project.config.rules });
  const name = gate ?? (definition.gateNames.length === 1 ? definition.gateNames[0] : undefined);
  if (!name)
    throw invalid(`Choose a gate of ${gates} with --gate. It has: ${definition.gateNames.join(', ') || 'none'}.`);
  return definition.gate(name);
}

async function readArtifact(file: string): Promise<Artifact> {
  return file === '-'
    ? { name: 'stdin', content: await text(process.stdin) }
    : { name: file, content: await readText(file) };
}
