import { existsSync, readdirSync } from 'node:fs';
import { Agent, Approvals, HiddenTestGate, InMemoryStore, takeSnapshot } from 'countersign';
import { verifyPlan } from 'countersign/delivery';
import { describe, expect, test } from 'vitest';
import { runCommand } from '../../src/system/process.js';
import { filesFor, planAgent } from '../fixtures/plan-agent.js';
import { commitAll, git, repository } from '../support/git.js';
import { agentFlags, deliveryOf, PROJECT, projectWith, QUICK, subjectsOn, testEachCommit } from '../support/plans.js';
import { cli, read, write } from '../support/system.js';

const HEAD = "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n";
/** A file of tests of `name()`, each a title and the value that it expects. */
const hidden = (name, cases, path = `test/${name}.spec.js`) => ({
  [path]: `${HEAD}import { ${name} } from '../src/${name}.js';\n\n${Object.entries(cases)
    .map(([title, value]) => `test('${title}', () => assert.equal(${name}(), '${value}'));\n`)
    .join('')}`,
});
const ruling = (kind, text) => ({ rulings: [{ failure: 1, ruling: kind, text }] });
const wrong = (name) => filesFor(name, { body: "'misread'", expected: "'misread'" });
const purposes = (calls) => calls.map(({ purpose }) => purpose);
const filesOn = (dir) => git(dir, 'ls-tree', '-r', '--name-only', 'work', 'test').split('\n');

describe('in a delivery', () => {
  test('they are written blind, land as the proof, and a clean item costs three calls', async () => {
    const dir = projectWith(['alpha']);
    let seen = [];
    const { start, calls } = deliveryOf(dir, ({ purpose, write, dir: own }) => {
      if (purpose === 'implement') write(filesFor('alpha', { body: "'al' + 'pha'" }));
      if (purpose !== 'hidden-tests') return purpose === 'implement' ? {} : undefined;
      seen = [readdirSync(`${own}/src`), readdirSync(`${own}/test`), git(own, 'log', '--all', '--format=%s')];
      // The author's test has this name too, and the stub is no test.
      write({ ...hidden('alpha', { 'gives its name': 'alpha' }, 'test/alpha.test.js'), 'src/stub.js': '' });
    });
    const { output } = await start();
    expect(purposes(calls)).toEqual(['implement', 'hidden-tests', 'review']);
    expect(seen).toEqual([['old.js'], ['old.test.js'], 'The project before the change']);
    expect(calls[1].prompt).toContain('src/alpha.js (new)\n  export function alpha()');
    expect(calls[1].prompt).not.toMatch(/'al' \+|alpha works/);
    expect(output.items[0]).toMatchObject({
      testsAdded: 2,
      proofs: [{ hidden: true, tests: ['test/alpha.hidden.test.js › gives its name'] }],
    });
    expect(git(dir, 'diff', '--name-only', 'work~', 'work').split('\n')).toEqual([
      'PLAN.md',
      'src/alpha.js',
      'test/alpha.hidden.test.js',
      'test/alpha.test.js',
    ]);
    testEachCommit(dir);
  });

  test.each([
    ['a ruling', ruling('code-is-wrong', 'It must give its own name.'), 'It must give its own name.'],
    ['no usable ruling', { rulings: 'none' }, 'does not do all that this asks'],
  ])('a misreading whose test agrees is stopped, and with %s the author hears of no test', async (_, reply, told) => {
    const dir = projectWith(['alpha']);
    const file = hidden('alpha', { 'secret title': 'alpha' }, 'test/secret.test.js');
    let stored = true;
    const { start, calls } = deliveryOf(dir, ({ purpose, write, dir: own }) => {
      if (purpose === 'implement') return write(wrong('alpha')) ?? {};
      if (purpose === 'hidden-tests') write(file);
      if (purpose === 'fix')
        stored =
          git(own, 'cat-file', '--batch-all-objects', '--batch').includes('secret title') ||
          existsSync(`${own}/test/secret.test.js`);
      return purpose === 'ruling' ? reply : undefined;
    });
    const { output } = await start();
    const fix = calls.find(({ purpose }) => purpose === 'fix').prompt;
    expect([output.status, stored, fix.includes(told), /secret/.test(fix)]).toEqual(['passed', false, true, false]);
    expect(purposes(calls).filter((each) => each === 'hidden-tests')).toHaveLength(1);
    expect(output.items[0].caught).toMatchObject([{ gate: 'hidden-tests' }]);
  });

  test('a test that asks too much is dropped on the record, and the rest of its file lands', async () => {
    const dir = projectWith(['alpha']);
    const { start } = deliveryOf(dir, ({ purpose, write }) => {
      if (purpose === 'hidden-tests') write(hidden('alpha', { shouts: 'ALPHA', named: 'alpha' }, 'test/a.test.js'));
      return purpose === 'ruling' ? ruling('asks-too-much', 'The plan names no case.') : undefined;
    });
    const { output } = await start();
    expect(output.pullRequest.body).toContain(
      'The hidden test "shouts" failed, and was dropped: The plan names no case.',
    );
    expect(git(dir, 'show', 'work:test/a.test.js')).toMatch(/js';\ntest\('named'.*;$/);
    testEachCommit(dir);
  });

  test('what the plan leaves open goes to a person, whose answer reaches the next tests', async () => {
    const store = new InMemoryStore();
    const dir = projectWith(['alpha']);
    const { delivery, start, calls } = deliveryOf(
      dir,
      ({ purpose, write, prompt }) => {
        if (purpose === 'hidden-tests')
          write(hidden('alpha', { named: prompt.includes('Lower case.') ? 'alpha' : 'ALPHA' }, 'test/a.test.js'));
        return purpose === 'ruling' ? ruling('left-open', 'Should alpha() give "alpha" or "ALPHA"?') : undefined;
      },
      { store },
    );
    const run = await start();
    const request = await new Approvals(store).get(run.waiting[0].approvalId);
    expect(run.output.items).toMatchObject([{ status: 'blocked' }]);
    expect(request.summary).toContain('Should alpha() give "alpha" or "ALPHA"?');
    await new Approvals(store).decide(request.id, { reviewer: 'owner', decision: 'revise', notes: 'Lower case.' });
    expect((await delivery.resume(run.id)).output.status).toBe('passed');
    expect(purposes(calls)).toEqual(['implement', 'hidden-tests', 'ruling', 'implement', 'hidden-tests', 'review']);
  });

  test('where none is written the report says so, and only their own flag skips them', async () => {
    const none = deliveryOf(projectWith(['alpha']));
    const { output } = await none.start({ skip: ['review', 'traceability'] });
    expect(purposes(none.calls)).toEqual(['implement', 'hidden-tests']);
    expect(output.pullRequest.body).toMatch(/hidden-tests proved nothing.*No hidden test was written/s);
    const skipped = deliveryOf(projectWith(['alpha']));
    await skipped.start({ skip: ['hidden-tests'] });
    expect(purposes(skipped.calls)).toEqual(['implement', 'review', 'traceability']);
  });

  test("with a runner of the user's own they are left out, which the report says", async () => {
    const { start } = deliveryOf(projectWith(['alpha']), undefined, { tooling: { runner: runCommand } });
    const { output } = await start({ prove: undefined });
    expect(output.items).toMatchObject([{ status: 'landed', skippedPhases: ['hidden-tests'] }]);
    expect(output.pullRequest.body).toContain('No mutant of the code was tried');
  });

  test('tests that the linter refuses are left out of the commit, which says so', async () => {
    const dir = projectWith(['alpha'], {
      'package.json': { type: 'module', scripts: { test: 'node --test', lint: '! grep -r sloppy test' } },
    });
    const { start } = deliveryOf(dir, ({ purpose, write }) => {
      if (purpose === 'hidden-tests') write(hidden('alpha', { sloppy: 'alpha' }, 'test/a.test.js'));
    });
    const { output } = await start();
    expect([output.status, filesOn(dir)]).toEqual(['passed', ['test/alpha.test.js', 'test/old.test.js']]);
    expect(output.pullRequest.body).toContain('Its hidden tests passed, and are not in the commit.');
  });

  test('a last round tests the items together, has what it finds fixed, and is not repeated', async () => {
    const dir = projectWith(['alpha', 'beta'], { 'src/index.js': "export * from './old.js';\n" });
    const whole = `${HEAD}test('both are exported', async () => assert.deepEqual(Object.keys(await import('../src/index.js')), ['alpha', 'beta', 'old']));\n`;
    const { start, calls } = deliveryOf(dir, ({ purpose, write, name, prompt }) => {
      const isLast = prompt.includes('# The whole plan');
      if (purpose === 'hidden-tests')
        write(isLast ? { 'test/whole.test.js': whole } : hidden(name, { named: name }, `test/${name}-asked.test.js`));
      if (purpose === 'fix')
        return (
          write({
            'src/index.js': ['old', 'alpha', 'beta'].map((each) => `export * from './${each}.js';\n`).join(''),
          }) ?? {}
        );
      return purpose === 'ruling' ? ruling('code-is-wrong', 'The package exports neither.') : undefined;
    });
    const { output } = await start();
    expect(purposes(calls).slice(7)).toEqual(['hidden-tests', 'ruling', 'fix', 'review', 'summary']);
    expect([output.status, output.items.length, output.together.status]).toEqual(['passed', 2, 'landed']);
    expect(subjectsOn(dir).at(-1)).toBe("fix: make the plan's items work together");
    testEachCommit(dir);
    const again = (await start()).output;
    expect([again.status, calls.length, again.pullRequest.body.includes('both are exported')]).toEqual([
      'nothing-to-do',
      12,
      true,
    ]);
  });

  test("a plan's own criteria are shown to everyone, and listed if nothing proves them", async () => {
    const items = [{ id: '1', title: 'Add `alpha()`', criteria: ['`alpha()` works'] }];
    const source = {
      load: () => ({ name: 'Words', items, criteria: ['Every word is lower case.', 'It is pleasant.'] }),
      tick() {},
    };
    const { start, calls } = deliveryOf(
      repository(PROJECT),
      ({ purpose, write, prompt }) => {
        if (purpose !== 'hidden-tests') return undefined;
        const title = prompt.includes('# The whole plan') ? 'lower' : 'named';
        write(hidden('alpha', { [title]: 'alpha' }, `test/${title}.test.js`));
        return { tests: [{ title, criterion: 1, kind: 'example' }] };
      },
      { source },
    );
    const { output } = await start();
    expect(calls.map(({ prompt }) => prompt.includes('Every word is lower case.'))).toEqual([true, true, true, true]);
    expect(output.unproved).toEqual(['It is pleasant.']);
    expect(output.pullRequest.body).toContain('## Not proved\n\n- It is pleasant.');
  });

  test("the reviewer gets the author's concerns and its questions, and a real concern gets one fix", async () => {
    const concern = (problem, priority) => ({ problem, priority, quote: 'alpha', file: 'src/alpha.js' });
    const { start, calls } = deliveryOf(projectWith(['alpha', 'beta']), ({ purpose, write, name }) => {
      if (name !== 'alpha') return undefined;
      if (purpose === 'implement') return write(filesFor('alpha')) ?? { concerns: ['Old callers break.'] };
      if (purpose === 'review')
        return {
          vote: 'approve_with_concerns',
          concerns: [concern('It is slow.', 'medium'), concern('A poor name.', 'low')],
        };
    });
    const { output } = await start(QUICK);
    expect(purposes(calls)).toEqual(['implement', 'review', 'fix', 'review', 'implement', 'review']);
    expect(calls[1].prompt).toMatch(/may read any file.*reachable.*nobody ask.*Old callers break/s);
    expect(calls[4].prompt).toContain('Old callers break.');
    expect(output.pullRequest.body).toMatch(/The reviewer's concerns.*It is slow.*A poor name/s);
  });
});

test('a dependency that nobody asked for is named to the reviewer and in the pull request', async () => {
  const installed = {
    'node_modules/pad/package.json': { name: 'pad', version: '1.0.0' },
    '.gitignore': 'node_modules\n',
  };
  const manifest = { 'package.json': JSON.stringify({ ...PROJECT['package.json'], dependencies: { pad: '^1.0.0' } }) };
  const { start, calls } = deliveryOf(projectWith(['alpha'], installed), ({ purpose, write }) =>
    purpose === 'implement' ? write(manifest) : undefined,
  );
  const { output } = await start({ skip: ['hidden-tests', 'traceability'] });
  expect(output.items.map(({ status, reason }) => reason ?? status)).toEqual(['landed']);
  for (const text of [calls[1].prompt, output.pullRequest.body]) expect(text).toContain('has a new dependency: pad.');
});

describe('alone', () => {
  async function check(script, change = filesFor('alpha')) {
    const dir = repository(PROJECT);
    write(dir, change);
    const writer = new Agent({ name: 'tester', llm: planAgent(script) });
    return new HiddenTestGate({ criteria: ['`alpha()` gives "alpha"'], writer }).check(await takeSnapshot(dir));
  }
  const writing =
    (files, tests = undefined) =>
    ({ purpose, write }) =>
      purpose === 'hidden-tests' ? (write(files) ?? { tests }) : undefined;

  test('nothing passes without a test that fails on the base', async () => {
    expect(await check(() => undefined)).toMatchObject({
      status: 'inconclusive',
      summary: 'No hidden test was written',
    });
    const said = [{ title: 'old', criterion: 1, kind: 'example' }];
    expect(await check(writing(hidden('old', { old: 'old' }, 'test/a.test.js'), said))).toMatchObject({
      status: 'inconclusive',
      tests: [{ kind: 'guard' }],
      files: [],
    });
    expect((await check(writing(hidden('alpha', { named: 'alpha' }, 'spec/a.js')))).findings[0].message).toContain(
      'does not find spec/a.js',
    );
  });

  test('a guard catches a change of nearby behaviour, and one that fails on the base is dropped', async () => {
    const files = {
      ...hidden('alpha', { named: 'alpha' }, 'test/a.test.js'),
      ...hidden('old', { stays: 'old', mistaken: 'x' }, 'test/b.test.js'),
    };
    const said = ['stays', 'mistaken'].map((title) => ({ title, criterion: 1, kind: 'guard' }));
    const { status, tests } = await check(writing(files, said), { ...filesFor('alpha'), ...wrong('old') });
    expect([status, ...tests.map((each) => `${each.title} ${each.status}`)]).toEqual([
      'failed',
      'named passed',
      'stays failed',
      'mistaken dropped',
    ]);
  });

  test('a file that a slip of its own keeps from loading is written again', async () => {
    const { status, tests } = await check(({ purpose, write, prompt }) => {
      const files = hidden('alpha', { named: 'alpha' }, 'test/a.test.js');
      if (purpose === 'hidden-tests') write(prompt.includes('A stray bracket.') ? files : { 'test/a.test.js': '(' });
      return purpose === 'ruling' ? ruling('asks-too-much', 'A stray bracket.') : undefined;
    });
    expect([status, tests.map(({ title }) => title)]).toEqual(['passed', ['named']]);
  });

  test('a test that is added to an old file gets a file of its own', async () => {
    const added = `${PROJECT['test/old.test.js']}test('new', async () => assert.equal((await import('../src/alpha.js')).alpha(), 'alpha'));\n`;
    const { status, files } = await check(writing({ 'test/old.test.js': added }));
    expect([status, files.map(({ name, content }) => [name, content.includes('old works')])]).toEqual([
      'passed',
      [['test/old.hidden.test.js', false]],
    ]);
  });
});

describe('verify', () => {
  const flags = agentFlags.bind(
    undefined,
    `({ purpose, write }) => {
    if (purpose === 'hidden-tests') write(${JSON.stringify(hidden('alpha', { named: 'alpha' }, 'test/a.test.js'))});
    if (purpose === 'ruling') return ${JSON.stringify(ruling('code-is-wrong', 'It gives another word.'))};
    if (purpose === 'ticks') return { tasks: [{ task: 1, isBorneOut: true, reason: '' }, { task: 2, isBorneOut: false, reason: 'There is no such file.' }] };
  }`,
  );
  function branchWith(files, base = {}) {
    const dir = repository({ ...PROJECT, ...base });
    git(dir, 'switch', '-qc', 'work');
    write(dir, files);
    commitAll(dir);
    return dir;
  }

  test('--task fails a green branch that does something else, and passes the right one', async () => {
    const verify = (files) => cli(branchWith(files), ['verify', '--base', 'main', '--task', 'Add alpha()', ...flags()]);
    expect(await verify(wrong('alpha'))).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/It gives another word.*a.test.js › named/s),
    });
    expect(await verify(filesFor('alpha'))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1 of 1 hidden test passed'),
    });
  });

  test("a test whose name the branch's own has too is taken once, and no tag shows the writer the change", async () => {
    const dir = branchWith({ ...filesFor('alpha'), 'test/a.test.js': `${HEAD}test('theirs', () => {});\n` });
    git(dir, 'tag', 'v2');
    const writer = new Agent({
      name: 'tester',
      llm: planAgent(({ write, dir: own }) => {
        write(hidden('alpha', { [`tags: ${git(own, 'tag')}.`]: 'alpha' }, 'test/a.test.js'));
      }),
    });
    const { tests } = await new HiddenTestGate({ criteria: ['Add it'], writer }).check(
      await takeSnapshot(dir, { base: 'main' }),
    );
    expect(tests.map(({ id }) => id)).toEqual(['test/a.hidden.test.js › tags: .']);
  });

  test('--plan is inconclusive where nothing has checked a tick', async () => {
    const plan = '# Words\n\n- [ ] Add `alpha()`\n- [ ] Add `beta()`\n';
    const dir = branchWith({ ...filesFor('alpha'), 'PLAN.md': plan.replaceAll('[ ]', '[x]') }, { 'PLAN.md': plan });
    const llm = planAgent(({ purpose, write }) => {
      if (purpose === 'hidden-tests') write(hidden('alpha', { named: 'alpha' }, 'test/a.test.js'));
      return { tests: [{ title: 'named', criterion: 1, kind: 'example' }] };
    });
    const verdict = await verifyPlan(await takeSnapshot(dir, { base: 'main' }), {
      path: 'PLAN.md',
      writer: new Agent({ name: 'tester', llm }),
    });
    expect([verdict.status, verdict.findings.map(({ rule }) => rule)]).toEqual([
      'inconclusive',
      ['criterion-unproved', 'tick-unchecked'],
    ]);
  });

  test('--plan names a tick that the branch does not bear out', async () => {
    const plan = '# Words\n\n- [ ] Add `alpha()`\n- [ ] Write GUIDE.md\n- [ ] Add `gamma()`\n';
    const dir = branchWith(
      { ...filesFor('alpha'), 'PLAN.md': plan.replace('[ ]', '[x]').replace('[ ]', '[x]') },
      { 'PLAN.md': plan },
    );
    const { code, stdout } = await cli(dir, ['verify', '--base', 'main', '--plan', 'PLAN.md', ...flags()]);
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/PLAN.md:4.*"Write GUIDE.md" is ticked, and not done: There is no such file/),
    ]);
    expect(read(dir, 'PLAN.md')).toContain('[ ] Add `gamma()`');
  });
});
