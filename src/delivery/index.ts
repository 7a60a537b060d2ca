/**
 * Delivers plans and epics: from their files to verified commits, acceptance tests and a report.
 *
 * @module countersign/delivery
 */

export { openPullRequest, type Publication } from '../github/publish.js';
export { projectFiles } from '../plan/bmad/project-files.js';
export type { PlannedEpic, PlannedStory, StorySource } from '../plan/bmad/source.js';
export type { Plan, PlanItem, PlanSource } from '../plan/plan.js';
export { type CheckedItem, type CheckedPlan, readPlan } from '../plan/read-plan.js';
export { classifyUat } from '../uat/classify.js';
export { evaluateUat, type UatVerdict } from '../uat/evaluate.js';
export { executeUat, type UatResults } from '../uat/execute.js';
export type { ScenarioResult } from '../uat/judge.js';
export { loadUat, parseUat } from '../uat/load.js';
export type { UatMode, UatOptions } from '../uat/options.js';
export type { Assertion, Expectation, Scenario, ScenarioStep, UatPlan, UatService } from '../uat/scenario.js';
export type { CommandEvidence } from '../uat/session.js';
export { reportUat } from '../uat/signals.js';
export { UatGate, type UatGateOptions } from '../uat/uat-gate.js';
export { type AcceptanceInput, EpicAcceptance, type EpicAcceptanceOptions } from './acceptance/epic-acceptance.js';
export type { AcceptanceResult, UatFix } from './acceptance/result.js';
export { EpicChain } from './chain/epic-chain.js';
export type { ChainInput, EpicChainOptions } from './chain/options.js';
export { reportChain } from './chain/report.js';
export type { ChainLink, ChainResult } from './chain/result.js';
export { EpicDelivery } from './epic/epic-delivery.js';
export type { EpicDeliveryOptions, EpicInput } from './epic/options.js';
export type { EpicResult } from './epic/run-epic.js';
export type { DeliveryInput, DeliveryOptions } from './options.js';
export type { DeliverySettings, Edit, ItemWork, Phase } from './phase.js';
export { STORY_PHASES } from './phases/index.js';
export type { PlanDeliveryOptions, PlanInput } from './plan/options.js';
export { PlanDelivery } from './plan/plan-delivery.js';
export { type VerifyPlanOptions, verifyPlan } from './plan/verify-plan.js';
export type { ItemResult, PlanQuestion, PlanResult } from './result.js';
export type { Proof } from './traceability.js';
