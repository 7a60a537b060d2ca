import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';

/** Records the state of a report file or a folder of them. Resolves to a function that lists those written since. */
export async function watchReports(path: string): Promise<() => Promise<string[]>> {
  const before = await stamps(path);
  return async () => [...(await stamps(path))].flatMap(([file, stamp]) => (before.get(file) === stamp ? [] : file));
}

async function stamps(path: string): Promise<Map<string, string>> {
  const [top = path, below = ''] = path.split('/**/');
  const inside = await readdir(top, { recursive: true }).catch(() => undefined);
  const isReport = (name: string) => name.endsWith('.xml') && (!below || `/${name}`.includes(`/${below}/`));
  const files = inside ? inside.filter(isReport).map((name) => join(top, name)) : [path];
  const found = new Map<string, string>();
  for (const file of files.sort()) {
    const stats = await stat(file, { bigint: true }).catch(() => undefined);
    if (stats) found.set(file, `${stats.ino} ${stats.mtimeNs} ${stats.size}`);
  }
  return found;
}
