import { announced } from './announce.js';

/** Parses a TOML file. One that is not valid reads as empty, since the tool that it belongs to will say what is wrong. */
export async function readToml(text: string): Promise<Record<string, unknown>> {
  const { parse } = await announced(import('smol-toml'));
  try {
    return parse(text, { integersAsBigInt: false });
  } catch {
    return {};
  }
}
