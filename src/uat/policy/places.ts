import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';

/** Stands for a value that is known only once the command runs. */
export const UNKNOWN = '\0';

const DEVICES = /^\/dev\/(?:null|stdin|stdout|stderr)$/;

/** Follows symbolic links as far as the path exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

/** Where a path leads, following each symbolic link before the `..` that comes after it. */
export function walk(cwd: string, path: string): string {
  return path.split('/').reduce((at, part) => realPath(resolve(at, part)), path.startsWith('/') ? '/' : cwd);
}

export function isInside(root: string, cwd: string, path: string): boolean {
  if (DEVICES.test(path)) return true;
  // Braces and `.*` could expand to a parent.
  if (path.includes(UNKNOWN) || path.length > 4096 || /^~|\{[^{}]*,[^{}]*\}|(?:^|\/)\.[*?[][^/]*\//.test(path))
    return false;
  return !/^\.\.(?:\/|$)/.test(relative(root, walk(cwd, path)));
}

/** Whether an argument, which need not be a path, points outside the project: `/etc/passwd` does, `/health` not. */
export function pointsOutside(root: string, cwd: string, argument: string): boolean {
  const path = argument.replace(/^-[\w-]*=|^-\w(?=[/~.])/, '').replaceAll(UNKNOWN, 'x');
  if (path.startsWith('/') && !existsSync(`/${path.split('/')[1]?.slice(0, 255)}`)) return false;
  return !/[{\n]/.test(path) && path.length < 255 && !isInside(root, cwd, path);
}

export function isLoopback(address: string): boolean {
  return /^(?:https?:\/\/)?(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?(?:[/?#]|$)/i.test(address);
}
