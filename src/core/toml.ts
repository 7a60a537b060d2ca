import { announced } from './announce.js';

/** Parses TOML. Invalid text gives an empty object, since the tool that owns the file will report the error. */
export async function readToml(text: string): Promise<Record<string, unknown>> {
  const { parse } = await announced(import('smol-toml'));
  try {
    return parse(text, { integersAsBigInt: false });
  } catch {
    return {};
  }
}
