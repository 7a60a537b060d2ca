import { Approvals, InMemoryStore, TaskBoard } from 'countersign';

export const proposal = (more = {}) => ({
  title: 'Dark mode',
  summary: 'A toggle in the settings',
  approach: 'CSS variables',
  estimated_effort: 2,
  requires_migration: false,
  breaking_changes: [],
  ...more,
});
export const plan = (more = {}) => ({
  summary: 'Add the toggle',
  steps: ['Edit the settings'],
  files: [{ path: 'src/settings.js', estimated_lines: 80 }],
  test_plan: ['It persists'],
  coverage_target: 85,
  documentation: ['README'],
  ...more,
});
export const classification = (more = {}) => ({
  error_type: 'null_pointer',
  severity: 'medium',
  suggested_fix: 'Check for null',
  affects_multiple_modules: false,
  requires_schema_changes: false,
  changes_core_logic: false,
  impacts_api_contracts: false,
  ...more,
});
export const feature = (more = {}) => ({
  type: 'design_proposal',
  context: { feature_description: 'Add dark mode', ...more },
});
export const bug = (more = {}) => ({ type: 'fix_bug', context: { error_message: 'It throws' }, ...more });
export const APPROVED = { decision: 'approved' };
export const DONE = { summary: 'Done', files_changed: ['src/a.js'] };
export const PASSED = { status: 'passed', summary: 'All tests pass' };

export function setUpBoard({ store = new InMemoryStore(), ...options } = {}) {
  const board = new TaskBoard({ store, ...options });
  /** Claims the assignee's next task, and hands `result` in. */
  const hand = async (assignee, result) => board.complete(await board.claim({ assignee }), result);
  const states = async () => (await board.list()).reverse().map(({ type, status }) => `${type} ${status}`);
  return { store, board, hand, states, approvals: new Approvals(store) };
}
