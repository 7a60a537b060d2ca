import type { Artifact } from '../../core/gate.js';

/** A story as loaded from a `StorySource`, before delivery. */
export interface PlannedStory {
  /** Such as `1.2`. */
  id: string;
  /** Such as `1-2-sign-in`. It names the story in commits and refs. */
  key: string;
  title: string;
  /** In lower case with hyphens, such as `ready-for-dev`. `backlog` has no file yet. */
  status: string;
  /** Where its file is, or will be, relative to the project. */
  file: string;
  /** The text of its file, or for a `backlog` story its part of the epics file. */
  content: string;
  /** For a story with no file yet, the file that outlines it, and the line. */
  outline?: { file: string; line: number };
  /** The ids of the stories that it needs. */
  needs: string[];
  /** Why it cannot be delivered as it stands, such as two files that could be meant. It is then reported as blocked. */
  obstacle?: string;
}

/** An epic as loaded from a `StorySource`, before delivery. */
export interface PlannedEpic {
  id: string;
  name: string;
  /** What its stories are for. */
  goal?: string;
  /** In the order of delivery. */
  stories: PlannedStory[];
  /** The ids of the epics that must be delivered first. */
  needs?: string[];
  /** The status of stories in other epics, by id. */
  others: Record<string, string>;
  /** The architecture as one document. Shards are concatenated. */
  architecture?: Artifact;
  /** The PRD, and each file of the architecture, named by their paths. */
  background?: Artifact[];
  /** The files that say what is to be done, relative to the project: its stories, its epics file and the sprint status. */
  files?: string[];
  /** The folder for metrics and the decision log, relative to the project. */
  records: string;
  /** Warnings about files that look like stories but match none, and about sources that disagree. */
  unplaced: string[];
}

/** Where stories come from. The default reads the project's files; write your own for an issue tracker. */
export interface StorySource {
  load(dir: string, epic: string): Promise<PlannedEpic>;
  /** Marks a story as done, with markdown on its work and its review. It may be called twice. Files that it edits are committed. */
  complete(dir: string, story: PlannedStory, record: { work: string; review: string }): Promise<void>;
}
