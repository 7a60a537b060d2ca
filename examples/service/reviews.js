// The workflow, in the two versions that the service has had. A function stands in for the model that would write the notes.
import { Workflow, webhook } from 'countersign';
import { z } from 'zod';

const WEEK_MS = 7 * 86_400_000;
const { NOTIFY_URL, NOTIFY_SECRET } = process.env;

const common = {
  name: 'release-notes',
  input: z.object({ title: z.string().trim().min(1).max(200) }),
  notify: NOTIFY_URL ? webhook({ url: NOTIFY_URL, secret: NOTIFY_SECRET }) : undefined,
  logger: console,
};

async function writeAndScan(ctx, title) {
  ctx.emit({ type: 'progress', message: `Writing for ${ctx.metadata.tenant}` });
  const notes = await ctx.produce('notes.md', { author: () => `# ${title}\n\nWhat is new in this release.\n` });
  // The scanner calls our webhook when it is done, which may be before the run comes here, and may be twice.
  const { isClean } = await ctx.waitFor('scan', { schema: z.object({ isClean: z.boolean() }), timeoutMs: WEEK_MS });
  if (!isClean) throw new Error('The scan found a fault.');
  return notes;
}

const first = (store) =>
  new Workflow({
    ...common,
    store,
    version: 1,
    async run(ctx, { title }) {
      const notes = await writeAndScan(ctx, title);
      await ctx.approval('publish', { summary: `Publish "${title}"?`, subject: notes, roles: ['editor'] });
      return notes.content;
    },
  });

const second = (store) =>
  new Workflow({
    ...common,
    store,
    version: 2,
    async run(ctx, { title }) {
      const notes = await writeAndScan(ctx, title);
      await ctx.approval('legal', { summary: `Is "${title}" safe to say?`, subject: notes, roles: ['legal'] });
      await ctx.approval('publish', { summary: `Publish "${title}"?`, subject: notes, roles: ['editor'] });
      return notes.content;
    },
  });

/** The versions that a release of the service has, the newest last. An old one stays until its runs have ended. */
export const versionsOn = (store, release) => [first, second].slice(0, release).map((version) => version(store));
