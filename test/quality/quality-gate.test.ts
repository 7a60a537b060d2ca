import { Agent, judgedRule, QualityGate, remarkRule } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import noDuplicateHeadings from 'remark-lint-no-duplicate-headings';
import { expect, test } from 'vitest';
import { BAD_PRD, doc, GOOD_PRD, prd, story } from '../support/documents.js';

const costing = (id, deduction) => ({ id, deduction, check: () => [{ message: id }] });
const only = (rule, options = {}) => new QualityGate({ validators: [{ type: 'own', rules: [rule] }], ...options });
const rulesOf = ({ findings }, severity = 'error') =>
  findings.filter((finding) => finding.severity === severity).map(({ rule }) => rule);

test.each([
  [45, 75, 'passed'],
  [46, 74.8, 'failed'],
])('validator scores are weighted 40, 30, 20 and 10', async (qualityLoss, score, status) => {
  const losses = { completeness: 15, consistency: 30, quality: qualityLoss, compliance: 10 };
  const gate = new QualityGate({
    validators: Object.entries(losses).map(([type, loss]) => ({ type, rules: [costing(type, loss)] })),
  });
  expect(await gate.check(doc('Text'))).toMatchObject({ score, status });
});

test('a PRD with no stories earns nothing from the rules about them, and an error fails it whatever its score', async () => {
  const validators = [
    {
      type: 'completeness',
      rules: [{ section_exists: 'User Stories' }, { section_exists: 'Acceptance Criteria' }, { min_user_stories: 3 }],
    },
    ...['consistency', 'quality', 'compliance'].map((type) => ({ type, rules: ['unique-ids'] })),
  ];
  const hollow = doc('# PRD\n## Problem Statement\nClerks retype reports.');
  expect(await new QualityGate({ validators }).check(hollow)).toMatchObject({ score: 60, status: 'failed' });
  const lenient = { validators, passingScore: 50 };
  expect((await new QualityGate(lenient).check(hollow)).status).toBe('passed');
  expect(await new QualityGate({ ...lenient, severity: { min_user_stories: 'error' } }).check(hollow)).toMatchObject({
    status: 'failed',
    summary: 'An error fails it, whatever its score of 60/100',
  });
  expect(rulesOf(await QualityGate.preset('prd').check(hollow))).toEqual(['has-requirements']);
});

test('the prd preset passes stories or listed requirements, and blocks a story without criteria', async () => {
  const gate = QualityGate.preset('prd');
  expect(await gate.check(doc(GOOD_PRD))).toMatchObject({ status: 'passed', score: 100, findings: [] });
  expect(
    (
      await gate.check(
        doc('# PRD\n## Executive Summary\nFiling is slow.\n## Functional Requirements\n- FR1: It exports.'),
      )
    ).status,
  ).toBe('passed');
  expect((await gate.check(doc(BAD_PRD))).findings).toMatchObject([
    { rule: 'story-has-criteria', severity: 'error', location: { line: 21 } },
  ]);
});

test.each(['prd', 'epics', 'spec', 'story', 'architecture', 'backlog'])(
  'padding does not pass the %s preset',
  async (preset) => {
    const headings = [
      'Overview',
      'Architecture',
      'User Stories',
      'Story 1.1: A',
      'Acceptance Criteria',
      'Functional Requirements',
    ];
    for (const filler of [
      '',
      'TBD',
      'Lorem ipsum dolor sit amet.',
      'Content goes here.',
      '- This is an important part of the product.',
    ]) {
      const content = `# Title\n${headings.map((heading) => `## ${heading}\n\n${filler}\n\n`).join('')}The end.`;
      expect((await QualityGate.preset(preset).check(doc(content))).status, filler).toBe('failed');
    }
    expect((await QualityGate.preset(preset).check(doc(''))).status).toBe('failed');
  },
);

test('style never fails a document, however long it is', async () => {
  const stories = Array.from({ length: 300 }, (_, n) =>
    story(`1.${n}`, 'to save and print (soon)', `- It is easy, TBD, in case ${'x'.repeat(n)}`),
  );
  const verdict = await QualityGate.preset('prd').check(doc(prd(stories.join(''))));
  expect(verdict.status).toBe('passed');
  expect(verdict.findings.length).toBeGreaterThan(1000);
});

test('English-only rules stand aside on another language, and say so', async () => {
  const french =
    "# Story 1.1 — Export\n\nStatut : prêt\n\nLe fichier est simple et les données sont dans la base.\n\n## Critères d'acceptation\n\n- Le rapport est important pour les clients.";
  const verdict = await QualityGate.preset('story').check(doc(french));
  expect(verdict).toMatchObject({ status: 'passed', score: 100 });
  expect(rulesOf(verdict, 'info')).toContain('vague-wording');
});

test('a preset takes further rules and validators, and rules can be switched off', async () => {
  const firstNode = {
    id: 'one-heading',
    severity: 'error',
    check: async ({ tree }) => [{ message: `${tree.children[0].type} first`, line: 1 }],
  };
  const gate = QualityGate.preset('prd', {
    validators: [{ type: 'house', rules: [firstNode] }],
    severity: { 'story-has-criteria': 'off' },
  });
  const verdict = await gate.check(doc(BAD_PRD));
  expect(verdict.findings).toMatchObject([{ rule: 'one-heading', message: 'heading first' }]);
  expect(verdict.validators.at(-1)).toEqual({ type: 'house', weight: 10, score: 95, rules: ['one-heading'] });
});

test('a rule that throws is named, and the verdict is inconclusive', async () => {
  const verdict = await only({ id: 'broken', check: () => JSON.parse('{') }).check(doc('Text'));
  expect(verdict).toMatchObject({
    status: 'inconclusive',
    findings: [{ message: expect.stringContaining('The rule "broken" threw') }],
  });
});

test('a remark-lint plugin works as a rule', async () => {
  const { findings } = await only(remarkRule('headings', noDuplicateHeadings)).check(doc('## A\n\n## A\n'));
  expect(findings).toMatchObject([{ rule: 'headings', location: { line: 3, column: 1 } }]);
});

test('a judged rule must quote the document', async () => {
  const reply = (quote) => JSON.stringify({ violations: [{ quote, problem: 'Off topic.', fix: 'Remove it.' }] });
  const llm = new ScriptedLlm({ qa: [reply('made up'), reply('export report 1.2')] });
  const { findings } = await only(judgedRule({ agent: new Agent({ name: 'qa', llm }) })).check(doc(GOOD_PRD));
  expect(findings).toMatchObject([{ rule: 'stories-address-problem', message: 'Off topic.', location: { line: 23 } }]);
});

test.each([
  [false, 2],
  [['vague-wording'], 2],
  [['no-placeholders'], 1],
  [true, 1],
])('with allowDisableComments %j, %i placeholders count', async (allowDisableComments, count) => {
  const verdict = await only('no-placeholders', { allowDisableComments }).check(
    doc('<!-- countersign-disable-next-line no-placeholders -->\n\nA: TBD\n\nB: TBD'),
  );
  expect(rulesOf(verdict, 'warning')).toHaveLength(count);
  expect(rulesOf(verdict, 'info')).toEqual(['disable-comment']);
});

test.each([
  [() => only('story-atomc'), 'There is no rule "story-atomc". Did you mean "story-atomic"?'],
  [() => only({ 'min-user-stories': 'three' }), '`min-user-stories` must be a whole number'],
  [() => only('unique-ids', { severity: { 'unique-id': 'off' } }), 'Did you mean "unique-ids"?'],
  [() => only('unique-ids', { severity: { 'unique-ids': 'off' } }), 'or it would pass anything'],
  [() => QualityGate.preset('brd'), '`preset` must be one of prd, epics'],
])('bad set-up %# is refused', (build, message) => expect(build).toThrow(message));

test.each([
  ['notes.md', '# Story 1.2: The architecture page', 'story'],
  ['docs/architecture.md', '# Shop', 'architecture'],
  ['a.md', '# Shop - Epic Breakdown', 'epics'],
  ['a.md', '# Product Requirements Document', 'prd'],
  ['spec.md', '# Search', 'spec'],
  ['a.txt', 'As a clerk, I want x.\nAs a clerk, I want y.', 'backlog'],
])('%s with %j is taken for a %s', async (name, content, preset) =>
  expect(await QualityGate.presetFor({ name, content })).toBe(preset),
);

test('a rule may be an async generator, and one that throws midway decides nothing', async () => {
  const verdictOf = (failure?: Error) =>
    only({
      id: 'rollback',
      severity: 'error',
      async *check() {
        yield { message: await Promise.resolve('No rollback.') };
        if (failure) throw failure;
      },
    }).check({ name: 'rfc.md', content: '# RFC\n\nText.' });
  const { status, findings } = await verdictOf();
  expect([status, findings[0].message]).toEqual(['failed', 'No rollback.']);
  expect((await verdictOf(new Error('Lost.'))).status).toBe('inconclusive');
});
