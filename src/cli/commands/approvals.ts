import { type Command, Option } from 'commander';
import { paragraphs } from '../../agent/prompt.js';
import { Approvals } from '../../approval/approvals.js';
import { APPROVAL_STATUSES, type ApprovalRequest, type ApprovalStatus } from '../../approval/request.js';
import { describeTerms } from '../../approval/terms.js';
import { type Choice, describeDecision, textOf } from '../../core/decision.js';
import { CountersignError, hasCode, invalid, messageOf } from '../../core/errors.js';
import { readText } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import { excerpt } from '../../core/text.js';
import { formatReport } from '../../report/format.js';
import { Runs, rootOf } from '../../workflow/runs.js';
import { action } from '../action.js';
import { repeated, wholeNumber } from '../arguments.js';
import { budgetOf, type DriveOptions, drive, findWorkflow } from '../drive.js';
import { EXIT } from '../exit.js';
import { columns, note, print, shortTime } from '../output.js';
import { describeTask, taskTable } from '../task-output.js';
import { withRunOptions } from './run.js';

interface ApproveOptions extends DriveOptions {
  taskId?: number;
  reviewer: string;
  decision?: Choice;
  notes?: string;
  conditions?: string[];
  role?: string[];
  content?: string;
  resume: boolean;
}

const TASK_WAITS = ['awaiting_po_approval', 'awaiting_architect_approval', 'blocked'] as const;
const CHOICES: readonly Choice[] = ['approved', 'approved_with_conditions', 'rejected', 'revise', 'recheck'];

export function addApprovalCommands(program: Command): void {
  program
    .command('approvals')
    .description('list what waits for a person, or show one request in full')
    .argument('[id]', "a request's id")
    .option('--content', "print only the request's text, to edit")
    .addOption(
      new Option('--status <status>', 'which requests')
        .choices([...APPROVAL_STATUSES, ...TASK_WAITS])
        .default('pending'),
    )
    .action(
      action<{ status: ApprovalStatus | (typeof TASK_WAITS)[number]; content?: boolean }, [string | undefined]>(
        async (project, options, id) => {
          const approvals = new Approvals(await project.store());
          if (id) {
            const request = await findRequest(approvals, id);
            const text = textOf(request.subject);
            if (options.content && text === undefined) throw invalid(`The request "${id}" has no text to edit.`);
            if (options.content) process.stdout.write(text ?? '');
            else print(options, request, () => describeRequest(request));
            return EXIT.passed;
          }
          const wait = TASK_WAITS.find((status) => status === options.status);
          if (wait) {
            const tasks = await (await project.board()).list({ status: wait });
            print(options, tasks, () => taskTable(tasks));
            return EXIT.passed;
          }
          const found = await approvals.list({ status: options.status as ApprovalStatus });
          const rows = found.map((each) => [
            each.id,
            each.kind,
            each.runId ?? `task ${each.taskId}`,
            shortTime(each.requestedAt),
            excerpt(each.summary),
          ]);
          print(options, found, () =>
            rows.length > 0
              ? columns(['ID', 'KIND', 'FOR', 'ASKED', 'SUMMARY'], rows)
              : `No ${options.status} requests.`,
          );
          return EXIT.passed;
        },
      ),
    );

  withRunOptions(program.command('approve'))
    .description('decide a request, and resume its run or task')
    .argument('[id]', "the request's id")
    .option('--task-id <id>', 'or the task that waits', wholeNumber)
    .requiredOption('--reviewer <name>', 'who decides')
    .addOption(
      new Option('--decision <decision>', 'default: approved, with conditions if any are given').choices(CHOICES),
    )
    .option('--notes <text>', 'the reason, or what to change')
    .option('--conditions <list>', 'separated by commas; repeatable', conditionList)
    .option('--role <name>', "one of the reviewer's roles, taken on trust; repeatable", repeated)
    .option('--content <file>', 'approve with an edit: the whole text, as `approvals ID --content` prints it')
    .option('--no-resume', 'only record the decision')
    .action(
      action<ApproveOptions, [string | undefined]>(async (project, options, id) => {
        const {
          reviewer,
          notes,
          conditions,
          decision = conditions ? 'approved_with_conditions' : 'approved',
        } = options;
        const store = await project.store();
        const approvals = new Approvals(store);
        if ((id === undefined) === (options.taskId === undefined))
          throw invalid("Give either a request's id, which `countersign approvals` lists, or --task-id.");
        const content = options.content === undefined ? undefined : await readText(options.content);
        const answer = { decision, reviewer, roles: options.role, notes, conditions, content };
        const request =
          id === undefined ? undefined : await approvals.decide((await findRequest(approvals, id)).id, answer);
        if (!request || request.taskId) {
          // Opening the board applies the decision that was just recorded.
          const board = await project.board();
          const task = request?.taskId
            ? await board.get(request.taskId)
            : await board.decide(options.taskId as number, answer);
          print(options, task, () => (task ? describeTask(task) : ''));
          return EXIT.passed;
        }
        const run =
          options.resume && request.decision && request.runId
            ? await rootOf(new Runs(store), request.runId)
            : undefined;
        try {
          const workflow = run && (await findWorkflow(project, run, options.model));
          if (workflow)
            return await drive(
              workflow,
              options,
              (signal) => workflow.resume(run.id, { signal, budget: budgetOf(options) }),
              { resumed: run.id },
            );
          if (run)
            note(`The workflow "${run.workflow}" is not in the configuration, so its own program must resume the run.`);
        } catch (error) {
          note(
            `The decision is recorded. ${hasCode(error, 'busy') ? messageOf(error) : `To resume: countersign resume ${run?.id}`}`,
          );
          if (!hasCode(error, 'busy')) throw error;
        }
        print(options, request, () => (request.decision ? describeDecision(request.decision) : describeTerms(request)));
        return EXIT.passed;
      }),
    );
}

/** Splits on commas, except a comma between digits, as in "1,000 lines". */
function conditionList(text: string, before: string[] = []): string[] {
  return [
    ...before,
    ...text
      .split(/(?<!\d),|,(?!\s*\d)/)
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

async function findRequest(approvals: Approvals, id: string): Promise<ApprovalRequest> {
  const request = await approvals.get(id);
  if (!request)
    throw new CountersignError(
      'not-found',
      `There is no approval request "${id}". \`countersign approvals\` lists them.`,
    );
  return request;
}

function describeRequest(request: ApprovalRequest): string {
  const { id, status, summary, subject, checks = [], choices, decision } = request;
  const { name = 'the subject', content = JSON.stringify(subject, null, 2) } = (subject ?? {}) as Partial<Artifact>;
  const latest = checks.filter(({ draft }) => draft === checks.at(-1)?.draft);
  return paragraphs(
    `Request ${id} (${status}): ${summary}`,
    content && `----- ${name} -----\n${content}\n----- end of ${name} -----`,
    formatReport(
      latest.map(({ gate, verdict }) => ({ name, gate, verdict })),
      'markdown',
    ).trim(),
    status === 'pending' && describeTerms(request),
    decision
      ? describeDecision(decision)
      : status === 'pending' && `countersign approve ${id} --reviewer NAME --decision ${choices.join('|')}`,
  );
}
