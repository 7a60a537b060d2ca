/**
 * Gates, agents and durable workflows.
 *
 * @module countersign
 */
export { Agent, type AgentOptions, type AskOptions } from './agent/agent.js';
export type { BackoffOptions } from './agent/backoff.js';
export type {
  FinishReason,
  LlmClient,
  LlmMessage,
  LlmRequest,
  LlmResponse,
  ToolCall,
  ToolDefinition,
  ToolOutput,
} from './agent/llm.js';
export { type Tool, tool } from './agent/tool.js';
export type { Answer } from './approval/answer.js';
export { type ApprovalFilter, Approvals } from './approval/approvals.js';
export { HumanGate, type HumanGateOptions } from './approval/human-gate.js';
export { type Notification, type Notifier, webhook } from './approval/notification.js';
export type { ApprovalRequest, ApprovalStatus } from './approval/request.js';
export type { EditFunction } from './change/code-author.js';
export type { AuthorClaim, CodeDraft } from './change/draft.js';
export type { VerifiedChangeOptions } from './change/options.js';
export { type ChangeResult, verifiedChange } from './change/verified-change.js';
export type { Config } from './config.js';
export { type Assignment, type Author, Blocked } from './core/author.js';
export type { ApprovalPolicy, Choice, Decision, Question } from './core/decision.js';
export {
  CountersignError,
  type ErrorCode,
  InvalidReplyError,
  LlmError,
  type LlmErrorKind,
  NotAcceptedError,
  RejectedError,
} from './core/errors.js';
export type { Artifact, Check, Finding, Gate, GateContext, Severity, Verdict } from './core/gate.js';
export type { Metadata } from './core/metadata.js';
export { type ReviseOptions, type Revision, revise } from './core/revise.js';
export type { CheckpointOptions, Scope, ScopeEvent } from './core/scope.js';
export type { Activity, StepContext, StepFunction, StepOptions } from './core/step.js';
export type { Usage, UsageTotals } from './core/usage.js';
export type { Logger, Warning, WarningCode } from './core/warn.js';
export { type Definition, loadDefinition, type WorkflowParts } from './definition/definition.js';
export type { Criterion, Dependency, Document, Requirement, Section, Story, StoryTask } from './document/document.js';
export { type ParseOptions, parseDocument } from './document/parse-document.js';
export type { Vocabulary } from './document/vocabulary.js';
export { Checkout } from './git/checkout.js';
export type { CheckoutOptions } from './git/options.js';
export type { Undone } from './git/restore.js';
export { type Snapshot, takeSnapshot } from './git/snapshot.js';
export { HiddenTestGate, type HiddenTestGateOptions } from './hidden-tests/hidden-test-gate.js';
export type { HiddenSuite, HiddenTest, HiddenTestKind } from './hidden-tests/suite.js';
export type { HiddenTestVerdict } from './hidden-tests/verdict.js';
export type { Experience, ExperienceWork, Intervention } from './memory/experience.js';
export type { MemoryMetrics, MetricsPeriod } from './memory/metrics.js';
export type { WorkflowMemoryOptions } from './memory/options.js';
export type {
  MemoryExport,
  Pattern,
  PatternKind,
  PatternStatus,
} from './memory/pattern.js';
export type { RunRecord } from './memory/record.js';
export type { Suggestion } from './memory/suggestions.js';
export { WorkflowMemory } from './memory/workflow-memory.js';
export type { RuleEntry } from './quality/built-in.js';
export { type JudgedRuleOptions, judgedRule } from './quality/judged-rule.js';
export type { PresetName } from './quality/presets.js';
export { QualityGate, type QualityGateOptions, type QualityVerdict, type Validator } from './quality/quality-gate.js';
export { remarkRule } from './quality/remark-rule.js';
export type { Rule, RuleContext, RuleProblem } from './quality/rule.js';
export { formatReport, type ReportFormat } from './report/format.js';
export type { Report } from './report/report.js';
export { type Ballot, ConsensusPolicy, type PolicyOutcome, type Ruling } from './review/policy.js';
export type { ReviewRequest } from './review/request.js';
export type { Blocker, Concern, Review, SeatReview, Vote } from './review/review.js';
export { ReviewPanel, type ReviewPanelOptions } from './review/review-panel.js';
export type { Reviewer, ReviewReply } from './review/reviewer.js';
export type { Statement } from './review/transcript.js';
export type { PanelOutcome, PanelVerdict } from './review/verdict.js';
export type { SandboxOptions, SandboxSetting } from './sandbox/options.js';
export { InMemoryStore } from './store/in-memory.js';
export type { ListQuery, Store, StoreRecord, StoreWrite } from './store/store.js';
export type { CommandRequest, CommandResult, CommandRunner } from './system/process.js';
export type { ClaimOptions } from './tasks/claims.js';
export { type TaskHandlerOptions, taskHandlers } from './tasks/handlers/index.js';
export type { TaskMetrics } from './tasks/metrics.js';
export type { TaskFilter } from './tasks/queries.js';
export type { TaskRunOptions, TaskWork } from './tasks/run.js';
export type { ClaimedTask, NewTask, Task, TaskApproval, TaskLog, TaskTree } from './tasks/task.js';
export { TaskBoard, type TaskBoardOptions } from './tasks/task-board.js';
export type { TaskType } from './tasks/task-type.js';
export type { TaskThresholds } from './tasks/thresholds.js';
export type { TaskStatus } from './tasks/transitions.js';
export type { TaskHandler, WorkOptions } from './tasks/work.js';
export type { Baseline } from './tooling/baseline.js';
export type { ToolCommand } from './tooling/detect/command.js';
export type { ToolRequirements } from './tooling/detect/preflight.js';
export type { ToolingFinding } from './tooling/findings.js';
export type { CoverageOptions } from './tooling/measure.js';
export type { ToolingGateOptions } from './tooling/options.js';
export { type Coverage, readCoverageReport } from './tooling/reports/coverage.js';
export { readTestReport } from './tooling/reports/junit.js';
export type { TestCase } from './tooling/reports/test-case.js';
export type { ToolResult } from './tooling/run-tool.js';
export { ToolingGate, type ToolingVerdict } from './tooling/tooling-gate.js';
export type { WaiverGroup } from './tooling/waiver-groups.js';
export type { UsedWaiver, Waiver } from './tooling/waivers.js';
export type { ApprovalOptions } from './workflow/approve.js';
export type { AuthorFunction, Draft } from './workflow/authors.js';
export type { Budget } from './workflow/budget.js';
export type { ChildOptions, MapOptions, WorkflowContext } from './workflow/context.js';
export type { RunActivity, RunEvent, RunEventData, StillWaiting, WorkflowEvents } from './workflow/events.js';
export type { InvokeOptions } from './workflow/invoke.js';
export type { CreateOptions, ResumeOptions, WorkerOptions, WorkflowOptions } from './workflow/options.js';
export { prefixStore } from './workflow/prefix-store.js';
export type { Produced, ProduceOptions } from './workflow/produce.js';
export type { Run, RunFields, RunStatus, RunWait } from './workflow/run.js';
export type { Advice, AdviceQuery, RunMemory } from './workflow/run-memory.js';
export { type RunFilter, Runs } from './workflow/runs.js';
export type { WaitForOptions } from './workflow/signals.js';
export type { StoredError } from './workflow/stored-error.js';
export type { Migration } from './workflow/versions.js';
export { type AnyWorkflow, Workflow } from './workflow/workflow.js';
