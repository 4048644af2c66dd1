export function iso(milliseconds) {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, 'Z');
}

/**
 * Time with GitHub's one-second grain. Each act of a person comes a second after everything before it. The clock
 * starts hours back, so that setting a scene does not run it into the future, and catches up at the first request.
 */
export class Clock {
  #offset = 0;
  #last = Date.now() - 6 * 3600_000;
  #live = false;

  now() {
    return Date.now() + this.#offset;
  }

  catchUp() {
    this.#live = true;
  }

  advance(seconds) {
    this.#offset += seconds * 1000;
    this.#last += seconds * 1000;
  }

  stamp() {
    if (this.#live) this.#last = Math.max(this.#last, this.now());
    return iso(this.#last);
  }

  tick(at) {
    if (at) return iso(new Date(at).getTime());
    this.#last += 1000;
    return this.stamp();
  }
}
