/** One error from a compiler or a linter. */
export interface Diagnostic {
  file: string;
  line: number;
  column?: number;
  message: string;
}

const FILE = String.raw`(?<file>[^\s:()][^:()]{0,300}\.\w{1,6})`;
const ONE_LINE = [
  // tsc
  new RegExp(String.raw`^${FILE}\((?<line>\d+),(?<column>\d+)\): (?<message>error .*)`),
  // tsc --pretty, go vet, ruff, mypy, Biome and most others
  new RegExp(
    String.raw`^(?:vet: )?${FILE}:(?<line>\d+)(?::(?<column>\d+))?(?::| -)? +(?!warning|note)(?<message>\S.*)`,
  ),
];
/** ESLint prints a file's name, and lists its errors below. */
const UNDER_FILE = /^\s+(?<line>\d+):(?<column>\d+)\s+error\s+(?<message>.*)/;
/** rustc and ruff print the message, and its location below. */
const UNDER_MESSAGE = new RegExp(String.raw`^\s*--> ${FILE}:(?<line>\d+):(?<column>\d+)`);

/** The exit code decides whether a tool failed. This only finds where, so that findings can point there. */
export function readDiagnostics(output: string): Diagnostic[] {
  const found: Diagnostic[] = [];
  let heading = '';
  for (const text of output.split('\n').map((line) => line.slice(0, 1000).trimEnd())) {
    const groups = [...ONE_LINE, UNDER_FILE, UNDER_MESSAGE].map((pattern) => pattern.exec(text)?.groups).find(Boolean);
    if (groups) {
      const { file = heading, line, column, message = heading } = groups;
      const tidy = message.replace(/\s*━+/g, '').replace(/\s{2,}/g, ' ');
      if (!tidy.startsWith('warning'))
        found.push({ file, line: Number(line), column: Number(column) || undefined, message: tidy });
    } else if (/^\S/.test(text)) heading = text;
  }
  return found;
}
