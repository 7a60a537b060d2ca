import { expect, test } from 'vitest';
import { expectToFit, tabTo, useBrowser } from '../support/dashboard.js';
import { startNode } from '../support/system.js';

const open = useBrowser();

test("the example's pages fit a laptop and a phone, follow decisions made elsewhere, and work by keyboard", async () => {
  const { output } = startNode(['examples/dashboard.js']);
  await expect.poll(() => output.stdout, { timeout: 300_000 }).toContain('The delivery has ended');
  const url = /http\S+/.exec(output.stdout)[0];
  await expectAllToFit(url);

  const page = await open(url);
  const link = page.getByRole('link', { name: 'Keep bookings' });
  await fetch(new URL(await link.getAttribute('href'), url), {
    method: 'POST',
    body: new URLSearchParams({ decision: 'rejected', reviewer: 'owner' }),
  });
  await link.waitFor({ state: 'detached' });

  await tabTo(page, page.getByRole('link', { name: 'The PRD for class booking is ready' }));
  await page.keyboard.press('Enter');
  await tabTo(page, page.getByLabel('Your name'));
  expect(await page.text()).toMatch(/approve with concerns[\s\S]*Transcript[\s\S]*Problem Statement/);
  await page.keyboard.type('owner\n');
  await tabTo(page, page.getByRole('button', { name: 'Approve', exact: true }));
  expect(page.url()).toContain('/approvals/');
  await page.keyboard.press('Enter');
  await page.getByRole('status').getByText('completed').waitFor();
  expect(await page.text()).toMatch(/Approved by tech-lead and owner[\s\S]*publish/);
  expect(page.faults).toEqual([]);
});

async function expectAllToFit(url) {
  const page = await open(url);
  const links = () => page.locator('a.title').evaluateAll((all) => all.map(({ href }) => href));
  const requests = await links();
  await page.goto(`${url}runs`);
  const runs = (await links()).slice(0, 2);
  const others = ['', 'runs', 'tasks', 'tasks/2', 'insights'].map((path) => url + path);
  for (const [index, address] of [...requests, ...runs, ...others].entries()) {
    await page.goto(address);
    await expectToFit(page, `example-${index}`);
  }
  expect(page.faults).toEqual([]);
}
