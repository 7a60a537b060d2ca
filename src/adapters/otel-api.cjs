// A plain `require` in a `try` is the only synchronous import that bundlers follow yet allow to be missing.
exports.bundledApi = () => {
  try {
    return require('@opentelemetry/api');
  } catch {
    return undefined;
  }
};
