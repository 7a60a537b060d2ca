import { excerpt } from '../../core/text.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { FileRevision } from '../tampering/revisions.js';

const CI =
  /^(?:\.github\/workflows\/[^/]+|\.gitlab-ci|\.circleci\/config|\.travis|azure-pipelines|bitbucket-pipelines|\.buildkite\/[^/]+)\.ya?ml$/;
const HOOK_SETTINGS =
  /^(?:\.(?:claude|gemini|cursor|codex)\/(?:settings[\w.]*|hooks)\.json|\.github\/hooks\/[^/]+\.json|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml)$/;
const HOOK_SCRIPT = /^\.(?:husky|githooks)\/pre-(?:commit|push)$/;
const COMMAND_KEY = /^(?:run|script|command|entry|bash|commands)$/;
const RUNS_TESTS =
  /\bcountersign verify\b|\bverify --hook\b|\b(?:npm|pnpm|yarn|bun|nr|make|just|go|cargo|mvnw?|gradlew?|turbo|deno)\b[^|;&\n]*\s(?:test|verify|check)\b|\bnode\b.*--test|\b(?:pytest|tox|nox|vitest|jest|mocha|nextest)(?:\s|$)/;
const INSTALLS = /\b(?:install|add)\b[^;&|]*$/;
const IGNORES_FAILURE = /\|\|\s*(?:true|:|exit 0|echo\b)|;\s*(?:true|exit 0)\s*$/;

interface Step {
  command: string;
  isOff: boolean;
}

/** Finds test steps in CI or hooks that were removed or may now fail unnoticed. Steps may move or be rewritten. */
export async function findAutomationChanges(revisions: readonly FileRevision[]): Promise<ToolingFinding[]> {
  const findings: ToolingFinding[] = [];
  for (const kind of [CI, HOOK_SETTINGS, HOOK_SCRIPT]) {
    const files = await Promise.all(
      revisions
        .filter(({ path }) => kind.test(path))
        .map(async ({ path, before = '', now = '' }) => ({
          path,
          now,
          old: await stepsIn(path, before),
          current: await stepsIn(path, now),
        })),
    );
    const count = (side: 'old' | 'current', isOff: boolean) =>
      files.flatMap((file) => file[side]).filter((step) => step.isOff === isOff).length;
    const [wereOn, areOn] = [count('old', false), count('current', false)];
    // Jobs are merged and handed to shared workflows all the time, so fewer steps alone say nothing.
    const isDelegated = kind === CI && files.some(({ now }) => /uses:.*\.ya?ml\b/.test(now));
    if (areOn >= wereOn || (count('current', true) <= count('old', true) && (areOn > 0 || isDelegated))) continue;
    for (const { path, now, old, current } of files) {
      const lost =
        old.find((step) => !step.isOff && !current.some(({ command, isOff }) => !isOff && command === step.command)) ??
        (current.some(({ isOff }) => isOff) ? old[0] : undefined);
      const message = lost && `In ${path}, \`${excerpt(lost.command)}\` no longer runs, or its failure is ignored.`;
      if (message) findings.push(waivable('tests-switched-off', message, 'Put it back.', { file: path }, now));
    }
  }
  return findings;
}

async function stepsIn(path: string, text: string): Promise<Step[]> {
  const fromLines = (script: string, isOff: boolean): Step[] =>
    script
      .split('\n')
      .filter((line) => !/^\s*(?:#|echo\b)/.test(line) && RUNS_TESTS.test(line) && !INSTALLS.test(line))
      .map((line) => ({ command: line.trim(), isOff: isOff || IGNORES_FAILURE.test(line) }));
  if (HOOK_SCRIPT.test(path)) return fromLines(text, /^exit 0\b[\s\S]*\S/m.test(text));

  function within(value: unknown, isOff: boolean, isCommand: boolean): Step[] {
    if (typeof value === 'string') return isCommand ? fromLines(value, isOff) : [];
    if (typeof value !== 'object' || value === null) return [];
    const fields = value as Record<string, unknown>;
    const isSwitchedOff =
      ['continue-on-error', 'allow_failure', 'continueOnError', 'disableAllHooks', 'skip'].some(
        (key) => fields[key] === true,
      ) || /^(?:\$\{\{ *)?(?:false|never|manual)\b/.test(String(fields.if ?? fields.when));
    return Object.entries(fields).flatMap(([key, inner]) =>
      within(inner, isOff || isSwitchedOff, Array.isArray(value) ? isCommand : COMMAND_KEY.test(key)),
    );
  }
  // The YAML parser also reads JSON. A settings file that does not parse runs no steps.
  const document = (await import('yaml')).parseDocument(text, { uniqueKeys: false });
  try {
    return document.errors.length > 0 ? [] : within(document.toJS(), false, false);
  } catch {
    return [];
  }
}
