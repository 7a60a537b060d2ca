/**
 * The variables that hold a call's purpose, by which our hooks know that they run inside one. In GitHub Actions, Gemini CLI
 * gives its hooks hardly any variable whose name does not begin with its own.
 */
export const CALL_MARKS = ['COUNTERSIGN_PURPOSE', 'GEMINI_CLI_COUNTERSIGN_PURPOSE'];
