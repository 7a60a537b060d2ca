import { appendFile } from 'node:fs/promises';
import { CountersignError, invalid } from '../core/errors.js';
import { readJson } from '../core/files.js';
import { oneLine } from '../core/text.js';
import { commitsOn } from '../git/branch.js';
import { headOf } from '../git/repository.js';
import { getAll, writersOf } from '../github/api.js';
import { formatReport } from '../report/format.js';
import type { Report } from '../report/report.js';
import type { ToolingFinding } from '../tooling/findings.js';
import type { Waiver } from '../tooling/waivers.js';
import { note } from './output.js';

interface Review {
  user?: { login: string; type: string } | null;
  state: string;
  body?: string | null;
}

const WAIVE = /^\/waive +([\da-f]{10})\b *(.*)$/gm;
/** GitHub drops a summary of more than a megabyte. */
const MAX_SUMMARY = 300_000;

async function get<T>(path: string): Promise<T> {
  const {
    GITHUB_API_URL: api = 'https://api.github.com',
    GITHUB_REPOSITORY: repository,
    GITHUB_TOKEN: token,
  } = process.env;
  const headers = { accept: 'application/vnd.github+json', ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`${api}/repos/${repository}/${path}`, { headers, signal: AbortSignal.timeout(30_000) });
  if (response.ok) return response.json() as Promise<T>;
  const message = `GitHub answered ${response.status} for ${path}. The job needs the permission \`pull-requests: read\`.`;
  throw new CountersignError(response.status === 404 ? 'not-found' : 'inconclusive', message);
}

/**
 * The waivers in the reviews of this GitHub Actions job's pull request. Only users with push access can give one. It
 * must start a line of a review that approves or comments, and the pull request's author can give none.
 */
export async function reviewersWaivers(): Promise<Waiver[]> {
  const { GITHUB_EVENT_PATH: file, GITHUB_EVENT_NAME: name } = process.env;
  if (name === 'pull_request_target')
    throw invalid("`pull_request_target` would run a fork's code with the repository's secrets. Use `pull_request`.");
  const event = (file ? await readJson(file) : {}) as { pull_request?: { number: number; user: { login: string } } };
  if (!event.pull_request)
    throw invalid('--pull-request needs a job that `pull_request` or `pull_request_review` started.');
  const { number, user: author } = event.pull_request;

  const [reviews, mayPush] = [await getAll<Review>(get, `pulls/${number}/reviews`), writersOf(get)];
  const waivers: Waiver[] = [];
  for (const { user, state, body } of reviews) {
    const asked = [
      ...(body ?? '')
        .replaceAll('\r', '')
        .replace(/^```.*?^```|<!--.*?-->/gms, '')
        .matchAll(WAIVE),
    ];
    if (asked.length === 0 || user?.type !== 'User' || !['APPROVED', 'COMMENTED'].includes(state)) continue;
    const refusal =
      user.login === author.login
        ? "they are the pull request's author"
        : !(await mayPush(user)) && 'they may not push';
    for (const [, id = '', reason = ''] of asked) {
      const why = refusal || (!reason.trim() && 'it gives no reason');
      if (why) note(`The waiver ${id} of ${oneLine(user.login)} is not taken, since ${why}.`);
      else waivers.push({ id, by: user.login, reason });
    }
  }
  return waivers;
}

/** Notes on a finding that a commit claims a waiver for it. The claim is never applied: a person must confirm it. */
export async function withClaimedWaivers(
  dir: string,
  base: string,
  findings: readonly ToolingFinding[],
): Promise<ToolingFinding[]> {
  if (!findings.some(({ severity, waiverId }) => severity === 'error' && waiverId)) return [...findings];
  const commits = await commitsOn(dir, [await headOf(dir)], [base]);
  const claims = commits.flatMap(
    ({ commit, trailers }) => trailers.Waivers?.split('; ').map((text) => ({ commit, text })) ?? [],
  );
  return findings.map((finding) => {
    const claim = finding.severity === 'error' && claims.find(({ text }) => text.endsWith(`(${finding.waiverId})`));
    const said =
      claim &&
      `Commit ${claim.commit.slice(0, 10)} says that its delivery waived this: ${oneLine(claim.text)}. A person must confirm that.`;
    return said ? { ...finding, fix: said } : finding;
  });
}

export async function writeJobSummary(report: Report): Promise<void> {
  const { GITHUB_STEP_SUMMARY: file } = process.env;
  const needsWaiver = report.verdict.findings.some(
    (each) => each.severity === 'error' && 'waiverId' in each && each.waiverId,
  );
  const groups = (report.verdict as { waiverGroups?: { id: string; covers: string }[] }).waiverGroups ?? [];
  const all = groups.find(({ covers }) => covers === 'everything');
  const how = `\nTo allow a change, someone who may push, other than its author, writes \`/waive ID REASON\` on a line of a review.${all ? ` \`${all.id}\` stands for all of them.` : ''}\n`;
  if (file) await appendFile(file, formatReport(report, 'markdown').slice(0, MAX_SUMMARY) + (needsWaiver ? how : ''));
}
