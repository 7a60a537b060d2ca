import files from 'embedded:assets';
import { unpack } from '../core/embedded.js';

const TYPES = new Map([
  ['style.css', 'text/css'],
  ['draft.js', 'text/javascript'],
  ['live.js', 'text/javascript'],
  ['icon.svg', 'image/svg+xml'],
]);

export async function readAsset(name: string): Promise<{ type: string; text: string } | undefined> {
  const type = TYPES.get(name);
  return type ? { type, text: unpack(files, name).toString() } : undefined;
}
