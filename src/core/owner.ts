import { hostname } from 'node:os';
import { hasCode } from './errors.js';

/** The process that holds something. */
export interface Owner {
  host: string;
  pid: number;
}

export function thisProcess(): Owner {
  return { host: hostname(), pid: process.pid };
}

/** A process on another host cannot be asked, and counts as running. */
export function isRunning({ host, pid }: Owner): boolean {
  if (host !== hostname()) return true;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}
