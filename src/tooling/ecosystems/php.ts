import { join } from 'node:path';
import { shellQuote } from '../../system/process.js';
import type { Ecosystem } from './ecosystem.js';

const SETTINGS = ['phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml'];

export const php: Ecosystem = {
  commands({ has }) {
    const program = ['vendor/bin/pest', 'vendor/bin/phpunit'].find(has) ?? 'phpunit';
    return SETTINGS.some(has) ? [{ kind: 'test', command: program }] : [];
  },
  dependenciesIn: {
    files: /composer\.json/,
    read: (_path, text) => ['require', 'require-dev'].flatMap((field) => Object.keys(JSON.parse(text)[field] ?? {})),
  },
  ruleFiles:
    /phpunit(?:\.dist)?\.xml(?:\.dist)?|phpstan(?:-baseline)?\.neon(?:\.dist)?|psalm\.xml|\.?phpcs\.xml(?:\.dist)?/,
  withReports({ command, folder, takesFlags }) {
    const isRunner = takesFlags && /^(?:\w+=\S+ )*(?:php )?(?:\S*\/)?(?:phpunit|pest)(?:\s|$)/.test(command);
    return isRunner ? { command: `${command} --log-junit ${shellQuote(join(folder, 'junit.xml'))}` } : {};
  },
  missingIn: (output, { has }) =>
    output.includes('vendor/autoload.php') && !has('vendor/autoload.php') ? ["Composer's packages"] : [],
};
