import { join } from 'node:path';
import { test } from 'vitest';
import { KILLS, killAtRandom } from '../support/faults.js';
import { tempDir } from '../support/system.js';

test(
  'on SQLite, kill -9 at random moments repeats no finished step and loses no decision',
  () => killAtRandom(join(tempDir(), 'state.db')),
  120_000 + KILLS * 3000,
);
