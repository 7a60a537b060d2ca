import { join } from 'node:path';
import { readToml } from '../../core/toml.js';
import { shellQuote } from '../../system/process.js';
import type { ToolCommand } from '../detect/command.js';
import { at, captured, type Ecosystem } from './ecosystem.js';

/** `cargo check` and `cargo test`. Clippy runs only if the project has a `clippy.toml`. */
export const rust: Ecosystem = {
  async commands({ has, read }) {
    if (!has('Cargo.toml')) return [];
    // A workspace that names its default members has left the others out on purpose.
    const all = at(await readToml(await read('Cargo.toml')), 'workspace', 'default-members') ? '' : ' --workspace';
    const clippy: ToolCommand[] =
      has('clippy.toml') || has('.clippy.toml') ? [{ kind: 'lint', command: `cargo clippy${all}` }] : [];
    return [
      { kind: 'typecheck', command: `cargo check${all} --all-targets` },
      { kind: 'test', command: `cargo test${all}` },
      ...clippy,
    ];
  },
  ruleFiles: /\.?clippy\.toml|\.cargo\/config(?:\.toml)?|nextest\.toml/,
  rulesIn: {
    files: /Cargo\.toml/,
    async pick(_path, text) {
      const manifest = await readToml(text);
      const switches = ['test', 'doctest', 'harness'].map((key) => ['lib', key]);
      const paths = [
        ['test'],
        ['lints'],
        ['profile', 'test'],
        ['profile', 'dev'],
        ['package', 'autotests'],
        ...switches,
      ];
      return [...paths, ['workspace', 'lints'], ['workspace', 'default-members']].map((keys) => at(manifest, ...keys));
    },
  },
  dependenciesIn: {
    files: /Cargo\.toml/,
    async read(_path, text) {
      const manifest = await readToml(text);
      const tables = [manifest, at(manifest, 'workspace'), ...Object.values(at(manifest, 'target') ?? {})];
      return tables.flatMap((table) =>
        ['', 'dev-', 'build-'].flatMap((kind) => Object.keys(at(table, `${kind}dependencies`) ?? {})),
      );
    },
  },
  withReports({ command, folder, stopAfter, takesFlags }) {
    if (!takesFlags || !/^cargo test\b/.test(command)) return {};
    // libtest prints JSON only when this variable is set. Naming no real crate keeps nightly features off for the compiler.
    const [own = '', passed = ''] = command.split(' -- ');
    const flags = `${stopAfter === 1 || own.includes('--no-fail-fast') ? '' : ' --no-fail-fast'} -- ${passed} -Z unstable-options --format json`;
    return {
      command: `RUSTC_BOOTSTRAP=countersign_report ${own}${flags} > ${shellQuote(join(folder, 'cargo.log'))} 2>&1`,
    };
  },
  missingIn: (output) => captured(output, /^error: (?:no such command: |'(?=cargo-))[`']?([\w-]+)/gm),
};
