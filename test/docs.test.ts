import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { loadDefinition } from 'countersign';
import { expect, test } from 'vitest';
import { cli, node, ROOT, read, tempDir } from './support/system.js';

const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? join(folder, name) : []));
const MANUAL = ['README.md', ...markdownIn('docs')];
const SNIPPETS = readdirSync(join(ROOT, 'docs/snippets')).filter((name) => /\.[jt]s$/.test(name));
const BLOCK = /(?:^<!-- (\S+) -->\n)?^```([jt]s)\n[\s\S]*?^```$/gm;

// After editing a snippet's file: npm test -- docs --update
test.each(MANUAL)('the code in %s is that of its files', async (page) => {
  const text = read(ROOT, page).replace(BLOCK, (_, file = 'a block with no file', language) => {
    const shown = read(ROOT, dirname(page), file).split('// ---cut---\n').at(-1);
    return `<!-- ${file} -->\n\`\`\`${language}\n${shown}\`\`\``;
  });
  await expect(text).toMatchFileSnapshot(join(ROOT, page));
});

test('each snippet is shown once', () => {
  const shown = MANUAL.flatMap((page) => Array.from(read(ROOT, page).matchAll(BLOCK), ([, file]) => basename(file)));
  expect(shown.sort()).toEqual(SNIPPETS.toSorted());
});

// The others are fragments, or need a provider. test/real/api.test.ts type-checks them all.
test.each(SNIPPETS.filter((name) => name.endsWith('.js')))('%s runs', async (name) => {
  expect(await node([join(ROOT, 'docs/snippets', name)], { cwd: tempDir() })).toMatchObject({ code: 0, stderr: '' });
});

test('the YAML workflow loads', async () => {
  const [, code] = /```yaml\n([\s\S]*?)```/.exec(read(ROOT, 'docs/workflows.md'));
  expect((await loadDefinition(join(tempDir({ 'a.yaml': code }), 'a.yaml'))).inputs).toEqual(['brief.md']);
});

test('each flag that the manual shows with a command is in its help', async () => {
  const lines = MANUAL.flatMap((page) => read(ROOT, page).match(/(?<=^|`)countersign [^`#\n]*--[^`#\n]*/gm) ?? []);
  const flags = new Map();
  for (const line of lines) {
    const [command] = /(?<=^countersign )(?:tasks \w+|\w+)/.exec(line) ?? [''];
    flags.set(command, [...(flags.get(command) ?? []), ...line.match(/--[a-z-]+/g)]);
  }
  flags.delete('COMMAND');
  expect(flags.size).toBeGreaterThan(8);
  for (const [command, shown] of flags) {
    const { stdout } = await cli(ROOT, [...command.split(' '), '--help']);
    expect(stdout.match(/--[a-z-]+/g), command).toEqual(expect.arrayContaining(shown));
  }
});

test.each([...markdownIn('.'), ...markdownIn('docs')])('every link in %s leads somewhere', (page) => {
  const anchorsOf = (file) =>
    Array.from(read(file).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = Array.from(read(ROOT, page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)).filter(
    ([, path, anchor]) => {
      const file = path ? join(ROOT, dirname(page), path) : join(ROOT, page);
      return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('--help lists the commands by job', async () => {
  const { stdout } = await cli(ROOT, ['--help']);
  expect(stdout).toMatch(/^Run workflows:\n(?: .*\n)* {2}worker /m);
  expect(stdout).toMatch(/^Use the task board:\n(?: .*\n)* {2}work /m);
});
