import { isRefused, type ScenarioResult } from './judge.js';

const CREDENTIAL = String.raw`\b[A-Z][A-Z\d_]{0,60}(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?|DATABASE_URL|_DSN)\b|\bDATABASE_URL\b`;
const IS_MISSING =
  /not (?:set|defined|configured|found|provided)|missing|required|must be set|undefined|unset|please set/i;
const NO_CREDENTIALS =
  /\b(?:missing|no|unable to locate|could not load) (?:an? |the )?(?:api[ _-]?key|credentials)\b|\b(?:api[ _-]?key|credentials) (?:is |are )?(?:missing|not (?:set|found|configured))/i;

/** A message naming the credential that the output reports as missing, if `env` really lacks it. */
export function missingCredential(output: string, env: Readonly<Record<string, string>>): string | undefined {
  for (const line of output.split('\n').filter((each) => IS_MISSING.test(each))) {
    const name = line.match(new RegExp(CREDENTIAL, 'g'))?.find((each) => !env[each]);
    if (name) return `It needs ${name}, which is not set.`;
  }
  return undefined;
}

/** The reason, if a failure was caused by the environment and not by the code, so that a person must fix it. */
export function obstacleTo(
  { commands }: ScenarioResult,
  env: Readonly<Record<string, string>>,
  hasService: boolean,
): string | undefined {
  const last = commands.at(-1);
  if (!last) return undefined;
  const program = /(?:line \d+|eval): ([\w.-]+): (?:command )?not found/.exec(last.output)?.[1];
  if (last.exitCode === 127 && program) return `The program ${program} is not installed.`;
  if (isRefused(last) && !hasService && !commands.some(({ command }) => /(?<![&>])&(?![&>])/.test(command)))
    return 'Nothing is listening at the address. Start the server, or declare it as the service.';
  // In an HTTP response, this message means that the server refused the request, which may be a bug in the server.
  if (last.exitCode && last.httpStatus === undefined && NO_CREDENTIALS.test(last.output))
    return 'It needs credentials that are not there.';
  return missingCredential(last.output, env);
}
