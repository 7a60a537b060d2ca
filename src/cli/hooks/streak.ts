import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readJsonIfPresent, replaceText } from '../../core/files.js';
import { hash } from '../../core/hash.js';
import { findRepository } from '../../git/repository.js';
import { printable } from '../../report/report.js';
import type { HookEvent, Host, Reply } from './host.js';

interface State {
  blocks?: number;
  /** The last reply was a message that the agent had to pass on. */
  wasRelayed?: boolean;
  /** The last stop was a pause. The host reports the next stop as a first stop, though it continues the same work. */
  wasPaused?: boolean;
}

/** Counts the consecutive stops that the hook has blocked. Every reply goes through here, so every loop ends. */
export class Streak {
  private constructor(
    private readonly host: Host,
    private readonly event: HookEvent,
    private readonly file: string | undefined,
    private readonly state: State,
  ) {}

  /**
   * Reads and deletes the saved count, which persists only if a reply saves it again. Never throws, since it is also
   * used to report errors.
   */
  static async open(host: Host, event: HookEvent, dir = '.'): Promise<Streak> {
    try {
      const repository = await findRepository(dir);
      const file = repository && join(repository.stateDir, `blocks-${hash(`${host.name} ${event.session}`)}`);
      const state = file ? await readJsonIfPresent<State>(file).catch(() => {}) : undefined;
      if (file) await rm(file, { force: true });
      return new Streak(host, event, file, state && (state.wasPaused || !event.isFirstStop) ? state : {});
    } catch {
      return new Streak(host, event, undefined, {});
    }
  }

  get blocks(): number {
    return this.state.blocks ?? 0;
  }

  end(): Reply {
    return this.host.quiet;
  }

  async pause(): Promise<Reply> {
    if (this.blocks > 0) await this.#keep({ blocks: this.blocks, wasPaused: true });
    return this.host.quiet;
  }

  /** Undefined when the agent has used all its attempts, or when the count cannot be saved. */
  async block(feedback: string, limit: number): Promise<Reply | undefined> {
    if (this.blocks >= limit || !(await this.#keep({ blocks: this.blocks + 1 }))) return undefined;
    return this.host.block(printable(feedback), this.event);
  }

  async tell(message: string): Promise<Reply> {
    const { host, event, state, blocks } = this;
    const canTell =
      !host.relays ||
      (!state.wasRelayed &&
        !event.isCutShort &&
        ((await this.#keep({ blocks, wasRelayed: true })) || event.isFirstStop));
    return canTell ? host.tell(printable(message), event) : { ...host.quiet, stderr: message };
  }

  async #keep(state: State): Promise<boolean> {
    if (!this.file) return false;
    return replaceText(this.file, JSON.stringify(state)).then(
      () => true,
      () => false,
    );
  }
}
