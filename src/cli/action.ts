import type { Command } from 'commander';
import { type GlobalOptions, Project } from './project.js';

/** Wraps `work` as a commander action. `work` receives the opened project and returns the exit code. */
export function action<Options, Arguments extends unknown[] = []>(
  work: (project: Project, options: Options & GlobalOptions, ...args: Arguments) => Promise<number>,
  open: (options: Options & GlobalOptions) => Promise<Project> = Project.open,
) {
  return async function (this: Command) {
    const options = this.optsWithGlobals<Options & GlobalOptions & Record<string, unknown>>();
    const project = await open(options);
    try {
      process.exitCode = await work(project, options, ...(this.processedArgs as Arguments));
    } finally {
      await project.close();
    }
  };
}

/** Runs `work` with a signal that aborts on Ctrl-C or SIGTERM. A second signal ends the process at once. */
export async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = () => controller.abort();
  process.once('SIGINT', abort).once('SIGTERM', abort);
  try {
    return await work(controller.signal);
  } finally {
    process.off('SIGINT', abort).off('SIGTERM', abort);
  }
}
