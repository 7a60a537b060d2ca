// An agent that replays a model's replies: node recorded-agent.js FOLDER PATCH
// Where there is no reply yet, it saves the prompt and its directory, and waits for someone to write NAME.reply.

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

const [folder, patch] = process.argv.slice(2);
const purpose = process.env.COUNTERSIGN_PURPOSE;
const writesTests = purpose === 'hidden-tests';
const recorded = (extension) => join(folder, `${writesTests ? purpose : `${purpose}-${patch}`}.${extension}`);
const prompt = await text(process.stdin);

if (!existsSync(recorded('reply'))) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(recorded('dir'), process.cwd());
  writeFileSync(recorded('prompt'), prompt);
  while (!existsSync(recorded('reply'))) await setTimeout(1000);
  const paths = execFileSync('git', ['ls-files', '-zmo', '--exclude-standard'], { encoding: 'utf8' }).split('\0');
  const files = paths.filter((path) => path && existsSync(path)).map((path) => [path, readFileSync(path, 'utf8')]);
  if (writesTests) writeFileSync(recorded('files'), JSON.stringify(files));
} else if (writesTests) {
  for (const [path, content] of JSON.parse(readFileSync(recorded('files'), 'utf8'))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
process.stdout.write(readFileSync(recorded('reply')));
