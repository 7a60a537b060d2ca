import { Agent, Approvals, Checkout, HumanGate, QualityGate, ReviewPanel, verifiedChange } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { describe, expect, test } from 'vitest';
import { button, startHost, useBrowser, useStores } from '../support/dashboard.js';
import { BAD_PRD, GOOD_PRD } from '../support/documents.js';
import { repository } from '../support/git.js';
import { until, write } from '../support/system.js';
import { failed, gate, passed, setUp } from '../support/workflows.js';

const open = useBrowser();

describe.each(useStores())('on %s, behind a login', (_, emptyStore) => {
  /** Starts a run, and signs in on the page of the request that it then waits for. */
  async function waiting(run) {
    const parts = setUp(run, { store: await emptyStore() });
    const { id: runId } = await parts.workflow.start();
    const host = await startHost({ store: parts.store, resume: (id) => parts.workflow.resume(id) });
    const visit = async (user = 'owner', viewport = undefined) =>
      open(host.login(user, `/approvals/${(await until(async () => (await parts.pending())[0])).id}`), viewport);
    const ended = () => until(async () => (await parts.workflow.get(runId)).output);
    return { ...parts, host, visit, ended };
  }
  const person = (policy = {}) => new HumanGate({ summary: 'Good?', ...policy });
  const simple = (policy = {}) => waiting((ctx) => ctx.approval('go', { summary: 'Go?', subject: 'Text', ...policy }));

  test('after a send-back, the change is from the draft that the person saw, whatever came between', async () => {
    const drafts = ['Keep\nSeen\n', 'Keep\nBetween\n', 'Keep\nFinal\n'];
    const picky = gate('picky', ({ content }) => (content.includes('Between') ? failed() : passed));
    const { visit } = await waiting((ctx) =>
      ctx.produce('a.md', { author: () => drafts.shift(), gates: [picky, person()] }),
    );
    const first = await visit();
    expect(await first.locator('.diff').count()).toBe(0);
    await first.getByLabel('Notes').fill('Say more');
    await button(first, 'Send back').click();
    await first.waitForURL(/runs/);
    const second = await visit();
    expect(await second.locator('.diff :is(del, ins)').allInnerTexts()).toEqual(['-Seen\n', '+Final\n']);
    expect(await second.text()).toMatch(/Sent back by owner: Say more\s+Draft 2 failed picky/);
  });

  test('code has a list of files, line numbers, findings that lead to their lines, and what changed since', async () => {
    const dir = repository({ 'a.js': 'one\ntwo\nthree\n' });
    const edits = [{ 'a.js': 'one\ntwo\n3\n', 'b.js': 'first\n' }, { 'b.js': 'second\n' }];
    const claim = JSON.stringify({ status: 'complete', summary: 'Done.', decisions: [], concerns: [] });
    const agent = new Agent({
      name: 'dev',
      llm: { complete: async ({ workspace }) => ({ text: write(workspace.dir, edits.shift()) ?? claim }) },
    });
    const finding = { rule: 'digit', severity: 'warning', message: 'A digit.', location: { file: 'a.js', line: 3 } };
    const gates = [gate('lint', () => ({ ...passed, findings: [finding] })), person()];
    const checkout = await Checkout.open(dir);
    const { visit, answer } = await waiting((scope) =>
      verifiedChange({ checkout, author: agent, task: 'Count.', gates, message: 'Count', scope }),
    );
    const page = await visit();
    expect(await page.locator('.files a').allInnerTexts()).toEqual(['a.js', 'b.js']);
    await page.getByRole('link', { name: 'a.js:3' }).click();
    const line = page.locator(':target');
    expect([await line.innerText(), await line.getAttribute('data-after')]).toEqual(['+3\n', '3']);

    await answer('revise', { notes: 'Again' });
    const since = (await visit()).locator('section', { hasText: 'What has changed since' });
    expect(await since.locator('del, ins').allInnerTexts()).toEqual(['-first\n', '+second\n']);
  });

  test("a HumanGate shows the earlier gates' evidence, with a panel's quotations, and its buttons fit a laptop", async () => {
    const quote = GOOD_PRD.split('\n').find((line) => line.length > 40);
    const review = { vote: 'approve_with_concerns', concerns: [{ problem: 'It is thin.', priority: 'low', quote }] };
    const panel = new ReviewPanel({
      reviewers: [{ agent: new Agent({ name: 'qa', llm: new ScriptedLlm({ qa: JSON.stringify(review) }) }) }],
    });
    const { visit } = await waiting((ctx) =>
      ctx.produce('prd.md', { author: () => GOOD_PRD, gates: [QualityGate.preset('prd'), panel, person()] }),
    );
    const page = await visit();
    expect(await page.text()).toMatch(/It passed every gate: quality[\s\S]*It is thin/);
    expect(await page.locator('.findings blockquote').innerText()).toBe(quote);
    for (const scroll of [0, 5000]) {
      await page.evaluate((y) => scrollTo(0, y), scroll);
      for (const name of ['Approve', 'Reject', 'Send back']) {
        const { y, height } = await button(page, name).boundingBox();
        expect([y >= 0, y + height <= 650]).toEqual([true, true]);
      }
    }
    expect(page.faults).toEqual([]);
  });

  test('the headline agrees with the verdicts, a finding leads to its line, and an overruled gate says so', async () => {
    const { visit, answer } = await waiting((ctx) =>
      ctx.produce('prd.md', { author: () => BAD_PRD, gates: [QualityGate.preset('prd'), person()], maxAttempts: 1 }),
    );
    const page = await visit();
    expect(await page.locator('main .notice.bad').innerText()).toBe('It failed quality.');
    await page.locator('.findings a').first().click();
    expect(await page.locator('.prose :target').count()).toBe(1);
    await answer('approved', { notes: 'Good enough' });
    expect(await (await visit()).text()).toMatch(/which a person overruled[\s\S]*overruled[\s\S]*Good enough/);
  });

  test('every field of a subject, and every word of its markdown, can be seen', async () => {
    const content =
      '<!-- hidden1 -->\n\n![hidden2](hidden3.png)\n\n| a |\n| - |\n| b | hidden4 |\n\n[x]: /hidden5 "hidden6"';
    const { visit } = await simple({ subject: { content, amount: 'hidden7', to: { account: 'hidden8' } } });
    expect((await (await visit()).text()).match(/hidden\d/g)).toEqual(
      [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `hidden${n}`),
    );
  });

  test("typed notes outlast a reload, a restart and someone else's decision, and a dead server is told of", async () => {
    const { visit, host, answer } = await simple();
    const page = await visit();
    const notes = page.getByLabel('Notes');
    await notes.fill('My long note');
    await page.reload();
    expect(await notes.inputValue()).toBe('My long note');

    await host.stop();
    await page.getByRole('alert').getByText('This page is out of date').waitFor();
    await notes.fill('My longer note');
    await host.start();
    await page.locator('#offline').waitFor({ state: 'hidden' });
    await expect
      .poll(async () => (await visit()).getByLabel('Notes').inputValue(), { timeout: 20_000 })
      .toBe('My longer note');
    expect(await (await visit('counsel')).getByLabel('Notes').inputValue()).toBe('');

    await answer('rejected', { reviewer: 'other' });
    await page.getByRole('status').getByText('Rejected by other').waitFor();
    expect([await notes.inputValue(), await button(page, 'Approve').isDisabled()]).toEqual(['My longer note', true]);
    await page.reload();
    expect(await page.text()).toMatch(/What you had typed[\s\S]*My longer note/);
  });

  test('a double click is one decision, and no error', async () => {
    const { visit, ended } = await simple();
    const page = await visit();
    // The first click's request arrives, and the browser drops its answer for the second's.
    await page.request.post(page.url(), { form: { decision: 'approved', notes: '', conditions: '' } });
    await page.evaluate(() =>
      document
        .querySelector('#answer')
        .requestSubmit(Object.assign(document.querySelector('[value=approved]'), { disabled: false })),
    );
    await page.waitForURL(/runs/);
    expect([await page.getByRole('alert').count(), (await ended()).reviewer]).toEqual([0, 'owner']);
  });

  test("a quorum shows who has approved, and takes its roles from the host's login", async () => {
    const { visit, ended, host } = await simple({ approvers: ['owner'], roles: ['legal'], quorum: 2 });
    expect((await fetch(new URL('/admin/', host.login('', '')))).status).toBe(401);
    const outsider = await visit('intern');
    expect([await outsider.text(), await outsider.getByRole('button').count()]).toEqual([
      expect.stringContaining('intern may not decide this'),
      0,
    ]);
    const page = await visit();
    await button(page, 'Approve').click();
    await page.getByText('1 of 2 have approved: owner.').waitFor();
    expect(await button(page, 'Approve').count()).toBe(0);
    await button(await visit('counsel'), 'Approve').click();
    expect((await ended()).votes.map(({ reviewer }) => reviewer)).toEqual(['owner', 'counsel']);
  });

  test('a person edits and approves, and text that they left alone is no edit', async () => {
    const { visit, ended } = await waiting(async (ctx) => {
      const made = [];
      for (const name of ['a.md', 'b.md'])
        made.push(await ctx.produce(name, { author: () => '\nOne\r\nTwo', gates: [person()] }));
      return made.map(({ content, editedBy }) => ({ content, editedBy }));
    });
    const page = await visit();
    await page.getByRole('link', { name: 'Edit it before you approve' }).click();
    await page.getByLabel('The text').fill('Mine');
    await button(page, 'Approve').click();
    await button(page, 'Approve with this edit').click();
    await page.waitForURL(/runs/);
    const second = await visit();
    await second.getByRole('link', { name: 'Edit it before you approve' }).click();
    await second.getByLabel('The text').fill('Abandoned');
    await second.waitForResponse(/draft$/);
    const later = await visit();
    await button(later, 'Discard it').click();
    await button(later, 'Discard it').waitFor({ state: 'hidden' });
    await button(later, 'Approve').click();
    expect(await ended()).toEqual([{ content: 'Mine', editedBy: 'owner' }, { content: '\nOne\r\nTwo' }]);
  });

  test('the queue has pages and a search past 200, and the latest decision comes first', async () => {
    const { host, store, pending } = await waiting((ctx) =>
      Promise.all(Array.from({ length: 210 }, (_, n) => ctx.approval(`a${n}`, { summary: `Invoice ${n}.` }))),
    );
    const page = await open(host.login('owner', '/'));
    const titles = () => page.locator('a.title').allInnerTexts();
    const next = page.getByRole('link', { name: 'The next page' });
    const seen = await titles();
    while (await next.count()) {
      await page.goto(new URL(await next.getAttribute('href'), page.url()).href);
      seen.push(...(await titles()));
    }
    expect([seen.length, new Set(seen).size]).toEqual([210, 210]);
    await page.getByRole('searchbox').fill('invoice 209.');
    await page.keyboard.press('Enter');
    await expect.poll(titles).toEqual(['Invoice 209.']);

    const requests = await pending();
    const order = [5, 100, 0].map((index) => requests[index]);
    for (const { id } of order) {
      await new Approvals(store).decide(id, { decision: 'approved', reviewer: 'owner' });
      await page.waitForTimeout(5);
    }
    await page.goto(host.login('owner', '/?status=decided'));
    expect(await titles()).toEqual(order.map(({ summary }) => summary).reverse());
  });
});
