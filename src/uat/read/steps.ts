import { splitCommands } from '../policy/shell.js';
import { isRequest } from '../requests.js';
import type { Expectation, ScenarioStep, WrittenScenario } from '../scenario.js';
import { readAssertions } from './assertions.js';
import { type Block, codeIn, LABEL, proseOf } from './blocks.js';
import { COLUMNS, columnOf, type LabelKind, labelKind } from './words.js';

const SHELLS = /^(?:sh|bash|zsh|shell|console|terminal|shell-session|http)$/;
const COMMAND =
  /^(?:\(\s*)?(?:\w+=\S*(?:\s+|$))*(?:[a-z_.~/$][\w./~${}:+-]*(?:\s|$)|\[ |$)|^(?:GET|POST|PUT|PATCH|DELETE|HEAD) |^https?:|^[[<{]+[\w -]+[\]>}]+\//;
const RUN = /\b(?:(?:re-?)?run(?:ning|s)?|execute|invoke|call|send|then)(?: the)?(?: command)?:?\s*$/i;
const OBSERVE = /^(?:verify|check|confirm|observe|ensure|expect|assert|see|then)\b/i;
const STATES_OUTCOME =
  /^(?:it|this|the (?:output|command|response|request|result|exit code|status|server|body)|you (?:should|will) see|prints?|shows?|returns?|outputs?|exits?|responds?|fails?)\b|\bshould\b/i;
const OUTCOME = /^[\s,.]*(?:→|->|=>|[–—-] |and (?=verify|check|confirm|expect)|(?=(?:it )?should|expect))(.+)/i;
const HTTP_LINE = /^(?:GET|POST|PUT|PATCH|DELETE|HEAD) /;
const NEEDS_NO_ONE = /^open (?:a|your|the)(?: new)? (?:terminal|shell)\b/i;

export function readSteps(body: readonly Block[]): Pick<WrittenScenario, 'steps' | 'expectations'> {
  const reader = new StepReader();
  for (const [index, block] of body.entries()) reader.read(block, body[index + 1]);
  const { steps, expectations } = reader;
  // An expectation stated before any step applies to all the steps.
  for (const each of expectations) if (each.steps[1] < 0) each.steps = [0, Math.max(0, steps.length - 1)];
  return { steps, expectations };
}

class StepReader {
  readonly steps: ScenarioStep[] = [];
  readonly expectations: Expectation[] = [];
  #under: LabelKind = 'steps';
  #label = '';
  /** Whether the last block was a label with nothing after it, which a fence then completes. */
  #isOpen = false;
  /** The first of the steps since the last expectation. */
  #first = 0;
  #hasExpected = false;

  read(block: Block, next: Block | undefined): void {
    const wasOpen = this.#isOpen;
    this.#isOpen = false;
    if (block.kind === 'table') this.#table(block);
    else if (block.kind === 'fence') this.#fence(block, wasOpen);
    else if (block.kind === 'heading') this.#enter(labelKind(block.text) ?? 'steps', block.text, true);
    else this.#text(block, next);
  }

  #enter(kind: LabelKind, label: string, isOpen: boolean): void {
    this.#under = kind;
    this.#label = label;
    this.#isOpen = isOpen;
  }

  #text({ text, line, item }: Extract<Block, { kind: 'text' }>, next: Block | undefined): void {
    const [, label = text, value = ''] = LABEL.exec(text) ?? [];
    const mayBeLabel = label !== text || /^(?:expected )?\S+$/i.test(text);
    // "Result:" usually records what happened. It is an expectation only if it contains inline code.
    const kind = /^result$/i.test(label) && value.includes('`') ? 'expected' : mayBeLabel && labelKind(label);
    if (kind) {
      // A label with a value covers only its line, unless it is an expectation followed by a list or a fence of output.
      const goesOn = !value || (kind === 'expected' && !item && (next?.kind !== 'text' || next.item));
      this.#enter(goesOn ? kind : 'steps', label, !value);
      if (value && kind === 'expected') this.#expect(line, label, value);
      if (value && kind === 'steps') this.#act(line, value, next?.kind === 'fence' ? 'caption' : 'step', true);
    } else if (/^if\b/i.test(text) && !item) {
      this.#enter('notes', '', false);
    } else if (this.#under !== 'notes' && !this.#addToRequest(label, value, next)) {
      const startsOutput = next?.kind === 'fence' && !SHELLS.test(next.language) && text.endsWith(':');
      const runs = codeIn(text).some(({ before }) => /^(?:\w+[,:]? ){0,2}run:?\s*$/i.test(before));
      const isOutcome = !runs && (this.#under === 'expected' || (this.steps.length > 0 && STATES_OUTCOME.test(text)));
      if (isOutcome && startsOutput) this.#enter('expected', text, true);
      else if (isOutcome && !(next?.kind === 'fence' && text.endsWith(':'))) this.#expect(line, '', text);
      else if (!isOutcome) this.#act(line, text, next?.kind === 'fence' ? 'caption' : item ? 'step' : 'prose', false);
    }
  }

  /** "Body:" and "Header:" complete the request above them. */
  #addToRequest(label: string, value: string, next: Block | undefined): boolean {
    const request = this.steps.at(-1);
    const part = codeIn(value)[0]?.code ?? (next?.kind === 'fence' ? next.text : value);
    if (!request || !/^(?:request )?(?:body|payload|headers?)$/i.test(label) || !HTTP_LINE.test(request.text))
      return false;
    request.text = /header/i.test(label)
      ? request.text.replace(/\n|$/, (end) => `\n${part}${end}`)
      : `${request.text}\n\n${part}`;
    if (!value) this.#enter('notes', '', false);
    return true;
  }

  #act(line: number, text: string, place: 'step' | 'caption' | 'prose', isCommandPlace: boolean): void {
    const spans = codeIn(text);
    const isOnlyCode = /^§\.?$/.test(proseOf(text));
    const commands = spans.filter(({ code, before, after }) => {
      const standsAlone = isOnlyCode || /:\s*$/.test(before) || (!before && OUTCOME.test(after));
      const hasArguments = code.includes(' ') || code.startsWith('./');
      const isPlaced = RUN.test(before) || ((standsAlone || isCommandPlace) && (hasArguments || isRequest(code)));
      return isPlaced && COMMAND.test(code) && !/^\w+:\s/.test(code) && !/navigate|browser|visit|open\b/i.test(before);
    });
    for (const { code } of commands) this.#add(line, 'command', code);
    for (const { code, before } of commands.length > 0 ? spans : []) {
      this.#addToRequest(/(\w+):?\s*$/.exec(before)?.[1] ?? '', code, undefined);
    }
    const outcome = OUTCOME.exec(commands.at(-1)?.after ?? '')?.[1];
    if (outcome) this.#expect(line, '', outcome.trim());
    if (commands.length > 0 || place === 'caption' || NEEDS_NO_ONE.test(text)) return;
    // Prose after a command may be an expectation, so it is reported even if it yields no assertion.
    const mayBeExpected = place === 'prose' && this.steps.length > 0 && !this.#hasExpected && !LABEL.test(text);
    if (OBSERVE.test(text) ? place === 'step' || this.steps.length > 0 : mayBeExpected) this.#expect(line, '', text);
    else if (place === 'step') this.#add(line, 'instruction', text);
  }

  #fence({ text, line, language }: Extract<Block, { kind: 'fence' }>, followsLabel: boolean): void {
    const isShell = SHELLS.test(language);
    const hasPrompt = /^\s*\$ /m.test(text);
    if (this.#under === 'notes') return;
    if (
      this.#under === 'expected' &&
      !hasPrompt &&
      (followsLabel || !isShell) &&
      !(isShell && /^verify/i.test(this.#label))
    ) {
      this.#expectOutput(line, text);
    } else if (HTTP_LINE.test(text) && !/\n(?:GET|POST|PUT|PATCH|DELETE|HEAD) /.test(text)) {
      this.#add(line + 1, 'command', text.trim());
    } else if (hasPrompt) {
      this.#session(text, line + 1);
    } else if (isShell || (!language && COMMAND.test(text.replace(/^(?:\s*#.*\n)*/, '').trim()))) {
      for (const part of splitCommands(text)) {
        const [, label = '', value = ''] = LABEL.exec(part.text) ?? [];
        if (!part.text.startsWith('#')) this.#add(line + part.line, 'command', part.text);
        else if (value && labelKind(label) === 'expected') this.#expect(line + part.line, label, value);
      }
    } else this.#add(line, 'instruction', text);
  }

  /** Reads a terminal transcript, in which each `$` line is followed by its output. */
  #session(text: string, firstLine: number): void {
    let line = firstLine;
    for (const [index, exchange] of text.split(/^[ \t]*\$ /m).entries()) {
      const command = index > 0 ? splitCommands(exchange)[0]?.text : undefined;
      if (command) {
        this.#add(line, 'command', command);
        const output = exchange.trimStart().slice(command.length).trim();
        if (output) this.#expectOutput(line + 1, output);
      }
      line += exchange.split('\n').length - 1;
    }
  }

  #table({ header, rows }: Extract<Block, { kind: 'table' }>): void {
    const expected = columnOf(header, COLUMNS.expected);
    const named = columnOf(header, COLUMNS.action);
    const action = named >= 0 ? named : expected > 0 ? expected - 1 : -1;
    for (const { line, cells } of rows) {
      const [first = '', second = ''] = cells;
      if (expected < 0 && labelKind(first))
        this.#text({ kind: 'text', line, level: 0, text: `${first}: ${second}` }, undefined);
      else if (cells[action])
        this.#act(line, cells[action], 'step', /command|request|команда/i.test(header[action] ?? ''));
      if (cells[expected]) this.#expect(line, header[expected] ?? '', cells[expected]);
    }
  }

  #add(line: number, kind: ScenarioStep['kind'], text: string): void {
    if (this.#hasExpected) this.#first = this.steps.length;
    this.#hasExpected = false;
    this.#under = 'steps';
    this.steps.push({ line, kind, text });
  }

  #expect(line: number, label: string, value: string): void {
    const indexOf = (code: string) =>
      this.steps.slice(-50).findLastIndex(({ kind, text }) => kind === 'command' && ` ${text} `.includes(` ${code} `));
    const opening = codeIn(value).find(({ before, after }) => !before && after.length > 1);
    const own = opening ? indexOf(opening.code) : -1;
    const numbered = Number(/^step (\d+)\b/i.exec(value)?.[1]) - 1;
    const named = own >= 0 ? own + Math.max(0, this.steps.length - 50) : this.steps[numbered] && numbered;
    const last = named ?? this.steps.length - 1;
    const step = this.steps[last];
    // A command that the scenario never runs, or a person's action, leaves no output to check.
    const isCheckable =
      step?.kind !== 'instruction' && !(opening && own < 0 && /^\s*(?:shows|displays|prints)/.test(opening.after));
    const context = { isRequest: isRequest(step?.text ?? ''), isCommand: (code: string) => indexOf(code) >= 0 };
    const read = isCheckable ? readAssertions(label || this.#label, value, context) : { assertions: [] };
    const text = /^expected(?: results?)?$|^$/i.test(label) ? value : `${label}: ${value}`;
    if (/^[_*].*[_*]$/.test(value)) return;
    this.#hasExpected = true;
    this.expectations.push({ line, text, steps: [named ?? this.#first, last], ...read });
  }

  #expectOutput(line: number, text: string): void {
    if (!text.trim()) return;
    this.#hasExpected = true;
    const allowsError = /\berror\b|❌/i.test(`${this.#label} ${text}`);
    this.expectations.push({
      line,
      text: `Expected output: ${text}`,
      steps: [this.#first, this.steps.length - 1],
      assertions: this.steps.at(-1)?.kind === 'instruction' ? [] : [{ type: 'output', includes: text }],
      ...(allowsError && { allowsError }),
    });
  }
}
