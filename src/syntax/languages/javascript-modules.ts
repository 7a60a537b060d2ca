import { type Code, fieldOf, findAll, nameOf } from '../code.js';

export function imports(code: Code): [string, string][] | undefined {
  const namesIn = (pattern: Code | undefined, from: string) =>
    (pattern
      ? findAll(
          pattern,
          ({ type, field }) => /^(?:identifier|shorthand_property_identifier_pattern)$/.test(type) && field !== 'key',
        )
      : []
    ).map(({ text }): [string, string] => [text, from]);
  if (code.type === 'import_statement') {
    const from = fieldOf(code, 'source')?.text ?? '';
    const renamed = findAll(code, (each) => each.type === 'import_specifier' && fieldOf(each, 'alias'));
    const originals = renamed.map((each) => nameOf(fieldOf(each, 'name')));
    const aliases = renamed.map((each, index): [string, string] => [
      nameOf(fieldOf(each, 'alias')),
      `${from}#${originals[index]}`,
    ]);
    return [...namesIn(code, from).filter(([name]) => !originals.includes(name)), ...aliases];
  }
  // A directive, such as 'use strict', counts as an import that binds nothing.
  if (code.type === 'string') return [];
  const [declarator] = code.type === 'declaration' && code.children.length === 1 ? code.children : [];
  const value = fieldOf(declarator, 'value');
  const loaded = value && /^(?:await)?(?:require|import)\(\)(?:\.\w+)*$/.test(nameOf(value));
  return loaded
    ? namesIn(fieldOf(declarator, 'name'), findAll(value, ({ type }) => type === 'string')[0]?.text ?? '')
    : undefined;
}

/** The probe's code. It is run from a string, so it needs no import, and no type checker or bundler sees it. */
export function probeScript(path: string): string {
  return `try {
    const file = globalThis.__vitest_worker__?.filepath ?? globalThis.expect?.getState?.().testPath ?? process.argv[1];
    const [made, folder] = [(globalThis[Symbol.for('probes')] ??= {}), ${JSON.stringify(path)} + '/' + String(file).split('/').pop()];
    made[folder] ??= process.getBuiltinModule('fs').mkdirSync(folder, { recursive: true }) ?? '';
  } catch {}`;
}
