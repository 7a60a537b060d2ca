import { join } from 'node:path';
import { parseEnv, stripVTControlCharacters } from 'node:util';
import { readTextIfPresent } from '../core/files.js';

/** A git hook sets these for its own repository and index, and they would redirect every command of ours. */
export const GIT_REDIRECTS = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_PREFIX', 'GIT_COMMON_DIR'];

const PROVIDER_KEY =
  /^(?:(?:OPENAI|AZURE_OPENAI|ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|MISTRAL|GROQ|COHERE|CO|DEEPSEEK|XAI|OPENROUTER|TOGETHER|FIREWORKS|PERPLEXITY|CEREBRAS|AI_GATEWAY|OLLAMA|HF|HUGGINGFACE)_\w*(?:KEY|TOKEN)|AWS_BEARER_TOKEN_BEDROCK)$/;
/** When we ourselves run under a test runner, these would make the child's runner think that it is a worker. */
const RUNNER_STATE =
  /^(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST(?:_\w+)?|FORCE_COLOR|COUNTERSIGN_REPORTS|npm_(?:lifecycle|package)_\w+)$/;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW(?:OR)?D|CREDENTIAL|_PASS$|_PAT$/i;
const SECRET_SHAPE =
  /\b(?:sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[A-Z\d]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{20,})|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]{0,8000}?-----END [A-Z ]*-----/g;
const URL_PASSWORD = /(?<=:\/\/[^\s/:@"]{0,64}:)[^\s/@"]{1,200}(?=@)/g;

/** Our environment, for a project's own commands: without model providers' keys, unless `extra` passes one on. */
export function childEnvironment(extra: Readonly<Record<string, string>> = {}): Record<string, string> {
  const inherited = Object.entries(process.env).filter(
    (entry): entry is [string, string] =>
      !PROVIDER_KEY.test(entry[0]) && !RUNNER_STATE.test(entry[0]) && !GIT_REDIRECTS.includes(entry[0]),
  );
  return { ...Object.fromEntries(inherited), CI: 'true', ...extra };
}

export type Redact = (text: string) => string;

/** The values of the secrets that the environment or `.env` holds, longest first. */
export async function knownSecrets(dir: string, extra: Readonly<Record<string, string>> = {}): Promise<string[]> {
  const files = await Promise.all(
    ['.env', '.env.local', '.env.test'].map((name) => readTextIfPresent(join(dir, name)).catch(() => '')),
  );
  return (
    [process.env, extra, ...files.map((text) => parseEnv(text ?? '') as Record<string, string>)]
      .flatMap((variables) => Object.entries(variables))
      // A short value, such as "true", would blank out innocent text.
      .flatMap(([name, value = '']) => (SECRET_NAME.test(name) && value.length >= 8 ? value : []))
      .sort((a, b) => b.length - a.length)
  );
}

/** Cleans output for use as evidence: no colour codes, and no secrets. */
export async function createRedactor(dir: string, extra: Readonly<Record<string, string>> = {}): Promise<Redact> {
  const values = await knownSecrets(dir, extra);
  return (text) =>
    values
      .reduce((clean, value) => clean.replaceAll(value, '[redacted]'), stripVTControlCharacters(text))
      .replace(SECRET_SHAPE, '[redacted]')
      .replace(URL_PASSWORD, '[redacted]');
}

/** Whatever in a text has the shape of a key. */
export function findSecrets(text: string): string[] {
  return text.match(SECRET_SHAPE) ?? [];
}
