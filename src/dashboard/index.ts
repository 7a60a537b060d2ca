/**
 * The pages where people decide: a request handler to mount, or a server of its own.
 *
 * @module countersign/dashboard
 */
export { createDashboard } from './dashboard.js';
export type { DashboardOptions, PerVisitor } from './options.js';
export { serveDashboard } from './serve.js';
export type { DashboardPart } from './site.js';
