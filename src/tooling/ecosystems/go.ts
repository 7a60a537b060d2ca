import { join, posix } from 'node:path';
import { shellQuote } from '../../system/process.js';
import type { ToolCommand } from '../detect/command.js';
import { captured, type Ecosystem } from './ecosystem.js';

export const go: Ecosystem = {
  /** Gives each module its own commands, since `./...` skips every folder that has its own go.mod. */
  async commands({ files, read }) {
    const work = (await read('go.work')).replace(/\/\/.*/g, '');
    const used = new Set(
      work.match(/(?<=^\s*(?:use\s+)?"?)\.[^\s"]*/gm)?.map((dir) => posix.join(dir, '.').replace(/\/$/, '')),
    );
    const modules = files
      .filter((file) => posix.basename(file) === 'go.mod' && !/(?:^|\/)(?:testdata|vendor|_[^/]*)\//.test(file))
      .map(posix.dirname);
    const moduleOf = (file: string) =>
      modules.filter((dir) => dir === '.' || file.startsWith(`${dir}/`)).sort((a, b) => b.length - a.length)[0];
    const tested = new Set(files.filter((file) => file.endsWith('_test.go')).map(moduleOf));
    const coded = new Set(files.filter((file) => file.endsWith('.go')).map(moduleOf));
    return modules
      .filter((dir) => dir === '.' || tested.has(dir) || (used.has(dir) && coded.has(dir)))
      .flatMap((dir): ToolCommand[] => {
        const [cwd, alone] = [dir === '.' ? {} : { cwd: dir }, work && !used.has(dir) ? 'GOWORK=off ' : ''];
        // With `-o /dev/null`, `go build` leaves no binary behind, even for a single package.
        const build: ToolCommand = { kind: 'build', command: `${alone}go build -o /dev/null ./...`, ...cwd };
        if (dir !== '.' && !tested.has(dir)) return [build];
        return [
          build,
          { kind: 'lint', command: `${alone}go vet ./...`, ...cwd },
          { kind: 'test', command: `${alone}go test ./...`, ...cwd },
        ];
      });
  },
  ruleFiles: /\.golangci(?:\.\w+)?/,
  dependenciesIn: {
    files: /go\.mod/,
    read: (_path, text) => captured(text, /^(?:require)?\s+(\S+\.\S+) v\S+\s*$/gm),
  },
  withReports({ command, folder, stopAfter, takesFlags }) {
    const [, start, rest] = (takesFlags && /^((?:\w+=\S+ )*go test)\b(.*)/.exec(command)) || [];
    const flags = `-json -count=1${stopAfter === 1 ? ' -failfast -vet=off' : ''}`;
    return start ? { command: `${start} ${flags}${rest} > ${shellQuote(join(folder, 'go.log'))} 2>&1` } : {};
  },
};
