import { join, resolve } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import { expectCount, expectKeys } from '../../core/options.js';
import { tipOf } from '../../git/branch.js';
import { expectIdentity } from '../../git/commit.js';
import { writeGenerated } from '../../git/generated-files.js';
import { readFromTree } from '../../git/trees.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import { checkUatOptions } from '../../uat/options.js';
import { branchOfRun } from '../branch-names.js';
import { DeliveryWorkflow } from '../delivery-workflow.js';
import { expectDeliverable } from '../epic/options.js';
import { onBranch } from '../on-branch.js';
import { checkDeliveryInput, checkDeliveryOptions, DELIVERY_OPTIONS } from '../options.js';
import { STORY_PHASES } from '../phases/index.js';
import type { ChainInput, EpicChainOptions } from './options.js';
import { planChain } from './plan.js';
import { reportOnRun } from './report.js';
import type { ChainResult } from './result.js';
import { runChain } from './run-chain.js';

/**
 * A workflow that delivers epics in the order of their dependencies, each with its acceptance tests and a handoff. An
 * epic needs another when it or one of its stories says so, as in `Depends on: Epic 1`, and a cycle is refused. The
 * chain's files are written beside `sprint-status.yaml`, or in `docs/sprint-artifacts`. A run that waits or fails
 * writes its report too, uncommitted.
 */
export class EpicChain extends DeliveryWorkflow<ChainInput, ChainResult> {
  constructor(options: EpicChainOptions) {
    expectKeys('EpicChain', options, `${DELIVERY_OPTIONS} uat`);
    checkUatOptions('uat', options.uat ?? {});
    checkDeliveryOptions(options);
    const { store, source = projectFiles, phases = STORY_PHASES } = options;
    const dir = resolve(options.dir);
    const branchOf = (input: ChainInput) => branchOfRun({ workflow: 'chain', input });
    super(options, {
      name: 'chain',
      async check(input) {
        const own = 'epics startFrom skipDone uat uatBlocking maxFixAttempts handoff report';
        checkDeliveryInput('A chain', input, own, phases, { uatRetries: 'maxFixAttempts' });
        expectCount('maxFixAttempts', input.maxFixAttempts, 0);
        for (const { id, action } of (await planChain(dir, source, input)).epics)
          if (action === 'deliver')
            await expectDeliverable(options, { epic: id, skipDone: input.skipDone }, branchOf(input));
        await expectIdentity(dir);
        return input;
      },
      async run(ctx, input, resources) {
        const plan = await ctx.step('plan', () => planChain(dir, source, input));
        const [result, { warning }] = await onBranch(
          ctx,
          resources,
          { name: branchOf(input), destination: 'current' },
          (delivery) => runChain(ctx, { delivery, plan, input, options }),
        );
        return { ...result, warnings: result.warnings.concat(warning ?? []) };
      },
      failure: ({ epics }) =>
        epics.flatMap(({ epic, status, reason }) => (status === 'failed' ? `Epic ${epic} failed. ${reason}` : []))[0],
      async stopped({ id, input, status, error, waiting }) {
        if (input.report === false) return;
        const tip = await tipOf(dir, branchOf(input));
        const read = async (path: string) =>
          (tip && (await readFromTree(dir, tip, [path])).get(path)) ?? readTextIfPresent(join(dir, path));
        const stop = error ? [error.message] : waiting.map(({ message }) => message);
        const report = await reportOnRun(
          store,
          { id, status: status === 'failed' ? 'stopped by an error' : 'waiting', stop },
          read,
        );
        if (report) await writeGenerated(dir, report.name, report.content);
      },
    });
  }
}
