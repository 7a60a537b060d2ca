import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** A git repository with these files in its first commit. */
export function createRepository(files, dir = mkdtempSync(join(tmpdir(), 'countersign-example-'))) {
  const git = (...args) => execFileSync('git', args, { cwd: dir, encoding: 'utf8' });
  writeFiles(dir, files);
  const settings = ['user.name Example', 'user.email example@example.com', 'commit.gpgsign false'];
  for (const command of ['init -q', ...settings.map((each) => `config ${each}`), 'add .', 'commit -qm Start'])
    git(...command.split(' '));
  return { dir, git };
}
