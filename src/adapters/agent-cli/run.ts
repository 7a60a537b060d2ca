import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { LlmRequest, LlmResponse } from '../../agent/llm.js';
import { bullets, delimit, paragraphs } from '../../agent/prompt.js';
import { CountersignError, LlmError } from '../../core/errors.js';
import { duration } from '../../core/text.js';
import { environmentIn, secretsAt } from '../../git/commands.js';
import { worktreeAt } from '../../git/open-worktrees.js';
import { withReadingCopy } from '../../git/worktree/lend.js';
import { refusalOf } from '../../sandbox/refusal.js';
import { findProgram, runCommand, shellQuote } from '../../system/process.js';
import { outputRedactor, replyRedactor } from '../../system/secrets.js';
import { withTempDir } from '../../system/temp-dir.js';
import { confined } from './confined.js';
import type { Call, Driver } from './driver.js';
import { errorFor } from './failure.js';
import { follow } from './follow.js';
import { CALL_MARKS } from './marks.js';
import type { AgentCliOptions } from './options.js';

const STDERR_BYTES = 64 * 1024;
/** Longer than the agents' own timeout for one command, since they print nothing while it runs. */
const IDLE_MS = 20 * 60_000;

/** Calls a coding agent. A read-only call runs in a disposable copy, in case the agent writes anyway. */
export async function callAgent(driver: Driver, request: LlmRequest, options: AgentCliOptions): Promise<LlmResponse> {
  const { workspace, signal } = request;
  signal?.throwIfAborted();
  if (workspace?.access !== 'read') return runAgent(driver, request, options);
  return withReadingCopy(workspace, (dir) =>
    runAgent(driver, { ...request, workspace: { ...workspace, dir } }, options),
  );
}

async function runAgent(driver: Driver, request: LlmRequest, options: AgentCliOptions): Promise<LlmResponse> {
  const { signal, schema, workspace, maxCost, onActivity } = request;
  const {
    model,
    pricing,
    args = [],
    timeoutMs = 3_600_000,
    idleTimeoutMs = driver.isQuiet ? undefined : IDLE_MS,
  } = options;
  const dir = resolve(workspace?.dir ?? '.');
  const write = workspace?.access === 'write';
  const env = environment(driver, dir, request, options);
  const program = driver.line ?? shellQuote(locate(options.executable ?? driver.name, env.PATH));
  const secrets = secretsAt(dir, options.env, options.sandbox);
  const redact = outputRedactor(secrets);
  const sandbox = options.sandbox === false ? undefined : worktreeAt(dir)?.sandbox;

  const outside = relative(dir, tmpdir()).startsWith('..') ? tmpdir() : '/tmp';
  return withTempDir(async (tempDir) => {
    const { allowCommands: commands = [], bypassPermissions: bypass = false, network = false } = write ? options : {};
    const report: Call['report'] = ({ kind, text }) => onActivity?.({ kind, text: redact(text) });
    const prompt = promptFor(request, commands);
    const rights = { write, bypass, network, commands, isConfined: sandbox !== undefined };
    const session = await driver.open({
      dir,
      prompt,
      ...rights,
      model,
      schema,
      pricing,
      maxCost,
      env,
      tempDir,
      report,
    });
    // stderr is kept apart, so that nothing the model said or read is taken for the reason of a failure.
    const log = join(tempDir, 'stderr');
    const command = `exec 2>${shellQuote(log)}\n${[program, ...[...session.args, ...args].map(shellQuote)].join(' ')}`;
    const started = { command, cwd: dir, env: { ...env, ...session.env, ...options.env }, timeoutMs, signal };
    const run = sandbox ? confined(sandbox, { driver, options, program, tempDir, write }) : runCommand;
    const {
      exitCode,
      stdout = '',
      timedOut,
      isSilent,
      hasResult,
      refusedIn,
    } = await follow(session, started, idleTimeoutMs, run);
    if (timedOut && !hasResult)
      throw new CountersignError('timeout', `${driver.name} did not finish in ${timeoutMs} ms. Raise \`timeoutMs\`.`);
    if (isSilent && !hasResult) {
      const message = `${driver.name} printed nothing for ${duration(idleTimeoutMs ?? 0)}, and was ended. If it was at work, raise \`idleTimeoutMs\`.`;
      throw new LlmError(message, { kind: 'unavailable', isCrash: true });
    }
    const outcome = await session.outcome({ exitCode, stdout, stderr: await endOf(log) });
    if (!('failure' in outcome)) return { ...outcome, text: replyRedactor(secrets)(outcome.text) };
    const refused = refusedIn?.(outcome.failure) ?? [];
    if (refused.length > 0) {
      const { message, fix } = refusalOf('the agent', refused);
      throw new LlmError(`${message} ${fix}`, { kind: 'request', usage: outcome.usage });
    }
    throw errorFor(driver, { ...outcome, failure: redact(outcome.failure) }, exitCode);
  }, outside);
}

function environment(driver: Driver, dir: string, request: LlmRequest, { model, env, sandbox }: AgentCliOptions) {
  const own = driver.account?.keys(model);
  const keys = Object.entries(process.env).filter((entry): entry is [string, string] => own?.test(entry[0]) === true);
  // Claude refuses to start if it seems to be inside another Claude, as we may be.
  const { CLAUDECODE: _, ...variables } = environmentIn(
    dir,
    {
      NO_COLOR: '1',
      ...Object.fromEntries(keys),
      ...env,
      ...(model && { COUNTERSIGN_MODEL: model }),
      COUNTERSIGN_AGENT: request.agent,
      ...Object.fromEntries(CALL_MARKS.map((name) => [name, request.purpose])),
      COUNTERSIGN_ACCESS: request.workspace?.access === 'write' ? 'write' : 'read',
      ...(request.runId && { COUNTERSIGN_RUN_ID: request.runId, COUNTERSIGN_STEP: request.path }),
    },
    sandbox,
  );
  return variables;
}

/** A relative path starts from our own directory, not from the workspace that an agent edits. */
function locate(name: string, path: string | undefined): string {
  const found = findProgram(name, process.cwd(), path);
  if (found) return found;
  throw new LlmError(`Cannot find the program ${name}. Install it, or set \`executable\` to its path.`, {
    kind: 'request',
  });
}

function promptFor({ system, messages }: LlmRequest, commands: readonly string[]): string {
  return paragraphs(
    system,
    commands.length > 0 && `You may run these commands:\n${bullets(commands)}`,
    ...messages.map(({ role, content }) => (role === 'user' ? content : delimit({ name: 'your last reply', content }))),
  );
}

async function endOf(file: string): Promise<string> {
  const size = (await stat(file).catch(() => undefined))?.size;
  if (!size) return '';
  const start = Math.max(size - STDERR_BYTES, 0);
  const end = await text(createReadStream(file, { start }));
  // The broken first line may hold half of a secret.
  return start > 0 ? end.replace(/^.*/, '') : end;
}
