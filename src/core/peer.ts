import { CountersignError, hasCode } from './errors.js';

/** Turns the failure to load an optional peer into an error that says what to install. */
export function explainMissing(name: string, needer: string): (cause: unknown) => never {
  return (cause) => {
    if (!hasCode(cause, 'ERR_MODULE_NOT_FOUND') && !hasCode(cause, 'MODULE_NOT_FOUND')) throw cause;
    throw new CountersignError(
      'missing-dependency',
      `${needer} needs the package ${name}. Run \`npm install ${name}\`.`,
      { cause },
    );
  };
}
