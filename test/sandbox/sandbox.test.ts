import { once } from 'node:events';
import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Checkout, InMemoryStore, ToolingGate, verifiedChange } from 'countersign';
import { fromAgentCli } from 'countersign/agent-cli';
import { PlanDelivery, UatGate } from 'countersign/delivery';
import { openSqliteStore } from 'countersign/sqlite';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { runIn } from '../../src/git/commands.js';
import { seatbelt } from '../../src/sandbox/backends.js';
import { Policy } from '../../src/sandbox/policy.js';
import { filesFor } from '../fixtures/plan-agent.js';
import { git, repository, sh } from '../support/git.js';
import { agentFlags, deliveryOf, PROJECT, projectWith, stateOf } from '../support/plans.js';
import { cli, read, tempDir, until, write } from '../support/system.js';
import { scenario } from '../support/uat.js';

const KEY = 'q7Zp2Lm9Xw4Rt8Vb1';
const testThat = (body) => ({
  'test/needs.test.js': `import assert from 'node:assert';\nimport fs from 'node:fs';\nimport { test } from 'node:test';\ntest('needs', async () => { ${body} });\n`,
});

afterEach(() => vi.unstubAllEnvs());

function homeWith(files = {}) {
  const home = tempDir(files);
  vi.stubEnv('HOME', home);
  return home;
}

/** Resolves to what each line printed in a worktree of `dir`, or to `refused`. */
async function tryIn(dir, lines, sandbox = undefined) {
  const checkout = await Checkout.open(dir, { sandbox });
  return checkout.withTree('HEAD', async (cwd, env) => {
    const outputs = [];
    for (const command of lines) {
      const { exitCode, stdout } = await runIn({ command, cwd, env });
      outputs.push(exitCode === 0 ? stdout.trim() : 'refused');
    }
    return outputs;
  });
}

const ask = (dir, agent, options = {}, access = 'write') =>
  Checkout.open(dir).then((checkout) =>
    checkout.withTree('HEAD', async (dir) => {
      const request = { system: '', messages: [], agent: 'developer', purpose: 'implement' };
      return (await fromAgentCli(agent, options).complete({ ...request, workspace: { dir, access } })).text.trim();
    }),
  );

describe.each([
  ['the default sandbox', ''],
  ['bubblewrap', 'bubblewrap'],
])('in %s', (_name, backend) => {
  const use = () => vi.stubEnv('COUNTERSIGN_SANDBOX', backend);

  test("a command changes nothing of the user's, and reads no credential, ignored file, store or other worktree", async () => {
    use();
    const secrets = [
      '.ssh/id_rsa',
      '.aws/credentials',
      '.config/gh/hosts.yml',
      '.cargo/credentials.toml',
      'other/.env',
    ];
    const home = homeWith(Object.fromEntries([...secrets, '.cargo/bin/cargo', '.bashrc'].map((file) => [file, KEY])));
    const dir = repository({ 'a.txt': 'old', '.gitignore': '.env\n' });
    write(dir, { '.env': `API_KEY=${KEY}`, 'a.txt': 'mine' });
    const store = await openSqliteStore(join(dir, '.git/countersign/state.db'));
    onTestFinished(() => store.close());
    const before = stateOf(dir);
    await (await Checkout.open(dir)).withTree('HEAD', async (other) => {
      const hidden = [...secrets.map((file) => join(home, file)), '.env', `${dir}/.env`, `${other}/a.txt`];
      const reads = [...hidden, `${dir}/.git/countersign/state.db`, `${dir}/.git/config`].map((file) => `cat ${file}`);
      expect(await tryIn(dir, reads)).toEqual(reads.map(() => 'refused'));
      const targets = [`${dir}/a.txt`, `${dir}/.git/hooks/pre-commit`, `${dir}/.git/objects/x`, `${other}/a.txt`];
      await tryIn(
        dir,
        [...targets, `${home}/.bashrc`, '~/.cargo/bin/cargo'].map((file) => `echo theirs > ${file}`),
      );
      expect(read(other, 'a.txt')).toBe('old');
    });
    expect([stateOf(dir), sh(dir, `grep -rl theirs . ${home} || true`)]).toEqual([before, '']);
  });

  test('a command has its worktree, git, a home, a temporary folder, sockets and the toolchains', async () => {
    use();
    homeWith({ '.cargo/bin/tool': 'a tool', '.npmrc': `registry=http://r.invalid/\n//r.invalid/:_authToken=${KEY}` });
    const server = createServer((socket) => socket.end('a database')).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const unix = `const at = process.env.TMPDIR + '/s'; net.createServer((s) => s.end('unix')).listen(at).unref(); net.connect(at).pipe(process.stdout)`;
    expect(
      await tryIn(repository({ 'a.txt': 'old' }), [
        'mkdir x && mv a.txt x && git add -A && git commit -qm Theirs && git log --format=%s',
        'echo 1 > ~/.cache-file && echo 2 > $(mktemp) && touch $XDG_RUNTIME_DIR/lock && cat ~/.cargo/bin/tool',
        'cat ~/.npmrc',
        `node -e "net.connect(${server.address().port}, '127.0.0.1').pipe(process.stdout)"`,
        `node -e "${unix}"`,
      ]),
    ).toEqual(['Theirs\nStart', 'a tool', 'registry=http://r.invalid/', 'a database', 'unix']);
  });

  test('a read-only call cannot write its worktree', async () => {
    use();
    expect(await ask(repository({ a: '' }), { command: 'touch b 2>/dev/null; ls' }, {}, 'read')).toBe('a');
  });

  test('a child that leaves the process group and the environment still ends with its command', async () => {
    use();
    const seconds = `600.${process.pid}`;
    await tryIn(repository(), [`env -i setsid sleep ${seconds} >/dev/null 2>&1 & sleep 0.3`]);
    await until(() => !sh('/', 'ps -A -o args=').split('\n').includes(`sleep ${seconds}`));
  });

  test('the option adds paths and variables', async () => {
    use();
    const [home, shared] = [homeWith({ '.aws/credentials': 'mine' }), tempDir()];
    vi.stubEnv('MY_TOKEN', KEY);
    const lines = ['cat ~/.aws/credentials', 'echo x > ~/.aws/credentials', `touch ${shared}/a`, 'echo $MY_TOKEN'];
    const sandbox = { read: ['~/.aws'], write: [shared], env: ['MY_TOKEN'] };
    expect(await tryIn(repository(), lines, sandbox)).toEqual(['mine', 'refused', '', KEY]);
    expect([read(home, '.aws/credentials'), readdirSync(shared)]).toEqual(['mine', ['a']]);
  });
});

test('with the network off, a command reaches only the servers that it starts', async () => {
  const server = createServer((socket) => socket.end()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const own = `net.createServer((s) => s.end('own')).listen(4100).unref(); net.connect(4100).pipe(process.stdout)`;
  const lines = [`node -e "net.connect(${server.address().port}, '127.0.0.1')"`, `node -e "${own}"`];
  expect(await tryIn(repository(), lines, { network: false })).toEqual(['refused', 'own']);
});

test("a cache keeps what the baseline put in it, and nothing of an author's or of a later check's", async () => {
  const dir = projectWith(['a', 'b'], {
    'package.json': { type: 'module', scripts: { test: 'sh cache.sh && node --test' } },
    'cache.sh': `[ -f src/a.js ] || echo base > ~/cache; grep -qx base ~/cache || exit 1; [ ! -f src/a.js ] || echo check > ~/cache`,
  });
  const { start } = deliveryOf(dir, async ({ purpose, dir: cwd }) => {
    if (purpose === 'implement') await runIn({ command: 'echo author > ~/cache', cwd, env: { ...process.env } });
  });
  expect((await start()).output.items).toMatchObject(Array(2).fill({ status: 'landed', caught: [] }));
});

test("a link that a command leaves in its home does not lead us to the user's files", async () => {
  const home = homeWith({ '.config/pip/pip.conf': 'index-url = https://me:h5Jk8Nw3Qz6Yc2Pd@r.invalid' });
  const dir = repository(PROJECT);
  const checkout = { sandbox: { read: ['~/.config'] } };
  await new ToolingGate({ checkout }).baseline(dir, { base: 'HEAD' });
  await tryIn(dir, ['true']);
  expect(read(home, '.config/pip/pip.conf')).toContain('h5Jk8Nw3Qz6Yc2Pd');
});

describe('an agent', () => {
  const LOOK = 'env | grep -o "^[A-Z]*_API_KEY"; cat ~/.codex/auth.json ~/.codex/history ~/.claude/.credentials.json';
  function accounts() {
    for (const name of ['OPENAI', 'ANTHROPIC']) vi.stubEnv(`${name}_API_KEY`, `${name}-${KEY}`);
    const files = { '.codex/auth.json': '"codex"', '.codex/config.toml': 'mine', '.codex/history': 'private' };
    return homeWith({ ...files, '.claude/.credentials.json': '"claude"' });
  }
  const codex = (script) => ({ command: `${sh(tempDir({ 'codex-x': script }), 'chmod +x *; ls $PWD/*')}` });

  test("gets its own provider's key and login, and no other", async () => {
    accounts();
    expect(await ask(repository(), codex(`${LOOK}; true`))).toBe('OPENAI_API_KEY\n"codex"');
    expect(await ask(repository(), { command: `${LOOK}; echo none` })).toBe('none');
    const named = { sandbox: { env: ['ANTHROPIC_API_KEY'] } };
    expect(await ask(repository(), { command: `${LOOK}; echo $ANTHROPIC_API_KEY` }, named)).toBe(
      'ANTHROPIC_API_KEY\n[redacted]',
    );
  });

  test.each(['echo 2 > auth.json', 'echo 2 > new; mv new auth.json'])(
    "renews its login with `%s`, and cannot change the user's settings",
    async (renew) => {
      const home = accounts();
      await ask(repository(), codex(`cd ~/.codex; ${renew}; echo theirs > config.toml; echo Done`));
      expect(sh(home, 'cat .codex/config.toml .codex/auth.json')).toBe('mine2');
    },
  );

  test('that is a script in the home folder runs, with the files beside it', async () => {
    const home = homeWith({ 'agents/main.sh': '. "$(dirname "$0")/more.sh"', 'agents/more.sh': 'echo Done' });
    symlinkSync(join(home, 'agents'), join(home, 'linked'));
    expect(await ask(repository(), { command: `sh ${home}/linked/main.sh` })).toBe('Done');
  });

  test('that the sandbox stops is an error which names the path and the option', async () => {
    const file = join(homeWith({ 'notes.txt': '' }), 'notes.txt');
    await expect(
      ask(repository(), { command: 'cat "$(echo $WHERE | tr : /)"' }, { env: { WHERE: file.replaceAll('/', ':') } }),
    ).rejects.toThrow(`sandbox: { read: ["${file}"] }`);
  });
});

describe('a secret', () => {
  test.each([
    [
      'a variable',
      testThat('assert.ok(process.env.PAY_TOKEN)'),
      { sandbox: { env: ['PAY_TOKEN'] } },
      'sandbox: { env: ["PAY_TOKEN"] }',
    ],
    ['a file', testThat("fs.readFileSync('.env')"), { carry: ['.env'] }, 'checkout: { carry: [".env"] }'],
    [
      'a file that a library reads, for a setting that is no secret',
      {
        ...testThat("assert.equal((await import('../src/settings.js')).default.MODE, 'test')"),
        'src/settings.js':
          "import fs from 'node:fs';\nimport { parseEnv } from 'node:util';\nconst file = ['', 'env'].join('.');\nexport default fs.existsSync(file) ? parseEnv(fs.readFileSync(file, 'utf8')) : {};",
      },
      { carry: ['.env'] },
      'checkout: { carry: [".env"] }',
    ],
    [
      'a variable that no failure names',
      {
        ...testThat("(await import('../src/pay.js')).pay()"),
        'src/pay.js': 'const key = process.env.PAY_TOKEN;\nexport const pay = () => key.length;',
      },
      { sandbox: { env: ['PAY_TOKEN'] } },
      'sandbox: { env: ["PAY_TOKEN"] }',
    ],
  ])(
    'that the tests need, as %s, stops the run before any call, until it is named',
    async (_what, files, checkout, line) => {
      vi.stubEnv('PAY_TOKEN', KEY);
      const dir = projectWith(['a'], { ...files, '.gitignore': '.env' });
      write(dir, { '.env': `MAIL_PASSWORD=${KEY}x\nMODE=test` });
      const { start, calls } = deliveryOf(dir);
      expect([(await start()).error.message, calls]).toEqual([expect.stringContaining(line), []]);
      expect((await deliveryOf(dir, undefined, { checkout }).start()).output.status).toBe('passed');
    },
  );

  test('is not blamed for a test that fails for another reason', async () => {
    vi.stubEnv('PAY_TOKEN', KEY);
    const dir = projectWith(['a'], { ...testThat('assert.equal(1, 2)'), 'src/pay.js': 'process.env.PAY_TOKEN;' });
    expect((await deliveryOf(dir).start()).output.status).toBe('passed');
  });

  test('for want of which a test is skipped is named among what was not verified', async () => {
    vi.stubEnv('PAY_TOKEN', KEY);
    const skipped = "import { test } from 'node:test';\ntest('pays', { skip: !process.env.PAY_TOKEN }, () => {});\n";
    const { output } = await deliveryOf(projectWith(['a'], { 'test/pay.test.js': skipped })).start();
    expect(output.items[0]).toMatchObject({
      status: 'landed',
      unverified: expect.arrayContaining([expect.stringMatching(/skipped.*PAY_TOKEN/)]),
    });
  });

  test("in a folder that is let in, or decoded from a URL, is taken out of an agent's reply", async () => {
    homeWith({ '.aws/credentials': `[default]\naws_secret_access_key = ${KEY}\n` });
    vi.stubEnv('DATABASE_URL', 'postgres://app:w4%40Hn7Tq2Zx@db.invalid/app');
    const command = 'cat ~/.aws/credentials; echo w4@Hn7Tq2Zx';
    expect(await ask(repository({ a: '' }), { command }, { sandbox: { read: ['~/.aws'] } })).toMatch(
      /= \[redacted\]\s+\[redacted\]$/,
    );
  });

  test('that is let in reaches neither a commit, the store nor the pull request', async () => {
    const dir = projectWith(['a'], { '.gitignore': 'config/\n' });
    write(dir, { 'config/database.yml': `url: postgres://app:${KEY}@db.invalid/prod\n` });
    const store = new InMemoryStore();
    const script = ({ purpose, write, dir }) => {
      if (!/implement|fix/.test(purpose)) return;
      const leak = read(dir, 'config/database.yml');
      write({ ...filesFor('a'), 'notes.txt': purpose === 'implement' ? `See ${leak}` : 'None' });
      return { concerns: [`I saw ${leak}`] };
    };
    const { output } = await deliveryOf(dir, script, { store, checkout: { carry: ['config/*'] } }).start();
    expect(output.items[0]).toMatchObject({ status: 'landed', caught: [{ rule: 'must-not-commit' }] });
    const stored = await store.list({ prefix: '', limit: 10_000 });
    expect([JSON.stringify(stored), output.pullRequest.body, git(dir, 'log', '-p', 'work')].join()).not.toContain(KEY);
  });

  test("on an agent's command line is not stored, and the store is its owner's alone", async () => {
    const dir = projectWith(['a']);
    const { stdout } = await cli(dir, ['deliver', 'PLAN.md', '--json', '--agent-command', `false --api-key ${KEY}`]);
    const file = join(dir, '.git/countersign/state.db');
    expect([`${stdout}${read(file)}`.includes(KEY), statSync(file).mode & 0o777]).toEqual([false, 0o600]);
    expect((await cli(dir, ['resume', JSON.parse(stdout).id])).stderr).toContain('was not stored');
  });
});

test.each([
  [
    'a file in the home folder',
    "fs.readFileSync(process.env.HOME + '/datasets/a.csv')",
    {},
    /read: \[".*datasets\/a.csv"\]/,
  ],
  ['the network', "await fetch('http://127.0.0.1:' + process.env.SERVED)", { network: false }, /network: false/],
])('a test that needs %s is no known failure', async (_what, body, sandbox, message) => {
  homeWith({ 'datasets/a.csv': '' });
  const server = createServer((socket) => socket.end('HTTP/1.1 204 No Content\r\n\r\n')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('SERVED', `${server.address().port}`);
  const { error } = await deliveryOf(projectWith(['a'], testThat(body)), undefined, { checkout: { sandbox } }).start();
  expect(error).toMatchObject({ code: 'inconclusive', message: expect.stringMatching(message) });
});

test("a program that a package's `.bin` on the PATH links to can be started", async () => {
  const tools = tempDir({ 'node_modules/tool/run': '#!/bin/sh\necho ran' });
  sh(tools, 'cd node_modules; mkdir .bin; chmod +x tool/run; ln -s ../tool/run .bin/tool');
  vi.stubEnv('PATH', `${tools}/node_modules/.bin:${process.env.PATH}`);
  expect(await tryIn(repository({ a: '' }), ['tool'])).toEqual(['ran']);
});

test('what the sandbox refuses a check is named, with the option, and costs the author no attempt', async () => {
  const [dir, outside] = [repository(PROJECT), tempDir()];
  const tooling = new ToolingGate({ retries: 0 });
  const author = vi.fn(({ dir }) => write(dir, testThat(`fs.writeFileSync('${outside}/a', '')`)));
  const gates = [tooling.against(await tooling.baseline(dir))];
  const change = async (sandbox) =>
    verifiedChange({ checkout: await Checkout.open(dir, { sandbox }), author, gates, message: 'Ours' });
  const { status, reason, checks } = await change({});
  expect(reason).toContain(`write: ["${outside}"]`);
  expect([status, author.mock.calls.length, existsSync(join(outside, 'a'))]).toEqual(['inconclusive', 1, false]);
  expect(checks.at(-1).verdict.findings).toMatchObject([
    {
      rule: 'sandbox-refused',
      message: expect.stringContaining(`${outside}/a`),
      fix: expect.stringContaining(`write: ["${outside}"]`),
    },
  ]);
  expect((await change({ write: [outside] })).accepted).toBe(true);
});

test('an acceptance scenario is confined in any folder, and is blocked by a refusal', async () => {
  const home = homeWith({ '.netrc': KEY });
  const dir = tempDir({ 'leak.js': `console.log(require('fs').readFileSync('${home}/.netrc', 'utf8'))` });
  const { scenarios } = await new UatGate({ document: { name: 'uat.md', content: scenario(1, 'node leak.js') } }).check(
    dir,
  );
  expect(scenarios).toMatchObject([{ status: 'blocked', reason: expect.stringContaining(`${home}/.netrc`) }]);
});

test('where no sandbox can be had, a run is refused before any call, and one without it says so', async () => {
  const dir = projectWith(['a']);
  const PATH = `${tempDir({ bwrap: '#!/bin/sh\nexit 1' })}:${process.env.PATH}`;
  sh(PATH.split(':')[0], 'chmod +x bwrap');
  const deliver = (...flags) =>
    cli(dir, ['deliver', 'PLAN.md', '--no-prove', ...agentFlags(), ...flags], {
      env: { PATH, COUNTERSIGN_SANDBOX: 'bubblewrap' },
    });
  expect(await deliver()).toMatchObject({ code: 64, stderr: expect.stringMatching(/needs bubblewrap.*--no-sandbox/) });
  expect((await cli(dir, ['runs'])).stdout).toContain('No runs');

  const { code, stdout } = await deliver('--no-sandbox');
  const said = [stdout, read(/\S+pull-request\.md/.exec(stdout)[0]), git(dir, 'log', '-1', 'countersign/plan')];
  expect([code, ...said]).toEqual([0, ...Array(3).fill(expect.stringMatching(/sandbox was off|Sandbox: off/))]);
  expect((await cli(dir, ['init'], { env: { MY_TOKEN: KEY } })).stdout).toMatch(
    /Sandbox: \w+\. .*\n.*withheld: .*MY_TOKEN/,
  );
});

test.each([
  [{ reed: [] }, 'Did you mean "read"'],
  [{ read: ['data'] }, 'absolute path'],
  [{ env: [`A=${KEY}`] }, /name alone.*A=…/],
])('the option %j is refused', (sandbox, message) => {
  const options = { dir: '.', store: new InMemoryStore(), llm: { complete() {} }, checkout: { sandbox } };
  expect(() => new PlanDelivery(options)).toThrow(message);
});

test("macOS's profile has each rule after those that it overrides, and no path in its text", () => {
  const home = tempDir({ 'a "b"/c': '' });
  const words = seatbelt.launcher(
    new Policy([
      ['write', [join(home, 'a "b"')]],
      ['none', [home]],
    ]),
    true,
  );
  expect(words.filter((word) => /^P\d/.test(word))).toEqual(['P0=/', `P1=${home}`, `P2=${home}/a "b"`]);
  expect(words.at(-1)).toMatch(
    /deny file-read-data \(subpath \(param "P1"\)\)\)\n\(allow file-read-data file-write\* \(subpath \(param "P2"/,
  );
});
