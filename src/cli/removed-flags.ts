/** What to use in place of each flag that is gone, or that only the BMad shell scripts have. */
const REPLACEMENTS: Readonly<Record<string, string>> = {
  '--uat-retries': 'Use --max-fix-attempts, on `chain` or `uat`.',
  '--max-blocks': 'Use --max-fix-attempts.',
  '--skip-contract-validation': 'Leave it out: no contract harness is run. `chain --no-uat` skips acceptance tests.',
  '--no-combined-uat': 'Leave it out: no combined UAT document is written. --no-report skips the report.',
  '--include-manual': 'Leave it out, or use --gate-mode full, in which a person decides the manual scenarios.',
  '--preflight-deep': 'List the services to check under `tooling.requires` in countersign.config.js.',
  '--init-harness': 'Put the start command, the ready URL and the checks in a UAT document.',
};

/** Adds the replacement to commander's error for an unknown flag. */
export function withReplacement(error: string): string {
  const replacement = REPLACEMENTS[/unknown option '(--[\w-]+)/.exec(error)?.[1] ?? ''];
  return replacement ? `${error.split('\n')[0]}. ${replacement}\n` : error;
}
