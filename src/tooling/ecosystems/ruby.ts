import { findProgram } from '../../system/process.js';
import { captured, type Ecosystem } from './ecosystem.js';
import { reporter } from './reporters.js';

export const ruby: Ecosystem = {
  async commands({ root, env, files, has, read }) {
    const exec = has('Gemfile') && findProgram('bundle', root, env.PATH) ? 'bundle exec ' : '';
    if (files.some((file) => /^spec\/.*_spec\.rb$/.test(file))) return [{ kind: 'test', command: `${exec}rspec` }];
    if (!files.some((file) => /^test\/(?:.*\/)?(?:test_[^/]*|[^/]*_test)\.rb$/.test(file))) return [];
    if (has('bin/rails')) return [{ kind: 'test', command: 'bin/rails test' }];
    const each = `ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'`;
    return [
      { kind: 'test', command: exec + (/TestTask|task\W+test\b/.test(await read('Rakefile')) ? 'rake test' : each) },
    ];
  },
  dependenciesIn: {
    files: /Gemfile|[^/]+\.gemspec/,
    read: (_path, text) => captured(text, /^\s*(?:gem|\w+\.add_\w*dependency)\W+([\w.-]+)/gm),
  },
  ruleFiles: /\.rspec(?:-local)?|\.rubocop(?:_todo)?\.yml|\.simplecov/,
  withReports: ({ env, folder }) => ({
    env: {
      RUBYOPT: `${env.RUBYOPT ?? ''} -rcountersign_reporter`.trim(),
      RUBYLIB: [env.RUBYLIB, reporter(folder)].filter(Boolean).join(':'),
    },
  }),
  missingIn: (output) =>
    captured(
      output,
      /(?:Could not find gem '|bundler: command not found: |Could not find (?=\S+ in )|\band (?=[\w.-]+ [^\n]{0,40}could not be found))([\w.-]+)/g,
    ),
};
