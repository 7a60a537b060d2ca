/**
 * Makes `instanceof` accept this class's instances from another copy of the package, as when a plugin or a bundle
 * brings its own. A user's subclass is still checked by its prototype.
 */
export function recogniseAcrossCopies(type: { prototype: object }, name: string): void {
  const brand = Symbol.for(`countersign.${name}`);
  Object.defineProperty(type.prototype, brand, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    value(this: object, value: unknown) {
      return this === type ? brand in Object(value) : Function.prototype[Symbol.hasInstance].call(this, value);
    },
  });
}

/** One value for every copy of the package in this process. */
export function sharedByCopies<T>(name: string, create: () => T): T {
  const [holder, key] = [globalThis as Record<symbol, T | undefined>, Symbol.for(`countersign.${name}`)];
  holder[key] ??= create();
  return holder[key];
}
