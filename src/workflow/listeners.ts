import { observe } from '../core/observe.js';

type Listener = (...args: unknown[]) => unknown;
type Subscribe = (name: string, listener?: Listener, ...rest: unknown[]) => unknown;

const guards = new WeakMap<Listener, Listener>();

/** Gives each listener a copy of the event, and keeps its errors from affecting the run or the next listener. */
export function guardListeners(emitter: object): void {
  const methods = emitter as Record<string, Subscribe>;
  for (const name of ['on', 'once', 'addListener', 'off', 'removeListener']) {
    const original = methods[name] as Subscribe;
    const value: Subscribe = (event, listener, ...rest) =>
      original.call(emitter, event, typeof listener === 'function' ? guardOf(listener) : listener, ...rest);
    Object.defineProperty(emitter, name, { value, configurable: true, writable: true });
  }
}

function guardOf(listener: Listener): Listener {
  const known = guards.get(listener);
  if (known) return known;
  function guard(this: unknown, ...args: unknown[]): void {
    const [event] = args as [{ type?: string }?];
    observe(`A listener for "${event?.type}"`, () => listener.apply(this, structuredClone(args)));
  }
  guards.set(listener, guard).set(guard, guard);
  return guard;
}
