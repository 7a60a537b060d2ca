/** The files of the stores that this process has opened. No confined command may read them, wherever they are. */
export const privateFiles = new Set<string>();
