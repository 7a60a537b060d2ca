import { excerpt } from '../core/text.js';
import type { PlanSource } from './plan.js';

/** A source for a single task with no plan file. `path` is the task's text, which is also its only criterion. */
export const singleTask: PlanSource = {
  load(_dir, text) {
    const title = excerpt(text.trim().split('\n')[0] ?? '', 72);
    return { name: title, items: [{ id: '1', title, text, criteria: [text.trim()] }] };
  },
  tick() {},
};
