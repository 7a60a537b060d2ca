import { paragraphs } from '../agent/prompt.js';
import { CountersignError } from '../core/errors.js';
import { excerpt, plural } from '../core/text.js';
import type { PlanItem, PlanSource } from '../plan/plan.js';
import { getAll, writersOf } from './api.js';
import { findPullRequest, gh, restIn } from './gh.js';
import { type Remark, sortRemarks } from './remarks.js';

interface Thread {
  isResolved: boolean;
  path: string;
  comments: {
    nodes: { fullDatabaseId: string; body: string; diffHunk: string; author: { login: string; type: string } | null }[];
  };
}

interface Threads {
  nodes: Thread[];
  pageInfo: { hasNextPage: boolean; endCursor: string };
}

/** Only GraphQL says whether a thread is resolved. */
const THREADS = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 20, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved path comments(first: 100) { nodes { fullDatabaseId body diffHunk author { login type: __typename } } } }
  } } }
}`;
const HUNK_LINES = 12;

/**
 * Reads the review of a branch's pull request as a plan: an item for each unresolved thread in which someone with write
 * access has commented, and for each of their reviews that still requests changes.
 */
export const reviewComments: PlanSource = {
  async load(dir, branch) {
    const { number } = (await findPullRequest(dir, branch)) ?? {};
    if (!number) throw new CountersignError('not-found', `The branch ${branch} has no open pull request.`);
    const get = restIn(dir);
    const mayPush = writersOf(get);
    const items: PlanItem[] = [];
    let unheard = 0;
    async function add(id: string, lead: string, remarks: Remark[], code?: string): Promise<void> {
      const { instructions, context } = await sortRemarks(remarks, mayPush, 'the conversation');
      const words = paragraphs(...instructions.map((each) => each.replace(/^\/waive .*/gm, '').trim()));
      if (instructions.length === 0 && context.length > 0) unheard++;
      if (!words) return;
      const about = code ? [{ name: 'the lines that it is about', content: code }] : [];
      items.push({
        id,
        title: excerpt(words, 72),
        text: `${lead}\n\n${words}`,
        criteria: [`${lead} ${words}`],
        context: [...about, ...context],
      });
    }

    for (const { isResolved, path, comments } of await threadsOf(dir, number)) {
      const [first] = comments.nodes;
      const remarks = comments.nodes.map(({ author, body }) => ({ user: author, body }));
      const code = first?.diffHunk.split('\n').slice(-HUNK_LINES).join('\n');
      if (!isResolved)
        await add(`comment-${first?.fullDatabaseId}`, `Do what a review asks of ${path}:`, remarks, code);
    }
    const reviews = await getAll<Remark & { id: number; state: string }>(get, `pulls/${number}/reviews`);
    for (const [index, review] of reviews.entries()) {
      const isLifted = reviews
        .slice(index)
        .some(({ user, state }) => state === 'APPROVED' && user?.login === review.user?.login);
      if (review.state === 'CHANGES_REQUESTED' && !isLifted)
        await add(`review-${review.id}`, 'Do what a review asks:', [review]);
    }
    const warning = `${plural(unheard, 'comment is', 'comments are')} left out, since nobody with write access has replied.`;
    return { name: `review of pull request ${number}`, items, warnings: unheard > 0 ? [warning] : [] };
  },
  tick() {},
};

async function threadsOf(dir: string, number: number): Promise<Thread[]> {
  const threads: Thread[] = [];
  const variables = ['owner={owner}', 'name={repo}', `number=${number}`].flatMap((each) => ['-F', each]);
  for (let after: string[] = []; ; ) {
    const { data } = JSON.parse(await gh(dir, ['api', 'graphql', '-f', `query=${THREADS}`, ...variables, ...after]));
    const { nodes, pageInfo }: Threads = data.repository.pullRequest.reviewThreads;
    threads.push(...nodes);
    if (!pageInfo.hasNextPage) return threads;
    after = ['-f', `after=${pageInfo.endCursor}`];
  }
}
