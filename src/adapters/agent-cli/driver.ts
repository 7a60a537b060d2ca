import type { Readable, Writable } from 'node:stream';
import type { LlmResponse } from '../../agent/llm.js';
import type { LlmErrorKind } from '../../core/errors.js';
import type { Activity } from '../../core/step.js';
import type { Usage } from '../../core/usage.js';
import type { Pricing } from '../provider-options.js';
import type { Account } from './accounts.js';

/** One call to an agent. A read-only call has `commands` and `bypass` already cleared, so no driver can forget to. */
export interface Call {
  dir: string;
  prompt: string;
  write: boolean;
  bypass: boolean;
  network: boolean;
  /** Whether the agent runs in our sandbox, inside which it cannot start its own. */
  isConfined: boolean;
  commands: readonly string[];
  model?: string;
  schema?: Record<string, unknown>;
  pricing?: Pricing;
  maxCost?: number;
  /** The agent's environment, before the driver adds its own variables. */
  env: Readonly<Record<string, string>>;
  /** A directory outside the workspace, which is removed after the call. */
  tempDir: string;
  report(activity: Activity): void;
}

export interface Ending {
  exitCode: number;
  stdout: string;
  /** The end of stderr. */
  stderr: string;
}

/** The agent's report of a failure. It never includes model output, which could mention any error. */
export interface Failure {
  failure: string;
  status?: unknown;
  /** Set when the agent states the kind of failure. Otherwise the kind is inferred from the message. */
  kind?: LlmErrorKind;
  retryAfterMs?: number;
  usage?: Usage;
  /** A request to the provider got no response. This counts as an outage unless the status or message gives a cause. */
  isDropped?: boolean;
  /** The agent exited without reporting an error, so `failure` is only its last output. */
  isUnreported?: boolean;
}

export type Outcome = LlmResponse | Failure;

/** How one call is made and read. */
export interface Session {
  args: string[];
  env?: Record<string, string>;
  /** Sends the prompt and follows the output. It resolves once the final result is in, which may be never. */
  talk(stdout: Readable, stdin: Writable): Promise<void>;
  outcome(ending: Ending): Outcome | Promise<Outcome>;
}

/** What differs from one agent to the next. */
export interface Driver {
  name: string;
  /** A line for `sh`, to run in place of the program called `name`. */
  line?: string;
  account?: Account;
  /** How to log in. */
  login: string;
  /** Whether it may print nothing until it has finished. */
  isQuiet?: boolean;
  open(call: Call): Session | Promise<Session>;
}

/** Prefixes a prompt that begins with `/`, `!` or `$`, which agents would take for one of their own commands. */
export function asText(prompt: string): string {
  return /^\s*[/!$]/.test(prompt) ? `The request:\n\n${prompt}` : prompt;
}

/** The outcome for an agent that exited without printing a result. */
export function unfinished({ exitCode, stderr }: Ending, usage?: Usage): Outcome {
  return exitCode === 0 ? { text: '', finishReason: 'other', usage } : { failure: stderr, usage, isUnreported: true };
}
