// What a snapshot and a worktree cost, and how much memory a very large untracked file takes.
// A folder of packages may be given, such as any project's node_modules. Without one, 300 MB of them are made up.
import { execFileSync, execSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Checkout, ToolingGate } from '../dist/index.js';
import { medians, printMachine, scratch, time } from './support.js';

const ALL = scratch();
process.env.TMPDIR = ALL;
const COMMIT =
  'git init -q && git add . && git -c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit -qm Start';
function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
const compare = (ms, to) => `${ms.toFixed(0)} ms, or ${(ms / to).toFixed(2)} times that`;

async function largeFile() {
  const cwd = scratch();
  write(join(cwd, 'test.sh'), `echo '<testsuite><testcase name="a"/></testsuite>' > "$COUNTERSIGN_JUNIT"`);
  execSync(COMMIT, { cwd });
  const tooling = new ToolingGate({ commands: [{ kind: 'test', command: 'sh test.sh' }] });
  const gate = tooling.against(await tooling.baseline(cwd));
  const checkout = await Checkout.open(cwd);
  execSync('head -c 1073741824 /dev/urandom > dump.sql', { cwd });
  const before = process.resourceUsage().maxRSS;
  const ms = await time(() => Promise.all([gate.check(cwd), checkout.snapshot()]));
  const [grown, stored] = [
    (process.resourceUsage().maxRSS - before) >> 10,
    Number.parseInt(execSync('du -sm .git', { cwd }), 10),
  ];
  console.log(
    `With a 1 GB untracked file, a check and a snapshot take ${ms.toFixed(0)} ms and ${grown} MB more memory. .git has ${stored} MB.`,
  );
}

async function snapshot() {
  const cwd = scratch();
  for (let n = 0; n < 50_000; n++)
    write(join(cwd, `src/${n % 50}/${n % 1000}/${n}.js`), `export const value = ${n};\n`);
  write(join(cwd, '.gitignore'), '.env\n');
  write(join(cwd, '.env'), 'MODE=mine\n');
  execSync(`sleep 1 && ${COMMIT}`, { cwd });
  const checkout = await Checkout.open(cwd);
  const changing = (work) => () => {
    for (let n = 0; n < 20; n++) appendFileSync(join(cwd, `src/${n}/${n}/${n}.js`), '// Changed.\n');
    return time(work);
  };
  const [status, ours] = await medians(15, [
    changing(() => execFileSync('git', ['status'], { cwd })),
    changing(() => checkout.snapshot()),
  ]);
  console.log(
    `50,000 files with 20 changed. git status: ${status.toFixed(0)} ms. A snapshot: ${compare(ours, status)}.`,
  );
}

async function privateFolder(given) {
  const cwd = scratch();
  for (let n = 0; n < 500; n++) write(join(cwd, `src/${n % 20}/${n}.js`), `export const value = ${n};\n`);
  write(join(cwd, '.gitignore'), 'node_modules\n');
  execSync(COMMIT, { cwd });
  const modules = join(cwd, 'node_modules');
  if (given) execFileSync('cp', ['-a', given, modules]);
  else for (let n = 0; n < 30_000; n++) write(join(modules, `p${n % 1000}/${n % 3}/${n}.js`), randomBytes(10_486));
  const size = execSync(
    'echo $(du -sm --apparent-size node_modules | cut -f1) MB in $(find node_modules -type f | wc -l) files',
    { cwd },
  );

  const checkout = await Checkout.open(cwd);
  const fromNothing = (work) => async () => {
    process.env.TMPDIR = mkdtempSync(join(ALL, 'tmp-'));
    execSync('sync');
    return work();
  };
  // As a test run does, each use leaves a cache among the packages.
  async function use() {
    appendFileSync(join(cwd, 'src/0/0.js'), '// Changed.\n');
    const draft = await checkout.snapshot();
    return time(() => checkout.withTree(draft, (dir) => write(join(dir, 'node_modules/.cache/a'), 'x')));
  }
  const copy = () => time(() => execFileSync('cp', ['-a', modules, join(process.env.TMPDIR, 'copy')]));
  const [copied, first] = await medians(3, [fromNothing(copy), fromNothing(use)]);
  execSync('sync');
  const [later] = await medians(9, [use]);
  console.log(`Packages of ${String(size).trim()}. cp -a: ${copied.toFixed(0)} ms.`);
  console.log(`The first withTree: ${compare(first, copied)}. A later one: ${compare(later, copied)}.`);
}

printMachine();
await largeFile();
await snapshot();
await privateFolder(process.argv[2]);
