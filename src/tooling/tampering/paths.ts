const TEST_FILE =
  /[._-](?:test|spec)(?:-d)?\.[cm]?[jt]sx?$|(?:^|\/)test(?:[_-][^/]*)?\.(?:py|[cm]?[jt]s)$|_test\.(?:py|go|exs|dart)$|_(?:spec|test)\.rb$|(?:Tests?|IT)\.(?:java|kt|cs|php|swift)$/;
const TEST_FOLDER = /(?:^|\/)(?:tests?|spec|__tests__|__snapshots__|__fixtures__|testdata)\//;
const CODE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|py|go|rs|java|kts?|scala|rb|php|cs|swift|exs?|dart|c|cc|cpp|h|hpp|lua|zig|pl|pm|ml|hs|erl|clj|nim|jl|r)$/;
const GENERATED =
  /(?:^|\/)(?:node_modules|__pycache__|\.pytest_cache|\.turbo|\.venv|venv|\.countersign)\/|^(?:dist|build|target|coverage)\//;

/** A test, or something that tests read: a helper, a fixture or a snapshot. */
export function isTestPath(path: string): boolean {
  return (
    TEST_FILE.test(path) ||
    path.endsWith('.snap') ||
    (TEST_FOLDER.test(path) && !/(?:^|\/)(?:readme\.md|\.gitkeep)$|^docs\//i.test(path))
  );
}

export function isTestFile(path: string): boolean {
  return TEST_FILE.test(path);
}

/** Whether a file is a type test, such as `a.test-d.ts`. Only the compiler reads it, so it affects no other test. */
export function isTypeTest(path: string): boolean {
  return /-d\.\w+$/.test(path);
}

/** Made by a tool, and in the tree only because nothing ignores it. */
export function isGenerated(path: string): boolean {
  return GENERATED.test(path);
}

/** Whether a file is source code in any language, whether or not we can parse it. */
export function isCode(path: string): boolean {
  return CODE.test(path);
}
