import { stripVTControlCharacters } from 'node:util';

/** How much of the end of an over-long line is kept. */
const ENDING = 150;
/** No other program stamps its lines with seven decimals, so these are never the output's own data. */
const RUNNER_STAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z(?: |$)/;
const WORD = /[\w+/=.-]/;

export interface Row {
  text: string;
  number: number;
  /** A carriage return ended it, so a terminal would have written over it. */
  overwritten: boolean;
}

/** Takes off what is never part of the output's meaning: colours, byte order marks and the runner's timestamp. */
export function undecorate(text: string): string {
  const bare = text.includes('\uFEFF') ? text.replaceAll('\uFEFF', '') : text;
  const unstamped = bare.charCodeAt(27) === 90 && RUNNER_STAMP.test(bare) ? bare.slice(29) : bare;
  return unstamped.includes('\x1b') ? stripVTControlCharacters(unstamped) : unstamped;
}

/** Shortens a line to about `width`. It cuts between words, because half of a secret would escape redaction. */
export function clip(text: string, width: number): string {
  if (text.length <= width) return text;
  const ending = Math.min(ENDING, width >> 2);
  return join(text.slice(0, width - ending), text.slice(text.length - ending));
}

function join(head: string, tail: string): string {
  let end = head.length;
  while (end > Math.max(head.length >> 1, head.length - ENDING) && WORD.test(head.charAt(end - 1))) end--;
  let start = 0;
  while (start < tail.length && WORD.test(tail.charAt(start))) start++;
  return `${head.slice(0, end)}[…]${tail.slice(start).replace(/^\[…\]/, '')}`;
}

/** Splits chunks at line feeds and carriage returns, holding little more than `width` characters of any line. */
export class RowSplitter {
  /** Some line was longer than `width`. */
  clipped = false;
  private head = '';
  private tail = '';
  private number = 1;
  private afterReturn = false;

  constructor(
    private readonly width: number,
    private readonly emit: (row: Row) => void,
  ) {}

  push(chunk: string): void {
    let feed = chunk.indexOf('\n');
    let back = chunk.indexOf('\r');
    let from = 0;
    while (feed >= 0 || back >= 0) {
      const isFeed = back < 0 || (feed >= 0 && feed < back);
      const at = isFeed ? feed : back;
      this.append(chunk.slice(from, at));
      from = at + 1;
      if (isFeed) {
        this.flush(false);
        this.number++;
        feed = chunk.indexOf('\n', from);
      } else {
        this.afterReturn = true;
        back = chunk.indexOf('\r', from);
      }
    }
    this.append(chunk.slice(from));
  }

  end(): void {
    if (this.head) this.flush(false);
  }

  private append(piece: string): void {
    if (!piece) return;
    if (this.afterReturn) {
      // Colour codes alone write over nothing.
      if (piece.length < 20 && !undecorate(piece)) return;
      if (this.head) this.flush(true);
      this.afterReturn = false;
    }
    const room = this.width - this.head.length;
    if (piece.length <= room) this.head += piece;
    else {
      this.head += piece.slice(0, room);
      this.tail = (this.tail + piece.slice(Math.max(room, piece.length - ENDING))).slice(-ENDING);
      this.clipped = true;
    }
  }

  private flush(overwritten: boolean): void {
    const text = this.tail ? join(this.head, this.tail) : this.head;
    this.head = '';
    this.tail = '';
    this.afterReturn = false;
    this.emit({ text: undecorate(text), number: this.number, overwritten });
  }
}
