import { HumanGate } from 'countersign';
import { serveDashboard } from 'countersign/dashboard';
import { expect, onTestFinished, test } from 'vitest';
import { button, expectToFit, startHost, tabTo, useBrowser } from '../support/dashboard.js';
import { until } from '../support/system.js';
import { failed, gate, passed, setUp } from '../support/workflows.js';

const open = useBrowser();
const person = (policy = {}) => new HumanGate({ summary: 'Good?', ...policy });
const refusing = (word) => gate('picky', ({ content }) => (content.includes(word) ? failed() : passed));
const titles = (page) => page.locator('a.title').allInnerTexts();
const changesIn = (page, title) => page.locator('section', { hasText: title }).locator('del, ins').allInnerTexts();

async function waiting(run, options = {}) {
  const parts = setUp(run);
  const { id: runId } = await parts.workflow.start();
  const host = await startHost({ store: parts.store, resume: (id) => parts.workflow.resume(id), ...options });
  const path = async () => `/approvals/${(await until(async () => (await parts.pending())[0])).id}`;
  const visit = async (user = 'owner') => open(host.login(user, await path()));
  const ended = () => until(async () => (await parts.workflow.get(runId)).output);
  return { ...parts, runId, host, path, visit, ended };
}

async function edit(page, text) {
  await page.getByRole('link', { name: 'Edit it before you approve' }).click();
  const saved = page.waitForResponse(/draft$/);
  await page.getByLabel('The text').fill(text);
  await saved;
}

test("standalone, one browser's unsent edit reaches no other, and an edit is seen as a diff before it is sent", async () => {
  const { store, workflow, path, ended } = await waiting(async (ctx) => {
    const made = [];
    for (const name of ['a.md', 'b.md']) made.push(await ctx.produce(name, { author: () => 'Old', gates: [person()] }));
    return made.map(({ content, editedBy }) => ({ content, editedBy }));
  });
  const { url, close } = await serveDashboard({ store, resume: (id) => workflow.resume(id) });
  onTestFinished(close);
  const address = async () => url + (await path()).slice(1);
  const [ada, bob] = [await open(await address()), await open(await address())];
  await edit(ada, 'Unsent');
  await bob.reload();
  await bob.getByLabel('Your name').fill('bob');
  await button(bob, 'Approve').click();
  await bob.waitForURL(/runs/);

  await ada.goto(await address());
  await ada.getByLabel('Your name').fill('ada');
  await edit(ada, 'First');
  await button(ada, 'Approve').click();
  await ada.getByText('Nothing has been sent yet').waitFor();
  await expectToFit(ada, 'preview');
  await edit(ada, 'Second');
  await button(ada, 'Approve with this edit').click();
  await expect.poll(() => changesIn(ada, 'Your edit'), { timeout: 20_000 }).toEqual(['-Old\n', '+Second\n']);
  await tabTo(ada, button(ada, 'Approve with this edit'));
  await ada.keyboard.press('Enter');
  expect(await ended()).toEqual([{ content: 'Old' }, { content: 'Second', editedBy: 'ada' }]);
});

test('when another tab decides, this one says why beside its buttons, and keeps its notes and edit', async () => {
  const { visit } = await waiting((ctx) =>
    ctx.produce('a.md', { author: () => 'Line\n\n'.repeat(99), gates: [person()] }),
  );
  const first = await visit();
  const second = await first.context().newPage();
  await second.goto(first.url());
  await first.getByLabel('Notes').fill('My long note');
  await edit(first, 'My edit');
  await second.getByLabel('Notes').fill('Fine');
  await button(second, 'Reject').click();
  await second.waitForURL(/runs/);

  const reason = first.locator('#answer').getByText(/no longer be decided\.\s+Rejected by owner: Fine/);
  await reason.waitFor();
  const { y, height } = await reason.boundingBox();
  expect([await first.evaluate(() => scrollY > 1000), y >= 0, y + height <= 650]).toEqual([true, true, true]);
  await first.reload();
  expect(await first.text()).toMatch(/What you had typed[\s\S]*My long note\s+My edit/);
  await second.goto(first.url());
  // The first tab's draft may have been saved after the decision, and is then rightly shown. What was sent never is.
  expect(await second.locator('[data-left-over]').textContent()).not.toContain('Fine');
});

test.each([
  [
    'a gate that is a person',
    (ctx, options) => ctx.produce('a.md', { ...options, gates: [refusing('Bad'), person()] }),
  ],
  [
    'a later approval',
    async (ctx, options) => {
      const subject = await ctx.produce('a.md', { ...options, gates: [refusing('Bad')] });
      return ctx.approval('go', { summary: 'Go?', subject });
    },
  ],
])('after an escalation is sent back, %s shows the notes and what changed', async (_, run) => {
  const drafts = ['Keep\nBad', 'Keep\nGood'];
  const { visit, answer } = await waiting((ctx) => run(ctx, { author: () => drafts.shift(), maxAttempts: 1 }));
  await answer('revise', { notes: 'Be good' });
  const page = await visit();
  expect(await page.text()).toContain('Sent back by owner: Be good');
  expect(await changesIn(page, 'since you last saw it')).toEqual(['-Bad\n', '+Good\n']);
});

test('a finding leads to its own file, and to no other whose path ends the same', async () => {
  const change = (path) =>
    `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1,2 @@\n one\n+${path}\n`;
  const findings = ['src/index.js', 'index.js'].map((file) => ({
    rule: 'r',
    severity: 'warning',
    message: 'Odd.',
    location: { file, line: 2 },
  }));
  const author = () => change('packages/ui/src/index.js') + change('src/index.js');
  const gates = [gate('lint', () => ({ ...passed, findings })), person()];
  const page = await (await waiting((ctx) => ctx.produce('a.diff', { author, gates }))).visit();
  expect(await page.locator('.findings a').allInnerTexts()).toEqual(['src/index.js:2']);
  await page.locator('.findings a').click();
  expect(await page.locator(':target').innerText()).toBe('+src/index.js\n');
});

test("under a quorum, the page names who is awaited, and a condition stays its author's after another's edit", async () => {
  const policy = { approvers: ['ada', 'bob', 'cy'], quorum: 2 };
  const { visit, answer, ended } = await waiting((ctx) =>
    ctx.produce('a.md', { author: () => 'Old', gates: [person(policy)] }),
  );
  await answer('approved_with_conditions', { reviewer: 'ada', conditions: ['Not on Friday'] });
  expect(await (await visit('bob')).text()).toContain('It waits for bob, or cy.');
  await answer('approved', { reviewer: 'bob', content: 'New' });
  const page = await visit('cy');
  expect(await page.locator('.history li').allInnerTexts()).toEqual([
    'Approved with conditions (Not on Friday) by ada',
    "Approved by bob, with an edit (ada's conditions stand: Not on Friday)",
  ]);
  expect(await page.text()).not.toMatch(/with conditions \(Not on Friday\) by bob/);
  expect(await page.text()).toContain('No gate has checked this.');
  await expectToFit(page, 'history');
  await button(page, 'Approve').click();
  expect((await ended()).conditions).toEqual(['Not on Friday']);
});

test.each([
  ['a gate', (ctx, author) => ctx.produce('a.md', { author, gates: [refusing('Mine'), person()] })],
  [
    'an approval',
    async (ctx, author) =>
      ctx.approval('go', { summary: 'Go?', subject: await ctx.produce('a.md', { author, gates: [refusing('Mine')] }) }),
  ],
])("an edit at %s that then fails a check is shown as the person's, and their condition stands", async (_, run) => {
  const drafts = ['Old', 'Revised'];
  const { visit, answer, ended } = await waiting((ctx) => run(ctx, () => drafts.shift()));
  await answer('approved_with_conditions', { content: 'Mine', conditions: ['Tell sales'] });
  const page = await visit();
  expect(await page.text()).toMatch(/\(Tell sales\) by owner, with an edit\s+The edit by owner failed picky/);
  expect(await changesIn(page, 'The edit by owner')).toEqual(['-Old\n', '+Mine\n']);
  expect(await changesIn(page, 'since you last saw it')).toEqual(['-Mine\n', '+Revised\n']);
  await button(page, 'Approve').click();
  expect((await ended()).conditions).toEqual(['Tell sales']);
});

test("with no worker, whoever a deadline hands a request to can decide it, and the run's page has its output", async () => {
  const policy = { approvers: ['owner'], timeoutMs: 500, onTimeout: { escalate: { approvers: ['boss'] } } };
  const { visit, pending } = await waiting(async (ctx) => ({
    paidBy: (await ctx.approval('go', { summary: 'Go?', ...policy })).reviewer,
  }));
  const [{ deadline }] = await pending();
  await until(() => Date.now() > Date.parse(deadline));
  const page = await visit('boss');
  expect(await page.text()).toContain('has been handed on. It is for boss.');
  await button(page, 'Approve').click();
  await page.locator('section', { hasText: 'Output' }).getByText('"paidBy": "boss"').waitFor();
});

test('a search finds the closest row first, by its document, notes and decider too, and a withdrawn request has a tab', async () => {
  const { store, host, approvals, pending, workflow, runId } = await waiting((ctx) =>
    Promise.all([
      ...['Release 7, with 42 fixes', 'Release 420', 'Release 42'].map((summary) => ctx.approval(summary, { summary })),
      ...['prd.md', 'design.md'].map((name) =>
        ctx.produce(name, { author: () => 'Bad', gates: [refusing('Bad')], maxAttempts: 1 }),
      ),
    ]),
  );
  const page = await open(host.login('owner', '/'));
  async function search(words) {
    await page.getByRole('searchbox').fill(words);
    await Promise.all([page.waitForNavigation(), page.keyboard.press('Enter')]);
    return titles(page);
  }
  expect(await search('release 42')).toEqual(['Release 42', 'Release 7, with 42 fixes']);
  expect([(await search('design.md')).length, await page.locator('.row .meta').innerText()]).toEqual([
    1,
    expect.stringMatching(/^design\.md/),
  ]);

  const { id } = (await pending()).find(({ summary }) => summary === 'Release 420');
  await approvals.decide(id, { decision: 'approved', reviewer: 'Zoë', notes: 'Checked with legal' });
  expect(await search('420')).toEqual([]);
  await page.getByRole('link', { name: 'Decided' }).click();
  for (const words of ['zoë', 'LEGAL', `approved ${runId}`]) expect(await search(words)).toEqual(['Release 420']);
  await expectToFit(page, 'search');

  await workflow.cancel(runId);
  await page.goto(host.login('owner', '/?status=withdrawn'));
  expect([(await titles(page)).length, (await search('prd')).length]).toEqual([4, 1]);
  await workflow.runs.prune({ before: new Date(Date.now() + 1000) });
  expect(await store.list({ prefix: 'words/', limit: 1 })).toEqual([]);
});

test("a form's faults are told in its own words", async () => {
  const { visit } = await waiting((ctx) => ctx.produce('a.md', { author: () => 'Old', gates: [person()] }));
  const page = await visit();
  await button(page, 'Send back').click();
  await page.getByRole('alert').getByText('Write in the notes what the author should do.').waitFor();
  await edit(page, ' ');
  await button(page, 'Approve').click();
  await page.getByRole('alert').getByText('Your edit leaves no text.').waitFor();
  expect(await page.getByLabel('The text').inputValue()).toBe(' ');
});

test('a host hides sections and shell commands, and nothing leads to them', async () => {
  const ask = (ctx) => ctx.approval('go', { summary: 'Go?' });
  const { visit, host, store, runId } = await waiting(ask, { hide: ['runs', 'tasks'] });
  const quiet = await open((await startHost({ store, hide: () => ['commands'] })).login('owner', `/runs/${runId}`));
  expect([await quiet.text(), await quiet.locator('.command').count()]).toEqual([
    expect.stringContaining('It waits for a decision'),
    0,
  ]);

  const page = await visit();
  expect(await page.locator('.top a').allInnerTexts()).toEqual(['Approvals', 'Insights']);
  await button(page, 'Approve').click();
  await page.getByText('Approved by owner').waitFor();
  expect(await page.locator('a[href*="/runs"]').count()).toBe(0);
  expect((await page.goto(host.login('owner', `/runs/${runId}`))).status()).toBe(404);
});
