import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import { readText } from '../../core/files.js';
import { insideProject, isMainBoard, type Layout } from './layout.js';
import { readSprintStatus, type SprintStatus } from './sprint-status.js';

/** A sprint status file. */
export interface Board extends SprintStatus {
  file: string;
}

/** Reads the sprint status files. Throws if the main one is unreadable, and only warns about any other. */
export async function readBoards({ dir, boards: files }: Layout): Promise<{ boards: Board[]; warnings: string[] }> {
  const boards: Board[] = [];
  const warnings: string[] = [];
  for (const file of files) {
    try {
      const { location, ...listed } = readSprintStatus(await readText(join(dir, file)), file);
      boards.push({ file, ...listed, location: location && insideProject(dir, location) });
    } catch (error) {
      if (file === files[0] && isMainBoard(file)) throw error;
      warnings.push(messageOf(error));
    }
  }
  return { boards, warnings };
}
