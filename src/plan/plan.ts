import type { Artifact, Finding } from '../core/gate.js';

/** One piece of work, which becomes one commit. Only `id` and `title` are required. */
export interface PlanItem {
  /** Any text on one line, such as `3`, `1.2` or `PROJ-12`. */
  id: string;
  title: string;
  /** All that the plan says of it, for the agent. Default: its title, tasks and criteria. */
  text?: string;
  /**
   * `done` and `superseded` are behind us. `deferred`, `cancelled`, `blocked` and `awaiting-operator` are left alone, and
   * hold up what needs them. Any other is to be delivered. Default: `todo`.
   */
  status?: string;
  /** The ids of the items that must land first. */
  needs?: string[];
  /** What must be true once it is done. Where an item and one that needs it share a criterion, the later one proves it. */
  criteria?: string[];
  tasks?: { text: string; done: boolean }[];
  /** What others have said of it, such as a stranger's report. Agents get it as data, with no authority. */
  context?: Artifact[];
  /** Where it stands in the plan, for messages. The file is relative to the project. */
  file?: string;
  line?: number;
  /** Why it cannot be delivered as the plan has it. It is then reported as blocked, and costs no call. */
  obstacle?: string;
  /** What commits call it in place of its id, such as `1-2-sign-in`. */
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
  /** What the reader could not place, each with the file and the line. */
  warnings?: string[];
}

/** Where a plan comes from. Ours read files. Write your own for an issue tracker. */
export interface PlanSource {
  /** `dir` is the project, and `path` is what the user named. It must not write. */
  load(dir: string, path: string): Plan | Promise<Plan>;
  /** Marks an item as done, once it has passed on the branch's tip. What it edits in `dir` goes into the item's commit. It may be called twice. */
  tick(dir: string, item: PlanItem): unknown;
}

/** A source that knows its own files. */
export interface PlanFormat extends PlanSource {
  name: string;
  /** `path` exists, is a file or a folder, and is relative to `dir`. */
  recognises(dir: string, path: string): Promise<boolean>;
  /** What is wrong between the plan's files, such as a requirement that no task cites. */
  faults?(dir: string, path: string): Promise<Finding[]>;
}
