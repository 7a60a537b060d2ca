import { join } from 'node:path';
import ts from 'typescript';
import { ROOT, read } from './system.js';

/** What each entry point of the built package exports, without comments and in a fixed order. */
export function declarations() {
  const { exports } = JSON.parse(read(ROOT, 'package.json'));
  const entries = Object.entries(exports).filter(([, file]) => file.endsWith('.js')).map(([name, file]) => [join('countersign', name), join(ROOT, file.replace(/js$/, 'd.ts'))]);
  const program = ts.createProgram(entries.map(([, file]) => file), { module: ts.ModuleKind.NodeNext, skipLibCheck: true });
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true });
  const print = (node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/^declare /, '').replace(/^ {4}#private;\n/m, '').replaceAll('    ', '  ');
  return entries
    .map(([name, file]) => {
      const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).sort((a, b) => (a.name < b.name ? -1 : 1));
      const texts = symbols.flatMap((symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).declarations.map(print));
      return `// ${name}\n\n${texts.join('\n')}\n`;
    })
    .join('\n');
}
