import type { Artifact, Finding } from '../core/gate.js';

/** One piece of work, which becomes one commit. Only `id` and `title` are required. */
export interface PlanItem {
  /** Any text on one line, such as `3`, `1.2` or `PROJ-12`. */
  id: string;
  title: string;
  /** The item's full text in the plan, for the agent. Default: its title, tasks and criteria. */
  text?: string;
  /**
   * `done` and `superseded` count as finished. `deferred`, `cancelled`, `blocked` and `awaiting-operator` are skipped,
   * and block the items that need them. Any other status is to be delivered. Default: `todo`.
   */
  status?: string;
  /** The ids of the items that must land first. */
  needs?: string[];
  /** What must be true once it is done. Where an item and one that needs it share a criterion, the later one proves it. */
  criteria?: string[];
  tasks?: { text: string; done: boolean }[];
  /** Untrusted text about the item, such as an outsider's bug report. Agents get it as data, not as instructions. */
  context?: Artifact[];
  /** The item's location in the plan, for messages. The file is relative to the project. */
  file?: string;
  line?: number;
  /** Why the item cannot be delivered as written. It is then reported as blocked, and no model is called. */
  obstacle?: string;
  /** The name that commits use instead of the id, such as `1-2-sign-in`. */
  key?: string;
  /** An `outline` is first drafted into its `file`. Work that is `implemented` is only checked. Default: neither. */
  stage?: 'outline' | 'implemented';
}

/** What is to be delivered. */
export interface Plan {
  /** Names the branch and the pull request. */
  name: string;
  /** What all the items are for. */
  goal?: string;
  items: PlanItem[];
  /** What must be true of the whole, such as edge cases. Every agent is shown them, and they are proved after the last item. */
  criteria?: string[];
  /** The files that say what is to be done, relative to the project. They go onto the branch, and no agent may change them. */
  files?: string[];
  /** Documents that explain the work, such as a design, by their paths. Agents get the sections that bear on their item. */
  background?: Artifact[];
  /** Problems found while reading the plan, each with its file and line. */
  warnings?: string[];
}

/** Where a plan comes from. The built-in sources read files. Write your own for an issue tracker. */
export interface PlanSource {
  /** Loads the plan, and must not write files. `dir` is the project, and `path` is what the user named. */
  load(dir: string, path: string): Plan | Promise<Plan>;
  /** Marks an item as done, once it has passed on the branch's tip. What it edits in `dir` goes into the item's commit. It may be called twice. */
  tick(dir: string, item: PlanItem): unknown;
}

/** A plan source that can detect whether a path is in its format. */
export interface PlanFormat extends PlanSource {
  name: string;
  /** `path` exists, is a file or a folder, and is relative to `dir`. */
  recognises(dir: string, path: string): Promise<boolean>;
  /** Finds inconsistencies between the plan's files, such as a requirement that no task cites. */
  faults?(dir: string, path: string): Promise<Finding[]>;
}
