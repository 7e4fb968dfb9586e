interface Event {
  readonly at: number;
  readonly happen: () => void;
}

/** A virtual clock, in milliseconds, and what is due to happen. */
export class Timeline {
  now = 0;
  /** The latest first. Only what is in flight has an event, so the list stays short. */
  readonly #events: Event[] = [];

  /** Events of one moment happen in the order in which they were added. */
  at(time: number, happen: () => void): void {
    // No moment equals NaN, so the clock would never get past such an event.
    if (Number.isNaN(time)) throw new Error("the simulator has computed a time that is not a number");
    const events = this.#events;
    const at = Math.max(time, this.now);
    events.splice(events.findLastIndex((event) => event.at > at) + 1, 0, { at, happen });
  }

  /** Takes back the event that would call this function, if there is one. */
  cancel(happen: () => void): void {
    const index = this.#events.findLastIndex((event) => event.happen === happen);
    if (index >= 0) this.#events.splice(index, 1);
  }

  /** Moves to the next moment at which something happens, and lets all of it happen. False if nothing is due. */
  advance(): boolean {
    const events = this.#events;
    if (events.length === 0) return false;
    this.now = events[events.length - 1].at;
    while (events.at(-1)?.at === this.now) events.pop()?.happen();
    return true;
  }
}

/** Something that does one thing at a time, in the order asked. */
export class Resource {
  freeAt = 0;

  /** Returns when the use ends. */
  use(earliest: number, ms: number): number {
    return (this.freeAt = Math.max(this.freeAt, earliest) + ms);
  }
}
