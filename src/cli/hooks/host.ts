/** The exit code and output of a hook's process. */
export interface Reply {
  code: number;
  json?: Record<string, unknown>;
  stderr?: string;
}

/** A host's hook input, normalised to the same fields for every host. */
export interface HookEvent {
  session?: string | undefined;
  /** Where the agent works. */
  cwd?: string | undefined;
  /** The project's folder, from a host that names it. */
  project?: string | undefined;
  /** Set only when it is certain that no hook has already blocked a stop in this turn. */
  isFirstStop?: boolean;
  /** The person ended the turn, or the host failed. */
  isCutShort?: boolean;
  /** The agent is waiting for background tasks that still edit files, and will resume when they end. */
  isPaused?: boolean;
  /** On a session-start event: the session is new, and not a resumed one. */
  isNewSession?: boolean;
  /** The event comes from an editor, such as VS Code, that shares the host's settings but has another protocol. */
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
  /** Replaces `tell` at a session's start, for a host where `tell` does not work then. */
  tellAtStart?(message: string): Reply;
  /** `tell` starts another turn, in which the agent passes the message on. */
  relays?: boolean;
  /** For a host where `tell` could start a loop: a `grep` pattern that matches hook input for which `tell` is safe. */
  safeToTell?: string;
  /** The agent may edit files while the session-start hook is still running. */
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
