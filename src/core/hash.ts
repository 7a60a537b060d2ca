import { hash as digest } from 'node:crypto';

/** 128 bits of SHA-256, in hex. */
export function hash(text: string): string {
  return digest('sha256', text).slice(0, 32);
}

/** Equal for values that are equal as JSON, whatever the order of their keys. */
export function fingerprint(value: unknown): string {
  return hash(JSON.stringify(value, sortKeys) ?? 'undefined');
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
