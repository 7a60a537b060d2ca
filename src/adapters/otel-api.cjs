// Only a plain `require` in a `try` is synchronous, followed by a bundler, and no error to it when the package is absent.
exports.bundledApi = () => {
  try {
    return require('@opentelemetry/api');
  } catch {
    return undefined;
  }
};
