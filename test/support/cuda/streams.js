// Streams that are really asynchronous: work runs only when the host asks after it, in a seeded order that respects
// nothing but each stream's own order and events.
//
// Vector clocks say what is certain to have ended, whatever the order was. A clock maps a stream to a count of its
// operations. Each operation has one, and so has the host, which learns from events and from calls that block.

/**
 * A host would have seen long work running for many polls, and its timers would have fired meanwhile. So after such work,
 * this many polls find nothing.
 */
const LONG_WORK = { ms: 20, polls: 1024 };

function join(clock, other) {
  for (const [stream, tick] of other) if (tick > (clock.get(stream) ?? 0)) clock.set(stream, tick);
}

/** Whether the operation is certain to have ended at that clock. */
export function covers(clock, { stream, tick }) {
  return (clock.get(stream) ?? 0) >= tick;
}

export class Streams {
  #streams = [];
  #host = new Map();
  #seed;
  #blindPolls = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  create(context) {
    const stream = { context, queue: [], clock: new Map(), last: undefined };
    this.#streams.push(stream);
    return stream;
  }

  /** `run` is called with the operation. `after` is an operation of any stream that must end first. */
  enqueue(stream, name, run, after) {
    const tick = (stream.clock.get(stream) ?? 0) + 1;
    stream.clock.set(stream, tick);
    join(stream.clock, this.#host);
    if (after) join(stream.clock, after.clock);
    stream.last = { name, stream, tick, clock: new Map(stream.clock), run, after, endedAt: undefined };
    stream.queue.push(stream.last);
    return stream.last;
  }

  /** Lets some work run, or none, and tells the host whether the operation has ended. */
  poll(operation) {
    if (this.#blindPolls-- > 0) return false;
    const start = performance.now();
    const steps = [0, 1, 3, Infinity][this.#random(4)];
    for (let step = 0; step < steps && operation.endedAt === undefined; step++) this.#step();
    this.#blindPolls = performance.now() - start > LONG_WORK.ms ? LONG_WORK.polls : 0;
    if (operation.endedAt === undefined || this.#blindPolls > 0) return false;
    join(this.#host, operation.clock);
    return true;
  }

  /** Blocks the host until the context's streams are idle. */
  drain(context) {
    for (const { last } of this.#streamsOf(context)) if (last) while (!this.poll(last));
  }

  /** Ends the context's work without running it. */
  abandon(context) {
    for (const stream of this.#streamsOf(context)) {
      for (const operation of stream.queue.splice(0)) operation.endedAt = performance.now();
      this.#host.set(stream, stream.last?.tick ?? 0);
    }
    this.#streams = this.#streams.filter((stream) => stream.context !== context);
  }

  isSeenToEnd(operation) {
    return covers(this.#host, operation);
  }

  /** Whether the operation is ordered before all work that is queued, and all that ever will be. */
  isPast(operation) {
    return (
      this.isSeenToEnd(operation) && this.#streams.every(({ queue }) => !queue[0] || covers(queue[0].clock, operation))
    );
  }

  #streamsOf(context) {
    return this.#streams.filter((stream) => stream.context === context);
  }

  #step() {
    const ready = this.#streams.filter(
      ({ queue: [next] }) => next && (!next.after || next.after.endedAt !== undefined),
    );
    const { queue } = ready[this.#random(ready.length)];
    const [operation] = queue;
    try {
      operation.run?.(operation);
    } finally {
      queue.shift();
      // An operation may be remembered for long, and must not keep all those before it alive.
      Object.assign(operation, { endedAt: performance.now(), run: undefined, after: undefined });
    }
  }

  #random(limit) {
    this.#seed = (Math.imul(this.#seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.#seed / 2 ** 32) * limit);
  }
}
