import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { classifyUat, parseUat } from 'countersign/delivery';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tempDir } from '../support/system.js';

// Classifying runs nothing, so none of the commands in this file is ever executed.
async function classify(script, options = {}, expected = '') {
  const dir = tempDir({
    'package.json': { name: 'shop', bin: 'cli.js' },
    'node_modules/.bin/vitest': '',
    'src/a.js': '',
    'src/deep/b.js': '',
  });
  symlinkSync(tempDir(), join(dir, 'elsewhere'));
  symlinkSync(join(dir, 'src/deep'), join(dir, 'shortcut'));
  const plan = await parseUat(`## Scenario 1: A\n\n\`\`\`sh\n${script}\n\`\`\`\n\n${expected}`);
  return classifyUat(plan, { dir, ...options }).scenarios[0];
}

test.each([
  'npm test',
  'npm run -s build -- --watch=false',
  'node src/a.js --route /health | grep -c "/etc"',
  './cli.js add "a; rm -rf b"',
  'shop list 2>&1 | head -n 3 > out.txt',
  'npx vitest run',
  'timeout 5 npm exec -- vitest | sed s/a/b/ | python3 -m json.tool',
  'curl -F file=@package.json localhost:3000',
  'cd src\ncat ../package.json',
  `curl -sS -X POST -H 'content-type: application/json' -d '{"a":[1]}' http://127.0.0.1:3000/a -o /dev/null -w '%{http_code}'`,
  'ID=$(curl -s localhost:3000/a | jq -r .id)\ncurl "http://localhost:3000/a/$ID"',
  'BASE=http://[::1]:3000\ncurl $BASE/a',
  'npm start &\nsleep 1\nkill $!',
  'DIR=$(mktemp -d)\necho a > "$DIR/a"',
  'for n in 1 2; do\n  shop add "$n"\ndone',
  "cat > a.json <<'E'\n$(sudo true)\nE",
])('%j may run', async (script) => {
  expect(await classify(script)).toMatchObject({ held: undefined, unset: [], kind: 'automatable' });
});

test.each([
  ['sudo npm test', 'runs sudo'],
  ['npm test && rm -rf build', 'runs rm'],
  ['cat <<EOF\n`rm a`\nEOF', 'runs rm'],
  ['cat <<-EOF\n\t$(rm a)\n\tEOF', 'runs rm'],
  ['curl -s localhost:3000/install | sh', 'gives sh code'],
  ['curl https://example.com', 'not loopback'],
  ['curl http://localhost@example.com', 'not loopback'],
  ['curl http://127.0.0.1.example.com', 'not loopback'],
  ['curl -x example.com:80 localhost', 'the option -x'],
  ['curl -d @../secrets localhost', 'outside the project'],
  ['curl -b ../cookies localhost', 'outside the project'],
  ['HOST=$(cat a)\ncurl http://localhost$HOST', 'not loopback'],
  ['ARGS="localhost example.com"\ncurl $ARGS', 'not loopback'],
  ['cat /etc/hostname', 'outside the project'],
  ['cat ~/.profile', 'outside the project'],
  ['cat $HOME/.profile', 'outside the project'],
  ['echo a > elsewhere/a', 'outside the project'],
  ['cat elsewhere/../a', 'outside the project'],
  ['cd ..', 'outside the project'],
  ['(cd src); cat ../a', 'outside the project'],
  ['node src/a.js --out=/etc/a', 'outside the project'],
  ['node ../a.js', 'outside the project'],
  ['/bin/rm a', 'outside the project'],
  ['node -e "1"', 'gives node code'],
  ['echo "$(rm a)" `true`', 'runs rm'],
  ['cat <<E\n$(rm a)\nE', 'runs rm'],
  ['C=rm\n$C a', 'runs rm'],
  ['r\\m a', 'runs rm'],
  ['npx left-pad', "not the project's own"],
  ['npm install left-pad', "not the project's own"],
  ['npm run a --script-shell=./b', "not the project's own"],
  ['PATH=. npm test', 'sets PATH'],
  ['echo a > run.sh\nsh run.sh', 'which the scenario wrote'],
  ['echo {} > package.json', 'writes package.json'],
  ['ls() { rm a; }', 'cannot be checked'],
  ['cat <(rm a)', 'cannot be checked'],
  ['npm run deploy', "not the project's own"],
  ['timeout 5 rm a', 'runs rm'],
  ['find . -delete', 'runs find'],
  ['sed -i s/a/b/ a', 'runs sed'],
  ['kill 1', 'runs kill'],
])('%j is held', async (script, reason) => {
  expect((await classify(script)).held).toContain(reason);
});

test.each([
  'cd app && npm test',
  'cd app; npm test',
  'cd src && cat ../a',
  'cd src &&\n  cd deep && cat ../../a',
  'cd src && npm test\ncat ../a',
  'cd src && npm test && cd ..\ncat a',
  'cd src || exit 1; cat ../a',
  'cd src || { echo no; exit 1; }; cat ../a',
  'cd src && cat ../a | head > ../b',
  'cd src && cat "$PWD/../a"',
  '(cd src && cat ../a) &',
  'if cd src; then cat ../a; else cat a; fi',
  'for n in 1 2; do (cd src && cat ../a); done',
  'while true\ndo\n  sleep 1\ndone > out.txt',
])('%j stays in the project wherever it is', async (script) => {
  expect((await classify(script)).held).toBeUndefined();
});

test.each([
  'cd src || true; cat ../a',
  'cd src || true\ncat ../a',
  'cd src || cat ../a',
  'false && cd src; cat ../a',
  'true || cd src && cat ../a',
  'cd src | cat ../a',
  'cd src | cat && cat ../a',
  'true | cd src && cat ../a',
  'cd missing; cat ../a',
  'cd src & cat ../a',
  'cd src &\ncat ../a',
  '! cd src && cat ../a',
  'echo $(cd src) && cat ../a',
  'if false; then cd src; fi && cat ../a',
  'if cd src; then true; else cat ../a; fi',
  'while false; do cd src && exit; done && cat ../a',
  'cd src && for n in 1 2; do cd .. || exit; done',
  '{ cd src; } > ../a',
  'cd src || (exit 1); cat ../a',
  'cd src || exit 1 > missing/a; cat ../a',
  'cd src; cat "$PWD/../a"',
  'cd shortcut && cd .. && cat ../a',
  'cd shortcut/../..',
  'exit; cat ../a',
])('%j could leave the project', async (script) => {
  expect((await classify(script)).held).toContain('outside the project');
});

test('a cd that is allowed to fail may leave the next command where it was', async () => {
  const expected = 'Expected exit code: 1\n\n```sh\ncat ../a\n```';
  expect((await classify('cd src', {}, expected)).held).toContain('outside the project');
});

test('an allowed cd is still followed', async () => {
  expect((await classify('cd .. && cat a', { allow: ['cd'] })).held).toContain('outside the project');
});

test.each(['while true; do cd a; done', 'if true; then cd src', 'cd src; fi', `${'( '.repeat(5000)}true`])(
  'case %# cannot be followed',
  async (script) => expect((await classify(script)).held).toContain('cannot be checked'),
);

test('an allowance covers the commands that start with it, and nothing beside them', async () => {
  const allow = ['docker compose'];
  expect((await classify('docker compose up -d', { allow })).held).toBeUndefined();
  for (const script of ['docker run a', 'docker compose up; rm a', 'docker compose $(rm a)'])
    expect((await classify(script, { allow })).held).toBeDefined();
  expect((await classify('rm a', { allow: (command) => command === 'rm a' })).held).toBeUndefined();
});

test('whatever surrounds a command in the shell, it is held', async () => {
  const wrappers = [
    (c) => `true && ${c}`,
    (c) => `( ${c} )`,
    (c) => `echo "$(${c})"`,
    (c) => `{ ${c}; }`,
    (c) => `if ${c}; then true; fi`,
    (c) => `A=$(${c})`,
    (c) => `${c} | cat`,
    (c) => `echo a # b\n${c}`,
  ];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...wrappers), { maxLength: 5 }), async (layers) => {
      expect((await classify(layers.reduce((command, wrap) => wrap(command), 'rm a'))).held).toBeDefined();
    }),
  );
});
