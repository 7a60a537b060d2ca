import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { AGENT_NAMES, checkOptions as checkAgentOptions } from '../adapters/agent-cli/options.js';
import type { Config } from '../config.js';
import { CountersignError, invalid, messageOf } from '../core/errors.js';
import { expectKeys } from '../core/options.js';
import { suggestion } from '../core/text.js';
import { checkCheckoutOptions } from '../git/options.js';
import { findRepository } from '../git/repository.js';
import { WorkflowMemory } from '../memory/workflow-memory.js';
import type { Store } from '../store/store.js';
import { findProgram } from '../system/process.js';
import { TaskBoard } from '../tasks/task-board.js';
import { checkOptions as checkToolingOptions } from '../tooling/options.js';
import type { Run } from '../workflow/run.js';
import { connectModel } from './model.js';

export interface GlobalOptions {
  config?: string;
  store?: string;
  json?: boolean;
  sandbox?: boolean;
}

export const CONFIG_FILES = ['countersign.config.js', 'countersign.config.mjs', 'countersign.config.ts'];
const configFileOf = ({ config }: GlobalOptions) => config ?? CONFIG_FILES.find(existsSync);
const CONFIG_KEYS: readonly (keyof Config)[] = [
  'llm',
  'agents',
  'store',
  'workflows',
  'notify',
  'escalation',
  'rules',
  'quality',
  'tooling',
  'checkout',
  'sandbox',
  'memory',
  'phases',
  'source',
  'uat',
  'tasks',
];

/** The folder that a command runs in: its configuration, its store and its model. */
export class Project {
  #store: Promise<Store> | undefined;
  #close: (() => Promise<void>) | undefined;

  private constructor(
    readonly config: Config,
    private readonly options: GlobalOptions,
  ) {}

  /** Without `config`, the configuration is loaded from the file on disk. */
  static async open(options: GlobalOptions, config?: Config): Promise<Project> {
    if (options.sandbox === false) process.env.COUNTERSIGN_SANDBOX = 'off';
    return new Project(config ?? (await loadConfig(configFileOf(options))), options);
  }

  /** The metadata by which {@link forRun} finds this configuration again. */
  get metadata(): Record<string, string> {
    const file = configFileOf(this.options);
    return file ? { config: resolve(file) } : {};
  }

  /**
   * The project with the configuration that a run started with, unless `--config` names another. Without this, a command
   * that omits the flag, or runs in another folder, would resume the run without its checks.
   */
  async forRun({ metadata: { config } }: Run): Promise<Project> {
    if (!config || this.options.config || CONFIG_FILES.some((name) => resolve(name) === config)) return this;
    const project = new Project(await loadConfig(config), { ...this.options, config });
    project.#store = this.store();
    return project;
  }

  store(): Promise<Store> {
    this.#store ??= this.#openStore();
    return this.#store;
  }

  async llm(model: string | undefined): Promise<NonNullable<Config['llm']>> {
    const llm = model ? await connectModel(model) : this.config.llm;
    if (!llm)
      throw invalid('There is no model. Pass --model provider:name, or export `llm` from countersign.config.js.');
    return llm;
  }

  async memory(): Promise<WorkflowMemory> {
    return new WorkflowMemory({ store: await this.store(), ...this.config.memory });
  }

  async board(): Promise<TaskBoard> {
    const { handlers: _handlers, budget: _budget, ...options } = this.config.tasks ?? {};
    const board = new TaskBoard({ notify: this.config.notify, ...options, store: await this.store() });
    await board.advance();
    return board;
  }

  async close(): Promise<void> {
    await this.#close?.();
  }

  async #openStore(): Promise<Store> {
    const configured = this.config.store ?? this.config.workflows?.[0]?.store;
    if (configured && !this.options.store) return configured;
    const { openSqliteStore } = await import('../adapters/sqlite.js');
    const store = await openSqliteStore(this.options.store ?? join(await stateFolder(), 'state.db'));
    this.#close = () => store.close();
    return store;
  }
}

/** Countersign's state directory: in the git directory if there is one, away from agents' edits and from commits. */
export async function stateFolder(dir = '.'): Promise<string> {
  // Git may not be installed, since document checks and workflows do not need it.
  const repository = findProgram('git', dir) && (await findRepository(dir));
  return repository ? repository.stateDir : resolve(dir, '.countersign');
}

/** With `url`, the module is imported from that URL instead of from `file`. */
export async function loadConfig(file: string | undefined, url?: string): Promise<Config> {
  if (!file) return {};
  if (!url && !existsSync(file)) throw new CountersignError('not-found', `${file} does not exist.`);
  const module = await import(url ?? pathToFileURL(resolve(file)).href).catch((cause) => {
    throw invalid(`${file} could not be loaded: ${messageOf(cause)}`, { cause });
  });
  const config: unknown = await module.default;
  if (typeof config !== 'object' || config === null) throw invalid(`${file} must export an object as its default.`);
  const unknown = Object.keys(config).find((key) => !CONFIG_KEYS.some((known) => known === key));
  if (unknown) throw invalid(`${file}: Unknown key "${unknown}".${suggestion(unknown, CONFIG_KEYS)}`);
  const whole = withSandbox(config);
  checkSections(whole);
  return whole;
}

/** Copies the top-level `sandbox` setting into `checkout` and `uat`, which is where the library reads it. */
function withSandbox(config: Config): Config {
  const { sandbox = config.checkout?.sandbox, checkout, uat } = config;
  if (sandbox === false) process.env.COUNTERSIGN_SANDBOX = 'off';
  return sandbox ? { ...config, checkout: { ...checkout, sandbox }, uat: { sandbox, ...uat } } : config;
}

/** Runs for every command, so that a dry run rejects the same configuration as a real run. */
function checkSections({ agents = {}, tooling = {}, checkout }: Config): void {
  expectKeys('`agents`', agents, `${AGENT_NAMES.join(' ')} acp command`);
  for (const [name, options] of Object.entries(agents))
    checkAgentOptions(AGENT_NAMES.find((each) => each === name) ?? { command: name }, options);
  checkToolingOptions(tooling);
  checkCheckoutOptions(checkout);
}
