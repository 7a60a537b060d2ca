import { execSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startNode, until } from '../support/system.js';
import { chromium } from '../toolbox/node_modules/playwright-core/index.mjs';

async function open(viewport) {
  const { output } = startNode(['examples/dashboard.js']);
  const url = await until(() => /http\S+/.exec(output.stdout)?.[0]);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport });
  const faults = [];
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  await page.goto(url);
  return { page, url, faults };
}

test('with the keyboard alone, a person reads a waiting run, approves it and sees it finish', async () => {
  const { page, faults } = await open({ width: 1280, height: 800 });
  async function tabTo(locator) {
    for (
      let presses = 0;
      presses < 40 && !(await locator.evaluate((element) => element === document.activeElement));
      presses++
    )
      await page.keyboard.press('Tab');
  }
  await tabTo(page.getByRole('link', { name: 'The PRD for class booking is ready' }));
  await page.keyboard.press('Enter');
  await page.locator('ins', { hasText: 'the place is freed' }).waitFor();
  expect(await page.locator('main').textContent()).toMatch(
    /Problem Statement[\s\S]*approve with concerns[\s\S]*Transcript/,
  );

  await tabTo(page.getByLabel('Your name'));
  await page.keyboard.type('owner\n');
  await tabTo(page.getByRole('button', { name: 'Approve', exact: true }));
  expect(page.url()).toContain('/approvals/');
  await page.keyboard.press('Enter');
  await page.getByRole('status').getByText('completed').waitFor();
  expect(await page.locator('main').textContent()).toMatch(/Approved by owner[\s\S]*publish/);
  expect(faults).toEqual([]);
});

test('an open queue follows decisions that are made elsewhere', async () => {
  const { page, url } = await open({ width: 1280, height: 800 });
  const link = page.getByRole('link', { name: 'Keep bookings' });
  await fetch(new URL(await link.getAttribute('href'), url), {
    method: 'POST',
    body: new URLSearchParams({ decision: 'rejected', reviewer: 'owner' }),
  });
  await expect.poll(() => link.count(), { timeout: 30_000 }).toBe(0);
});

// SCREENSHOTS names a folder to save a picture of each page in.
test.each([1280, 360])('no page is wider than a screen of %i pixels', async (width) => {
  const { page, url, faults } = await open({ width, height: 800 });
  const links = (selector) => page.locator(selector).evaluateAll((all) => all.map(({ href }) => href));
  const requests = await links('a.title');
  await page.goto(`${url}runs`);
  const [run] = await links('a.title');
  for (const [index, address] of [
    url,
    ...requests,
    `${url}runs`,
    run,
    `${url}tasks`,
    `${url}tasks/2`,
    `${url}insights`,
  ].entries()) {
    await page.goto(address);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), address).toBe(width);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${width}-${index}.png`) });
  }
  expect(faults).toEqual([]);
});
