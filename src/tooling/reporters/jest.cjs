const { ADDED_ARGUMENTS, record } = require('./record.cjs');

module.exports = class Reporter {
  /** Jest has read its flags by now, and may run tests in this process that read `process.argv` too. */
  onRunStart() {
    process.argv = process.argv.filter((arg) => !process[ADDED_ARGUMENTS]?.includes(arg));
  }

  onTestResult(_test, { testFilePath: file, testResults, testExecError, failureMessage }) {
    if (testExecError)
      record({ path: [], file, status: 'failed', isSuite: true, message: failureMessage ?? testExecError.message });
    for (const { ancestorTitles, title, status, failing, failureMessages, location, invocations } of testResults) {
      const note = failing ? 'expected to fail' : status === 'todo' ? 'todo' : undefined;
      record({
        path: [...ancestorTitles, title],
        file,
        line: location?.line,
        status: status === 'failed' || (status === 'passed' && !note) ? status : 'skipped',
        note,
        flaky: status === 'passed' && invocations > 1,
        message: failureMessages.join('\n').replace(/^\s+at .*(?:node_modules|node:).*\n?/gm, '') || undefined,
      });
    }
  }

  onRunComplete() {
    record({ event: 'end' });
  }
};

// Under this name, the file is in no project's coverage.
//# sourceURL=countersign:jest.cjs
