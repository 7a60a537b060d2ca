import type { AsyncLocalStorage } from 'node:async_hooks';
import { currentRun, type Meter } from '../core/announce.js';

/** The part of a run that code is in: its function, a checkpoint or a step. */
export interface Frame {
  /** Tells this run's frames from those of a run that started it. */
  owner: object;
  parent: Frame | undefined;
  path: string;
  /** Keeps the run from suspending until `work` settles. Absent in a step, which already keeps the run busy. */
  waitFor?(work: Promise<unknown>): void;
  /** Counts the model calls that are made here without a scope. */
  meter: Meter;
  /** How many branches inside it are parked. */
  parked: number;
  hasReturned?: boolean;
  /** Releases the frame's concurrency slots. */
  yieldSlot?: () => void;
}

export const currentFrame = currentRun as AsyncLocalStorage<Frame | undefined>;

/** Whether an enclosing checkpoint has returned without waiting for this frame. */
export function isLeftBehind({ parent }: Frame): boolean {
  return parent !== undefined && (parent.hasReturned === true || isLeftBehind(parent));
}
