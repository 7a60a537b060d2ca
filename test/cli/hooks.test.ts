import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commitAll, repository, sh } from '../support/git.js';
import { BROKEN_MATH, MATH, PROJECT } from '../support/projects.js';
import { CLI, cli, read, tempDir, write } from '../support/system.js';

const snakeCase = (cwd, stops) => ({ session_id: 's', cwd, stop_hook_active: stops > 0 });
const decided = (word) => (reply) => reply.code === 0 && reply.json.decision === word && reply.json.reason;

/** Each host as its documentation describes it: what it sends after so many stops, and what it makes of a reply. */
const HOSTS = {
  claude: {
    file: '.claude/settings.json',
    events: ['SessionStart', 'Stop'],
    timeout: { timeout: 3600 },
    input: snakeCase,
    toAgent: ({ code, stderr }) => code === 2 && stderr,
    toPerson: ({ code, stderr, json }) => code === 1 && stderr.includes(json.systemMessage) && json.systemMessage,
  },
  codex: {
    file: '.codex/hooks.json',
    events: ['SessionStart', 'Stop'],
    timeout: { timeout: 3600 },
    input: snakeCase,
    toAgent: decided('block'),
    toPerson: ({ code, json }) => code === 0 && json.continue === false && json.systemMessage,
  },
  gemini: {
    file: '.gemini/settings.json',
    events: ['SessionStart', 'AfterAgent'],
    timeout: { timeout: 3_600_000 },
    // The flag is lost whenever the agent calls a tool.
    input: (cwd) => snakeCase(cwd, 0),
    toAgent: (reply) => (reply.code > 1 ? reply.stderr : decided('deny')(reply)),
    toPerson: ({ json }) => json.systemMessage,
  },
  copilot: {
    file: '.github/hooks/countersign.json',
    events: ['sessionStart', 'agentStop'],
    timeout: { timeoutSec: 3600 },
    input: (cwd, stops) => ({ sessionId: 's', cwd, stopReason: 'end_turn', stop_hook_active: stops > 0 }),
    toAgent: decided('block'),
    toPerson: ({ code, stderr }) => code === 2 && stderr,
  },
  cursor: {
    file: '.cursor/hooks.json',
    events: ['sessionStart', 'stop'],
    timeout: { timeout: 3600, loop_limit: null },
    input: (cwd, stops) => ({ conversation_id: 's', workspace_roots: [cwd], status: 'completed', loop_count: stops }),
    toAgent: ({ code, json }) => code === 0 && json.followup_message,
    toPerson: ({ json }) => json.followup_message?.includes('Tell the user') && json.followup_message,
  },
};

const FAST = ['--test', 'node --test', '--retries', '0'];
const UNCHECKED = 'NOTHING WAS CHECKED';
const ours = (flags) => `node ${CLI} ${flags}`;

function run(line, cwd, input) {
  const { status, stdout, stderr } = spawnSync('sh', ['-c', line], {
    cwd,
    input: typeof input === 'string' ? input : JSON.stringify(input),
    env: { ...process.env, CLAUDE_PROJECT_DIR: undefined },
    encoding: 'utf8',
  });
  return { code: status, stderr, json: JSON.parse(stdout || '{}') };
}

/** Plays a turn whose agent fixes nothing, and returns who was told what. */
function turn(name, line, cwd, { named = cwd, from = 0 } = {}) {
  const { input, toAgent, toPerson } = HOSTS[name];
  const said = [];
  for (let stops = from; stops < from + 10; stops++) {
    const reply = run(line, cwd, input(named, stops));
    const [person, agent] = [toPerson(reply), toAgent(reply)];
    if (person || agent) said.push(person ? { person } : { agent });
    if (!agent) return said;
  }
  throw new Error('The agent is never allowed to stop.');
}

function withPackage(dir) {
  write(dir, { 'node_modules/.bin/countersign': `#!/bin/sh\nexec ${ours('"$@"')}\n` });
  chmodSync(join(dir, 'node_modules/.bin/countersign'), 0o755);
  return dir;
}

async function install(dir, name) {
  expect(await cli(dir, ['hook', 'install', name])).toMatchObject({ code: 0 });
  const { hooks } = JSON.parse(read(dir, HOSTS[name].file));
  const entries = HOSTS[name].events.map((event) => hooks[event][0].hooks?.[0] ?? hooks[event][0]);
  const [start, stop] = entries.map((entry) => entry.command ?? entry.bash);
  return { start, stop, entry: entries[1] };
}

const agentTold = (text) => ({ agent: expect.stringContaining(text) });
const personTold = (text) => ({ person: expect.stringContaining(text) });
const unchecked = (why) => [{ person: expect.stringMatching(new RegExp(`^Countersign: ${UNCHECKED}.*${why}`, 'm')) }];

describe.each(Object.keys(HOSTS))('%s', (name) => {
  const host = HOSTS[name];

  test('the installed hooks judge a work tree with no packages from its subfolder, and give up aloud', async () => {
    const main = withPackage(repository(PROJECT, join(tempDir(), "it's main")));
    const { start, stop, entry } = await install(main, name);
    expect(entry).toMatchObject(host.timeout);
    expect(stop).not.toMatch(/npx|npm|countersign-test/);
    commitAll(main);
    const dir = join(tempDir(), 'a tree');
    sh(main, `git worktree add -q -b work "${dir}"`);
    const cwd = join(dir, 'src');

    expect(run(start, cwd, { ...host.input(cwd, 0), source: 'startup' })).toEqual({ code: 0, stderr: '', json: {} });
    expect(turn(name, stop, cwd)).toEqual([]);
    write(dir, { 'src/math.js': BROKEN_MATH });
    expect(turn(name, stop.replace(`--hook ${name}`, '$& --max-fix-attempts 2'), cwd)).toEqual([
      agentTold('-1 !== 3'),
      agentTold('-1 !== 3'),
      personTold('still fails after 2 attempts'),
    ]);
    expect(host.toAgent(run(stop, cwd, host.input(cwd, 0)))).toContain('-1 !== 3');

    rmSync(join(main, 'node_modules'), { recursive: true });
    expect(turn(name, stop, cwd)).toEqual(unchecked('Is it installed'));
  }, 180_000);

  test.each([
    ['', 'There is no baseline'],
    ['--baseline ../gone.json', 'There is no baseline at /.*gone.json'],
    ['--dir app', '/app, does not exist'],
    ['--config gone.js', 'gone.js does not exist'],
    ['--max-fix-attempts many', 'Expected a whole number'],
    ['--no-baseline --test true', 'could not give a verdict'],
  ])('with the flags "%s", the person is told once that nothing was checked', (flags, why) => {
    expect(turn(name, ours(`verify --hook ${name} ${flags}`), repository(PROJECT))).toEqual(unchecked(why));
  });

  test('so too for a folder that is gone, or in no repository', () => {
    const [line, dir] = [ours(`verify --hook ${name}`), tempDir()];
    expect(turn(name, line, dir)).toEqual(unchecked('not in a git repository'));
    expect(turn(name, line, dir, { named: join(dir, 'gone') })).toEqual(unchecked('gone, does not exist'));
  });

  test("in a call of Countersign's own the hooks do nothing, even where the CLI is missing", async () => {
    const dir = withPackage(repository(PROJECT));
    const { start, stop } = await install(dir, name);
    write(dir, { 'node_modules/.bin/countersign': null });
    for (const line of [start, stop, ours(`baseline --hook ${name}`), ours(`verify --hook ${name}`)])
      expect(run(`COUNTERSIGN_PURPOSE=fix ${line}`, dir, host.input(dir, 0))).toEqual({
        code: 0,
        stderr: '',
        json: {},
      });
    expect(turn(name, ours(`verify --hook ${name}`), dir)).toEqual(unchecked('There is no baseline'));
  });

  test('a second install changes nothing, even after flags were added', async () => {
    const dir = repository(PROJECT);
    await install(dir, name);
    const edited = read(dir, host.file).replace(`verify --hook ${name}`, '$& --base main');
    write(dir, { [host.file]: edited });
    expect((await cli(dir, ['hook', 'install', name, '--json'])).json()).toMatchObject({
      added: [],
      kept: host.events,
    });
    expect(read(dir, host.file)).toBe(edited);
  });
});

describe('at a stop', () => {
  test.each([
    ['verify --hook codx', '{}', 'Give one of claude, codex'],
    ['verify --hook', '{"cwd":', 'is not a JSON object'],
    ['verify --hook=gemini', 'null', 'is not a JSON object'],
  ])('`%s` with the input %s neither passes nor blocks', (flags, input, why) => {
    expect(run(ours(flags), repository(PROJECT), input)).toMatchObject({
      code: 1,
      json: { systemMessage: expect.stringMatching(`${UNCHECKED}.*${why}`) },
    });
  });

  test("the project's configuration is found from a subfolder, and what it logs stays off stdout", async () => {
    const config = "console.log('Loaded.');\nexport default { tooling: { mustPass: ['subtracts'] } };\n";
    const dir = repository({ ...PROJECT, 'countersign.config.js': config });
    await cli(dir, ['baseline', ...FAST]);
    expect(run(ours('verify --hook codex'), join(dir, 'src'), snakeCase(join(dir, 'src'), 0)).json).toEqual({
      decision: 'block',
      reason: expect.stringContaining('subtracts'),
    });
  });

  test('Cursor is told late in a conversation too, and left alone after an abort', () => {
    const [line, dir] = [ours('verify --hook cursor'), repository(PROJECT)];
    for (const from of [3, 4]) expect(turn('cursor', line, dir, { from })).toEqual(unchecked('no baseline'));
    expect(run(line, dir, { ...HOSTS.cursor.input(dir, 0), status: 'aborted' }).json).toEqual({});
  });

  test("of Cursor's several roots, the hook's own is judged, and a byte-order mark is no obstacle", () => {
    const dir = repository(PROJECT);
    const input = `\uFEFF${JSON.stringify({ workspace_roots: [tempDir(), dir], loop_count: 0 })}`;
    expect(run(ours('verify --hook cursor'), dir, input).json.followup_message).toContain(`no baseline at ${dir}`);
  });

  test('a pause for a subagent is not judged and resets no count, while a server puts nothing off', async () => {
    const dir = repository(PROJECT);
    await cli(dir, ['baseline', ...FAST]);
    write(dir, { 'src/math.js': BROKEN_MATH });
    const stop = (stops, ...tasks) =>
      run(ours('verify --hook --max-fix-attempts 2'), dir, { ...snakeCase(dir, stops), background_tasks: tasks }).code;
    const [subagent, workflow, shell, monitor] = ['subagent', 'workflow', 'shell', 'monitor'].map((type) => ({
      type,
      status: 'running',
    }));
    expect([stop(0, subagent), stop(0, shell, monitor)]).toEqual([0, 2]);
    expect([stop(1, shell, workflow), stop(0, { ...subagent, status: 'completed' })]).toEqual([0, 2]);
    expect([stop(1, subagent), stop(0)]).toEqual([0, 1]);
  });

  test("Claude Code's hook ends its loop when Cursor runs it", async () => {
    const dir = repository(PROJECT);
    await cli(dir, ['baseline', ...FAST]);
    write(dir, { 'src/math.js': BROKEN_MATH });
    const stop = (stops) => run(ours('verify --hook --max-fix-attempts 1'), dir, HOSTS.cursor.input(dir, stops)).code;
    expect([stop(0), stop(1)]).toEqual([2, 1]);
  });

  test.each(['codex', 'copilot', 'cursor'])('%s, which would hide a crash, is told of one', async (name) => {
    const dir = withPackage(repository(PROJECT));
    const { stop } = await install(dir, name);
    write(dir, { 'node_modules/.bin/countersign': '#!/bin/sh\nexit 1\n' });
    expect(turn(name, stop, dir)).toEqual(unchecked('could not run'));
  });

  test('Copilot in VS Code, where exit code 2 blocks, gets that code only for work that fails', async () => {
    const dir = withPackage(repository(PROJECT));
    const { stop } = await install(dir, 'copilot');
    const reply = () => run(stop, dir, { hookEventName: 'Stop', sessionId: 's', cwd: dir, stop_hook_active: false });
    expect(reply()).toMatchObject({ code: 0, json: { systemMessage: expect.stringContaining(UNCHECKED) } });
    await cli(dir, ['baseline', ...FAST]);
    write(dir, { 'src/math.js': BROKEN_MATH });
    expect(reply()).toMatchObject({ code: 2, stderr: expect.stringContaining('-1 !== 3') });
    write(dir, { 'node_modules/.bin/countersign': null });
    expect(reply().code).toBe(1);
  });

  test('an agent that takes the installed hook out is sent back', async () => {
    const dir = withPackage(repository(PROJECT));
    const { stop } = await install(dir, 'codex');
    await cli(dir, ['baseline', ...FAST]);
    write(dir, { '.codex/hooks.json': { hooks: {} } });
    expect(run(stop, dir, snakeCase(dir, 0)).json.reason).toContain('no longer runs');
  });
});

describe("at a session's start", () => {
  const baselineOf = (dir) => JSON.parse(read(dir, '.git/countersign/baseline.json'));

  test('only a new session on committed files renews the baseline, with its flags', async () => {
    const dir = repository(PROJECT);
    await cli(dir, ['baseline', ...FAST]);
    const first = baselineOf(dir);
    const start = (source) => run(ours('baseline --hook'), dir, { cwd: dir, source }) && baselineOf(dir);
    write(dir, { 'src/math.js': `${MATH}// More.\n` });
    expect(start('startup')).toEqual(first);
    commitAll(dir);
    expect(start('compact')).toEqual(first);
    expect(start('startup')).toMatchObject({ tree: sh(dir, 'git rev-parse HEAD^{tree}'), settings: first.settings });
  });

  test('what an agent of Cursor has already broken does not get into the baseline', () => {
    const dir = repository(PROJECT);
    write(dir, { 'src/math.js': BROKEN_MATH });
    run(ours('baseline --hook cursor'), dir, HOSTS.cursor.input(dir, 0));
    expect(baselineOf(dir).tests.map(({ status }) => status)).toEqual(['passed', 'passed']);
  });

  test('a failure is told, and does not end the session', () => {
    const dir = repository(PROJECT);
    expect(run(ours('baseline --hook codex --test no-such-runner'), dir, { cwd: dir }).json).toEqual({
      systemMessage: expect.stringMatching(/NO BASELINE.*no-such-runner/),
    });
  });
});

describe('hook install', () => {
  const isOnlyAddedTo = (before, after) => {
    let found = 0;
    for (const character of after.split('')) if (character === before[found]) found++;
    return found === before.length;
  };
  const THEIRS = { z: 1, hooks: { AfterAgent: [{ hooks: [{ command: 'say "//done"' }] }], BeforeTool: [] }, a: [] };

  test.each([
    ['four spaces', `${JSON.stringify(THEIRS, null, 4)}\n`],
    ['tabs and CRLF', JSON.stringify(THEIRS, null, '\t').replaceAll('\n', '\r\n')],
    ['empty hooks', '{\n  "hooks": {}\n}\n'],
    ['nothing', '{}'],
  ])('a file with %s keeps its layout', async (_what, before) => {
    const dir = repository({ [HOSTS.gemini.file]: before });
    await install(dir, 'gemini');
    const after = read(dir, HOSTS.gemini.file);
    const printed = JSON.stringify(JSON.parse(after), null, /^[ \t]+/m.exec(before)?.[0] ?? 2);
    expect(after.trimEnd()).toBe(before.includes('\r') ? printed.replaceAll('\n', '\r\n') : printed);
    expect(isOnlyAddedTo(before, after)).toBe(true);
  });

  test('comments, numbers, a byte-order mark and a link all stay', async () => {
    const before =
      '\uFEFF// Ours.\n{\n  "b": 1.0, "2": 12345678901234567890, /* é */\n  "hooks": {"AfterAgent": [ // None yet.\n  ]} // Last.\n}\n';
    const dir = repository({ 'shared.json': before, '.gemini/keep': '' });
    symlinkSync('../shared.json', join(dir, HOSTS.gemini.file));
    const again = async () => (await cli(dir, ['hook', 'install', 'gemini', '--json'])).json().added;
    expect([await again(), await again()]).toEqual([HOSTS.gemini.events, []]);
    expect(isOnlyAddedTo(before, read(dir, 'shared.json'))).toBe(true);
    expect(lstatSync(join(dir, HOSTS.gemini.file)).isSymbolicLink()).toBe(true);
  });

  test.each([
    ['claude', '{\n  "a": 1,\n}', ':3:1: This is not JSON: property name expected'],
    ['claude', '{\n  // Note.\n}', ':2:3: This is not JSON'],
    ['gemini', '{"a": [1', ':1:9: This is not JSON: close bracket expected'],
    ['codex', '{} {}', ':1:4: This is not JSON'],
    ['codex', '[]', ':1:1: The file must be an object'],
    ['codex', '{"hooks": {"Stop": {}}}', ':1:20: hooks.Stop must be an array'],
    ['cursor', '{"version": 2}', ':1:13: Only version 1'],
    ['gemini', '{"hooks":{"AfterAgent":["countersign verify --hook"]}}', ':1:25: This hook answers another host'],
    ['claude', Buffer.from('{"a": "é"}', 'latin1'), ' is not in UTF-8'],
  ])('%s: refuses %s', async (name, content, message) => {
    const { file } = HOSTS[name];
    const dir = repository({ [file]: content });
    expect(await cli(dir, ['hook', 'install', name])).toMatchObject({
      code: 64,
      stderr: expect.stringContaining(file + message),
    });
    expect(readFileSync(join(dir, file))).toEqual(Buffer.from(content));
  });

  test('it keeps a hook that was written by hand, and warns of what would surprise', async () => {
    const Stop = [{ hooks: [{ type: 'command', command: 'node_modules/.bin/countersign verify --hook' }] }];
    const dir = repository({ [HOSTS.claude.file]: { disableAllHooks: true, hooks: { Stop } } });
    expect((await cli(dir, ['hook', 'install', 'claude', '--json'])).json()).toMatchObject({
      added: ['SessionStart'],
      kept: ['Stop'],
      warnings: [expect.stringContaining('a path on this machine'), expect.stringContaining('disableAllHooks')],
    });
  });

  test('a project in a subfolder gets its own hooks, where its host would read them', async () => {
    const root = withPackage(
      repository(Object.fromEntries(Object.entries(PROJECT).map(([path, text]) => [`app/${path}`, text]))),
    );
    const dir = join(root, 'app');
    const { stop } = await install(dir, 'codex');
    await cli(dir, ['baseline', ...FAST]);
    expect(turn('codex', stop, join(dir, 'src'))).toEqual([]);
    expect(await cli(dir, ['hook', 'install', 'copilot'])).toMatchObject({ code: 64 });
    expect(existsSync(join(dir, '.github'))).toBe(false);
  });
});
