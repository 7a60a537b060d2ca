/** What a hook's process gives back. */
export interface Reply {
  code: number;
  json?: Record<string, unknown>;
  stderr?: string;
}

/** A host's input, in our words. */
export interface HookEvent {
  session?: string | undefined;
  /** Where the agent works. */
  cwd?: string | undefined;
  /** The project's folder, from a host that names it. */
  project?: string | undefined;
  /** Set only when it is certain that no hook has kept this turn going. */
  isFirstStop?: boolean;
  /** The person ended the turn, or the host failed. */
  isCutShort?: boolean;
  /** The agent waits for others that are still at work on the files, and will be woken when they end. */
  isPaused?: boolean;
  /** At a session's start: it resumes no earlier one. */
  isNewSession?: boolean;
  /** It comes from an editor that shares the host's settings, and not its protocol. */
  isFromEditor?: boolean;
}

/** The command of ours that a hook runs: `baseline` when a session starts, and `verify` when the agent stops. */
export type HookCommand = 'baseline' | 'verify';

/** A coding agent's hook protocol and settings. */
export interface Host {
  name: string;
  title: string;
  read(input: Record<string, unknown>): HookEvent;
  /** Lets the agent stop, with nothing to say. */
  quiet: Reply;
  /** Sends the agent back to work. */
  block(feedback: string, event: HookEvent): Reply;
  /** Shows the person a message. */
  tell(message: string, event: HookEvent): Reply;
  /** For a host where `tell` does not suit a session's start. */
  tellAtStart?(message: string): Reply;
  /** `tell` starts another turn, in which the agent passes the message on. */
  relays?: boolean;
  /** Where `tell` could start a loop: a pattern for `grep` that finds the input for which it cannot. */
  safeToTell?: string;
  /** The agent may edit files while the hook of a session's start still runs. */
  startsAtOnce?: boolean;
  settings: {
    file: string;
    /** Only the repository's root is searched for the file. */
    isAtRoot?: boolean;
    allowsComments?: boolean;
    version?: number;
    events: Record<HookCommand, string>;
    entry(line: string, timeoutSeconds: number, command: HookCommand): object;
    /** The setting that turns every hook off. */
    offSwitch?: { path: string[]; value: boolean };
    /** What the person has to do before the host runs the hooks. */
    next: string;
  };
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}
