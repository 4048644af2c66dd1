import { redactAll } from '../assemble.ts';
import type { GoalEvent } from '../goal/events.ts';
import type { GoalState } from '../goal/state.ts';
import { logLines } from '../report/log.ts';
import { liveLine, type Report, showBaseline, showReport } from '../report/terminal.ts';
import { clip } from '../text/clip.ts';
import { logText } from '../text/log.ts';
import type { Redactor } from '../text/redact.ts';

export interface ScreenOptions {
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  format: 'live' | 'plain' | 'json';
  verbose: boolean;
  /** Shows the baseline under the contract, with the output of what fails. */
  baseline: boolean;
  redactor: Redactor;
}

const ERASE_LINE = '\r\x1b[K';
/** Only one row is erased. So wide characters must not wrap, and neither must the `^C` that a terminal echoes. */
const unwrapped = (text: string): string => `\x1b[?7l${text}\x1b[?7h\r`;

/** All that the command prints. */
export class Screen {
  #live?: { state(): GoalState; timer: NodeJS.Timeout };
  #phase = 'starting';
  #baseline = '';
  #unread = false;

  constructor(private readonly options: ScreenOptions) {
    options.stdout.on('error', () => (this.#unread = true));
  }

  /** On a terminal, keeps one line about this goal below all other output. */
  follow(state: () => GoalState): void {
    if (this.options.format !== 'live') return;
    this.#live = { state, timer: setInterval(() => this.#print(), 500).unref() };
    this.#print();
  }

  emit = (raw: GoalEvent): void => {
    const { format, verbose, baseline, redactor } = this.options;
    const event = redactAll(redactor, raw);
    if (format === 'json') {
      this.#json(event);
      return;
    }
    if (event.type === 'phase') this.#phase = event.phase;
    if (event.type === 'turn') this.#phase = 'working';
    if (event.type === 'baseline' && baseline) this.#baseline = `\n${logText(showBaseline(event.baseline))}`;
    // The live line shows the phase, and the report shows the verdict that ends the goal.
    const silent = event.type === 'phase' ? format === 'live' : event.type === 'verdict' && event.verdict === 'met';
    const text = silent ? undefined : logLines(event, { verbose });
    this.#print(event.type === 'contract' ? text + this.#baseline : text);
  };

  finish(raw: Report): void {
    const { stdout, stderr, format, redactor } = this.options;
    const report = redactAll(redactor, raw);
    if (this.#live) stdout.write(ERASE_LINE);
    clearInterval(this.#live?.timer);
    this.#live = undefined;
    const { state, transient: _transient, shared: _shared, ...rest } = report;
    if (format === 'json') {
      const { request, contract, limits, spent } = state ?? {};
      this.#json({ type: 'ended', ...rest, condition: request?.text, contract, limits, spent });
    }
    if (format === 'json' && !this.#unread) return;
    const stream = this.#unread || (report.outcome === 'error' && !state) ? stderr : stdout;
    stream.write(`${this.#phase === 'starting' ? '' : '\n'}${logText(showReport(report))}\n`);
  }

  #json(value: object): void {
    this.options.stdout.write(`${JSON.stringify({ at: new Date().toISOString(), ...value })}\n`);
  }

  #print(text?: string): void {
    const { stdout, redactor } = this.options;
    const lines = text ? `${text}\n` : '';
    const line = this.#live && logText(redactor.redact(liveLine(this.#live.state(), this.#phase)));
    if (line) stdout.write(ERASE_LINE + lines + unwrapped(clip(line, (stdout.columns || 80) - 1)));
    else if (lines) stdout.write(lines);
  }
}
