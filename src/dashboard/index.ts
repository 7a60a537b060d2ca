/**
 * The pages where people decide: a request handler to mount, or a server of its own.
 *
 * @module countersign/dashboard
 */
export { createDashboard, type DashboardOptions, type PerVisitor } from './dashboard.js';
export { serveDashboard } from './serve.js';
