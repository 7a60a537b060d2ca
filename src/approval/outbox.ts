import pLimit from 'p-limit';
import { messageOf } from '../core/errors.js';
import { withTimeout } from '../core/step.js';
import { warn } from '../core/warn.js';
import { ascending, commit, keyOf, parseRecord, put, remove } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import type { Notification, Notifier } from './notification.js';
import { readRequest } from './request.js';

const SEND_MS = 10_000;
/** How long a sender's claim on a notification lasts. If that sender dies, another then takes over. */
const CLAIM_MS = SEND_MS + 2000;
const RETRY = { leastMs: 1000, mostMs: 3_600_000 };
const AT_ONCE = 8;

interface Letter {
  notification: Notification;
  failures: number;
  /** When it may next be sent, in milliseconds since 1970. */
  at: number;
}

const prefixOf = (source: string) => keyOf('outbox', source, '');
const keyFor = (source: string, { at, notification }: Letter) =>
  prefixOf(source) + keyOf(ascending(at), notification.id);

/** The write that queues a notification. Commit it with the change that it reports, so a crash cannot separate them. */
export function enqueue(notification: Notification, source = notification.workflow): StoreWrite {
  const letter = { notification, failures: 0, at: Date.now() };
  return put(keyFor(source, letter), letter);
}

/** Sends one workflow's notifications, at least once each. */
export class Outbox {
  readonly #inTurn = pLimit(1);
  #next: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly source: string,
    private readonly notify: Notifier,
  ) {}

  /** Sends what is due, until one fails. It never rejects: what is not sent stays in the store. */
  flush(): Promise<void> {
    this.#next ??= this.#inTurn(async () => {
      this.#next = undefined;
      try {
        for (let hasMore = true; hasMore; ) hasMore = await this.#sendSome();
      } catch (error) {
        warn('store-unreadable', `Notifications could not be read: ${messageOf(error)}`);
      }
    });
    return this.#next;
  }

  async #sendSome(): Promise<boolean> {
    const records = await this.store.list({ prefix: prefixOf(this.source), limit: AT_ONCE });
    const due = records.map((record) => parseRecord<Letter>(record)).filter(({ value }) => value.at <= Date.now());
    const sent = await Promise.all(due.map(({ key, value, version }) => this.#send(remove(key, version), value)));
    return due.length === AT_ONCE && sent.every(Boolean);
  }

  async #send(take: StoreWrite, letter: Letter): Promise<boolean> {
    const { store, source } = this;
    const claimed = { ...letter, at: Date.now() + CLAIM_MS };
    if (!(await commit(store, [take, put(keyFor(source, claimed), claimed)]))) return true;
    const release = remove(keyFor(source, claimed));
    try {
      const notification = await this.#withRequest(letter.notification);
      await withTimeout('The receiver', SEND_MS, new AbortController().signal, (signal) =>
        this.notify(notification, { signal }),
      );
    } catch (error) {
      const pauseMs = Math.min(RETRY.leastMs * 2 ** letter.failures, RETRY.mostMs);
      const later = { ...letter, failures: letter.failures + 1, at: Date.now() + pauseMs };
      if (later.at !== claimed.at) await commit(store, [release, put(keyFor(source, later), later)]);
      warn(
        'notification-failed',
        `A notification was not delivered, and is kept for another try: ${messageOf(error)}`,
        { runId: letter.notification.runId },
      );
      return false;
    }
    return commit(store, [release]);
  }

  /** Adds the request's current status and approvers to a notification, but not its subject. */
  async #withRequest(notification: Notification): Promise<Notification> {
    const request = notification.approvalId && (await readRequest(this.store, notification.approvalId))?.value.request;
    if (!request) return notification;
    const { status, approvers, roles, quorum, deadline } = request;
    return JSON.parse(JSON.stringify({ ...notification, request: { status, approvers, roles, quorum, deadline } }));
  }
}
