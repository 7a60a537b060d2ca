import { join } from 'node:path';
import ts from 'typescript';
import { ROOT, read } from './system.js';

function builtTypes() {
  const { exports } = JSON.parse(read(ROOT, 'package.json'));
  const entries = Object.entries(exports).flatMap(([name, { types }]) =>
    types ? [[join('countersign', name), join(ROOT, types)]] : [],
  );
  const program = ts.createProgram(
    entries.map(([, file]) => file),
    { module: ts.ModuleKind.NodeNext, skipLibCheck: true },
  );
  const checker = program.getTypeChecker();
  const resolve = (symbol) =>
    symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return { entries, program, checker, resolve };
}

/** Gives a look-up of the properties of each exported type. */
export function exportedProperties() {
  const { entries, program, checker, resolve } = builtTypes();
  const symbols = entries.flatMap(([, file]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))),
  );
  return (type) =>
    checker.getPropertiesOfType(checker.getDeclaredTypeOfSymbol(resolve(symbols.find(({ name }) => name === type))));
}

/** What each entry point of the built package exports, and then the types that those refer to, without comments. */
export function declarations() {
  const { entries, program, checker, resolve } = builtTypes();
  const printer = ts.createPrinter({ removeComments: true });
  const reached = new Set();

  function follow(node) {
    const symbol = ts.isIdentifier(node) && resolve(checker.getSymbolAtLocation(node));
    const [declared] = symbol?.declarations ?? [];
    const isTopLevel = declared && (ts.isSourceFile(declared.parent ?? declared) || ts.isVariableDeclaration(declared));
    if (isTopLevel && !declared.getSourceFile().fileName.includes('node_modules')) reached.add(symbol);
    ts.forEachChild(node, follow);
  }
  const print = (node) =>
    printer
      .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
      .replace(/^(?:export )?(?:declare )?/, '')
      .replace(/^ {4}#private;\n/m, '')
      .replaceAll('    ', '  ');
  const section = (title, symbols) =>
    `// ${title}\n\n${symbols
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((symbol) => symbol.declarations.map(print))
      .join('\n')}\n`;

  const exported = entries.map(([name, file]) => [
    name,
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map(resolve),
  ]);
  const named = new Set(exported.flatMap(([, symbols]) => symbols));
  for (const symbol of named) reached.add(symbol);
  for (const symbol of reached) symbol.declarations.forEach(follow);
  return [...exported, ['referred to, and not exported', [...reached].filter((symbol) => !named.has(symbol))]]
    .map(([title, symbols]) => section(title, symbols))
    .join('\n');
}
