/**
 * The environment variables that hold a call's purpose, from which our hooks detect that they run inside a call. In
 * GitHub Actions, Gemini CLI passes its hooks almost no variables without the `GEMINI_CLI_` prefix.
 */
export const CALL_MARKS = ['COUNTERSIGN_PURPOSE', 'GEMINI_CLI_COUNTERSIGN_PURPOSE'];
