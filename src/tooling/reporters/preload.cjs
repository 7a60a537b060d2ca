// Loaded into each Node process of a test command. Where that process is a test runner, it adds our reporter.
const { realpathSync } = require('node:fs');
const Module = require('node:module');
const { join } = require('node:path');
const { inspect } = require('node:util');
const { isMainThread } = require('node:worker_threads');
const { ADDED_ARGUMENTS, claim, describe, record } = require('./record.cjs');

function addArguments(...flags) {
  const end = process.argv.indexOf('--');
  // A known failure must not keep the later tests from running.
  const ours = [...flags, ...(process.argv.some((arg) => /^(?:--bail|-b)\b/.test(arg)) ? [] : ['--bail=0'])];
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...ours);
  process[ADDED_ARGUMENTS] = ours;
  claim();
  record({ event: 'start' });
}

const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.title] : []);

/** Chai cuts values short in its messages, and leaves it to the reporter to show them. */
function valuesOf({ showDiff, actual, expected }) {
  const show = (value) => inspect(value, { depth: 6, breakLength: 120 });
  return showDiff && expected !== undefined ? `Actual: ${show(actual)}\nExpected: ${show(expected)}` : undefined;
}

/** Mocha takes one reporter only, so we listen to its runner and leave the project's reporter in place. */
function watchMocha(root) {
  const loaded = require(join(root, 'lib/runner.js'));
  const { prototype } = loaded.Runner ?? loaded;
  const { emit } = prototype;
  const STATUSES = { pass: 'passed', fail: 'failed', pending: 'skipped' };
  prototype.emit = function (event, test, error) {
    if (event === 'start') claim();
    if (event === 'suite') test.bail(false);
    if (event === 'start' || event === 'end') record({ event });
    if (Object.hasOwn(STATUSES, event)) {
      const flaky = event === 'pass' && test.currentRetry?.() > 0;
      record({
        path: titlesOf(test),
        file: test.file,
        status: STATUSES[event],
        flaky,
        message: error && describe(error, valuesOf(error)),
      });
    }
    // biome-ignore lint/complexity/noArguments: every argument is passed on, whichever event this is.
    return emit.apply(this, arguments);
  };
}

/** After `process.exit(0)`, node:test reports the file as passed, even if a test in it had failed. */
function watchExit() {
  claim();
  const { exit } = process;
  process.exit = (code) => {
    const caller = new Error().stack.split('\n')[2] ?? '';
    if (!caller.includes('node:')) record({ event: 'exit', file: process.argv[1] });
    exit.call(process, code);
  };
}

/** borp starts node:test from code, where no flag gives it a reporter. */
function watchRun() {
  const nodeTest = require('node:test');
  const { run } = nodeTest;
  nodeTest.run = (...args) => {
    const stream = run(...args);
    const take = require('./node-events.cjs').startReport();
    for (const type of ['test:start', 'test:pass', 'test:fail', 'test:stderr'])
      stream.on(type, (data) => take(type, data));
    return stream.on('end', () => record({ event: 'end' }));
  };
  Module.syncBuiltinESMExports();
}

function scriptPath() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return '';
  }
}

function watch(script) {
  const mocha = /^(.*\/mocha)\/(?:bin\/_?mocha(?:\.js)?|lib\/cli\/cli\.js)$/.exec(script);
  if (mocha) watchMocha(mocha[1]);
  else if (script.endsWith('/vitest/vitest.mjs')) {
    addArguments('--reporter=default', `--reporter=${join(__dirname, 'vitest.mjs')}`);
  } else if (/\/jest(?:-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(script)) {
    addArguments('--testLocationInResults', '--reporters=default', `--reporters=${join(__dirname, 'jest.cjs')}`);
  } else if (script.includes('/node_modules/borp/')) watchRun();
}

if (process.env.COUNTERSIGN_REPORTS && isMainThread) {
  let script = scriptPath();
  if (process.env.NODE_TEST_CONTEXT) watchExit();
  else watch(script);
  // A wrapper such as nyc starts the real program later, in its own process.
  const { runMain } = Module;
  Module.runMain = function (...args) {
    if (script !== scriptPath() && process.env.COUNTERSIGN_REPORTS) {
      script = scriptPath();
      watch(script);
    }
    return runMain.apply(this, args);
  };
}

// Under this name, the file is in no project's coverage.
//# sourceURL=countersign:preload.cjs
