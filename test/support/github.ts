import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { runCommand } from '../../src/system/process.js';
import { git } from './git.js';
import { fixture, ROOT, read, tempDir, write } from './system.js';

export const TOKEN = 'ghs_7Yq2Lm9Xw4Rt8Vb1';
const action = parse(read(ROOT, 'action.yml'));

/** Stands in for GitHub's API. */
async function github(reviews) {
  const permissions = { owner: 'admin', author: 'write', visitor: 'read' };
  const server = createServer(({ url, headers }, response) => {
    const permission = permissions[/^\/repos\/o\/r\/collaborators\/(\w+)\/permission$/.exec(url)?.[1]];
    const body = url.startsWith('/repos/o/r/pulls/7/reviews?') ? reviews : permission && { permission };
    response
      .writeHead(headers.authorization !== `Bearer ${TOKEN}` ? 401 : body ? 200 : 404)
      .end(JSON.stringify(body ?? {}));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** The pull request of a repository's branch `work`, checked out one commit deep as a job does, and a way to run the action's step on it. */
export async function jobFor(origin) {
  const [dir, job, reviews] = [
    tempDir(),
    tempDir({ 'event.json': { pull_request: { number: 7, user: { login: 'author' } } } }),
    [],
  ];
  git(dir, 'clone', '-q', '--depth', '1', '--branch', 'work', `file://${origin}`, '.');
  const GITHUB_API_URL = await github(reviews);
  async function run(more = {}) {
    write(job, { 'summary.md': '' });
    const env = {
      ...process.env,
      GITHUB_API_URL,
      GITHUB_ACTION_PATH: ROOT,
      GITHUB_REPOSITORY: 'o/r',
      GITHUB_EVENT_NAME: 'pull_request',
      GITHUB_EVENT_PATH: join(job, 'event.json'),
      GITHUB_STEP_SUMMARY: join(job, 'summary.md'),
      ...Object.fromEntries(Object.keys(action.runs.steps[0].env).map((name) => [name, ''])),
      GITHUB_TOKEN: TOKEN,
      BASE: 'main',
      ...more,
    };
    const { exitCode, output } = await runCommand({ command: action.runs.steps[0].run, cwd: dir, env });
    return { exitCode, output, summary: read(job, 'summary.md') };
  }
  const review = (login, body, state = 'APPROVED') => reviews.push({ user: { login, type: 'User' }, state, body });
  return { run, review };
}

/** Gives a project a remote, and a stand-in for `gh` that is on the PATH of `env`. `change` edits what that knows. */
export function onGitHub(dir, state = {}) {
  const remote = tempDir();
  git(remote, 'init', '-q', '--bare', '--initial-branch=main');
  git(dir, 'remote', 'add', 'origin', remote);
  git(dir, 'push', '-q', 'origin', 'main');
  const home = tempDir({ 'state.json': { pulls: [], api: {}, threads: [], ...state } });
  write(home, { gh: `#!/bin/sh\nexec '${process.execPath}' '${fixture('gh.js')}' '${home}/state.json' "$@"\n` });
  chmodSync(join(home, 'gh'), 0o755);
  const now = () => JSON.parse(read(home, 'state.json'));
  const change = (more) => write(home, { 'state.json': { ...now(), ...more } });
  return { remote, now, change, env: { PATH: [home, process.env.PATH].join(delimiter) } };
}
