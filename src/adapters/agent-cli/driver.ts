import type { Readable, Writable } from 'node:stream';
import type { LlmResponse } from '../../agent/llm.js';
import type { LlmErrorKind } from '../../core/errors.js';
import type { Activity } from '../../core/step.js';
import type { Usage } from '../../core/usage.js';
import type { Pricing } from '../provider-options.js';
import type { Account } from './accounts.js';

/** One call. A read-only one has no commands and no bypass, so that no driver can forget to leave them out. */
export interface Call {
  dir: string;
  prompt: string;
  write: boolean;
  bypass: boolean;
  network: boolean;
  /** Whether it runs in our sandbox, inside which an agent's own cannot be made. */
  isConfined: boolean;
  commands: readonly string[];
  model?: string;
  schema?: Record<string, unknown>;
  pricing?: Pricing;
  maxCost?: number;
  /** The environment that it will have, before the driver's own. */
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

/** What the agent said about a failure. It never holds the model's own words, which may mention anything. */
export interface Failure {
  failure: string;
  status?: unknown;
  /** Where the agent has said so itself. Otherwise it is read from the words. */
  kind?: LlmErrorKind;
  retryAfterMs?: number;
  usage?: Usage;
  /** A request to its provider came to nothing. Unless the status or the words say why, that is an outage. */
  isDropped?: boolean;
  /** It ended with no report of its own, so `failure` is only what it printed last. */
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

/** Agents take a prompt that begins with one of these signs for a command of their own. */
export function asText(prompt: string): string {
  return /^\s*[/!$]/.test(prompt) ? `The request:\n\n${prompt}` : prompt;
}

/** For output that stops short of a result. */
export function unfinished({ exitCode, stderr }: Ending, usage?: Usage): Outcome {
  return exitCode === 0 ? { text: '', finishReason: 'other', usage } : { failure: stderr, usage, isUnreported: true };
}
