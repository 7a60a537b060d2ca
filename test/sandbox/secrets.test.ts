import { expect, test } from 'vitest';
import { readSecretFile } from '../../src/system/secret-files.js';
import { redactCommand, replyRedactor, secretsIn } from '../../src/system/secrets.js';
import { tempDir } from '../support/system.js';

const VALUE = 'h5Jk8Nw3Qz6Yc2Pd';

test.each([
  ['AWS_SECRET_ACCESS_KEY', VALUE, true],
  ['GH_TOKEN', VALUE, true],
  ['PGPASSWORD', 'hunter', true],
  ['npm_config__auth', VALUE, true],
  ['SENTRY_DSN', `https://${VALUE}@o1.invalid/1`, true],
  ['DATABASE_URL', `postgres://app:${VALUE}@db.invalid/prod`, true],
  ['DATABASE_URL', `postgres://app:${VALUE}@localhost/prod`, true],
  ['ANYTHING', `sk-${VALUE}${VALUE}`, true],
  ['DATABASE_URL', 'postgres://postgres:postgres@localhost:5432/test', false],
  ['TOKENIZERS_PARALLELISM', 'disabled', false],
  ['KEYBOARD_LAYOUT', 'colemak-dh', false],
  ['GIT_AUTHOR_NAME', 'Test', false],
  ['GIT_CONFIG_KEY_0', 'safe.directory', false],
  ['MAX_TOKENS', '4096', false],
  ['PWD', '/srv/app', false],
])('the variable %s=%s is a secret: %s', (name, value, isSecret) => {
  expect(secretsIn(name, value).length > 0).toBe(isSecret);
});

test.each([
  ['.env.production', `PAYMENT_SECRET=${VALUE}`, true],
  ['.env', `\uFEFFexport STRIPE_KEY="${VALUE}"\r\n`, true],
  ['.envrc', `export GH_TOKEN=${VALUE}`, true],
  ['config/local.json', `{ "apiKey": "${VALUE}" }`, true],
  ['app/local_settings.py', `SECRET_KEY = '${VALUE}'`, true],
  ['.npmrc', `//r.invalid/:_authToken=${VALUE}`, true],
  ['deploy.pem', 'anything', true],
  ['prod.tfvars', 'region = "x"', true],
  ['.env', 'PORT=3000\nDATABASE_URL=postgres://app:app@localhost/test', false],
  ['.env.example', 'API_KEY=', false],
  ['src/generated/lexer.ts', 'const token = nextToken(input);', false],
  ['docs/notes.md', 'The password: ask the owner.', false],
])('the file %s with %j holds a credential: %s', (path, text, isSecret) => {
  expect(readSecretFile(tempDir({ [path]: text }), path) !== undefined).toBe(isSecret);
});

test('a reply loses secrets, also inside JSON, and keeps plain words and examples', () => {
  const redact = replyRedactor([`a"${VALUE}`, 'postgres']);
  const kept = `Use postgres://user:password@host, with sk-${'example'.repeat(4)}.`;
  expect([JSON.stringify(`a"${VALUE}`), `redis://:${VALUE}@host`, kept].map(redact)).toEqual([
    '"[redacted]"',
    'redis://:[redacted]@host',
    kept,
  ]);
});

test('a command line loses its keys, and keeps the names of variables', () => {
  expect(redactCommand(`MY_TOKEN='${VALUE}' agent --api-key=${VALUE} --token "$MY_TOKEN" --max-tokens 100000000`)).toBe(
    `MY_TOKEN='[redacted]' agent --api-key=[redacted] --token "$MY_TOKEN" --max-tokens 100000000`,
  );
});
