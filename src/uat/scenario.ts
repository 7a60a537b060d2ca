/** Something about a command's result that a program can test. */
export type Assertion =
  | { type: 'exit-code'; equals: number }
  | { type: 'http-status'; equals: number }
  /** A non-zero exit code, or an HTTP status of 400 or more. */
  | { type: 'fails' }
  | { type: 'output'; includes: string; negated?: boolean; exactly?: boolean };

/** What the document says must happen. Without assertions, only a person can judge it. */
export interface Expectation {
  line: number;
  text: string;
  /** The indexes of the first and the last step that it is about. */
  steps: [first: number, last: number];
  assertions: Assertion[];
  /** Whether the text mentions an error, in which case a failing command does not fail the scenario. */
  allowsError?: boolean;
}

/** A command, or an instruction that only a person can follow. */
export interface ScenarioStep {
  line: number;
  kind: 'command' | 'instruction';
  text: string;
}

/** One acceptance test. */
export interface Scenario {
  /** The id in the document, such as `3` or `UAT-007a`. Otherwise the scenario's position, counted from 1. */
  id: string;
  title: string;
  line: number;
  kind: 'automatable' | 'semi-automated' | 'manual';
  /** Why it is of that kind. */
  reason: string;
  steps: ScenarioStep[];
  expectations: Expectation[];
  /** The names that its commands still need a value for. */
  placeholders: string[];
  /** The environment variables that its commands read, and that are not set. */
  unset: string[];
  /** Why the policy does not let its commands run. */
  held?: string;
}

/** A server that the scenarios need. */
export interface UatService {
  command: string;
  /** The service is ready once this answers with a status below 500. `$PORT` stands for a free port. */
  url: string;
}

/** A user acceptance test document. */
export interface UatPlan {
  /** The document's path, by which findings are located. */
  name: string;
  scenarios: Scenario[];
  /** `held` says why the policy does not let its command run. */
  service?: UatService & { held?: string };
}

export type WrittenScenario = Pick<Scenario, 'id' | 'title' | 'line' | 'steps' | 'expectations'>;

export function commandsOf({ steps }: Pick<Scenario, 'steps'>): string[] {
  return steps.flatMap(({ kind, text }) => (kind === 'command' ? text : []));
}
