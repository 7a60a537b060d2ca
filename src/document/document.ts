import type { Root } from 'mdast';

/** Where something starts. Lines and columns count from 1. */
export interface Position {
  line: number;
  column: number;
}

/** A heading and the content under it. */
export interface Section extends Position {
  title: string;
  /** 1 to 6. */
  depth: number;
  /** The last line with content, in the section or its subsections. */
  endLine: number;
  /** The plain text of the section and its subsections, without their headings. */
  text: string;
}

/** One acceptance criterion. A scenario with all its steps is one, and so is a list item with its nested items. */
export interface Criterion extends Position {
  /** Such as `AC1`, where the document gives one. */
  id?: string;
  text: string;
  endLine: number;
}

/** Something that a story or a document depends on, or blocks. */
export interface Dependency extends Position {
  /** `other` is anything that the document cannot check, such as a library or a team. */
  kind: 'story' | 'epic' | 'file' | 'other';
  /** The id of the story or epic, the file's path, or the text as written. */
  target: string;
  relation: 'needs' | 'blocks';
}

/** A piece of work in a story's task list. */
export interface StoryTask extends Position {
  text: string;
  done: boolean;
  subtasks: StoryTask[];
}

/** A user story. Any part that the document leaves out is absent. */
export interface Story extends Position {
  /** Such as `1.2`, `US-AP-001` or `3`. */
  id?: string;
  /** Its heading, or else its goal. */
  title: string;
  /** The whole "As a …, I want …" sentence. */
  sentence?: string;
  role?: string;
  goal?: string;
  benefit?: string;
  status?: string;
  criteria: Criterion[];
  tasks: StoryTask[];
  dependencies: Dependency[];
  endLine: number;
}

/** A listed requirement. */
export interface Requirement extends Position {
  /** Such as `FR1` or `NFR-002`. */
  id?: string;
  kind: 'functional' | 'non-functional';
  text: string;
  endLine: number;
}

/** A fact about the document, from its front matter, a label or its change log. */
export interface MetadataEntry extends Position {
  value: string;
}

/** A line of prose, with code and URLs blanked out. */
export interface ProseLine extends Position {
  text: string;
  /** True on the first line of a paragraph, list item or table row. */
  opensBlock: boolean;
}

/** What {@link parseDocument} found. */
export interface Document {
  /** The source, with LF line ends and without invisible characters. The tree's offsets refer to it. */
  text: string;
  tree: Root;
  title?: string;
  /** As written, such as `Done` or `ready-for-dev`. */
  status?: string;
  /** Keyed by lower-case name. A synonym of `status`, `version`, `author` or `date` is also stored under that key. */
  metadata: Record<string, MetadataEntry>;
  /** False when the text is clearly in another language. */
  isEnglish: boolean;
  /** In order, at every depth. */
  sections: Section[];
  stories: Story[];
  requirements: Requirement[];
  /** Criteria that belong to no one story. */
  criteria: Criterion[];
  /** Dependencies outside any story. */
  dependencies: Dependency[];
  prose: ProseLine[];
}
