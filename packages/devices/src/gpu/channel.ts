import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";

/** The ring's size in 64-bit words. It must be a power of two. */
export const RING_WORDS = 2 ** 14;
/** The counters that the two ends write lie on different cache lines. */
const [POSTED, WRITTEN, READ, HEADER_WORDS] = [0, 1, 16, 32];
/** A record starts with its length, and with the number of messages that were posted before it. */
const RECORD_HEADER_WORDS = 2;

/** Turns the commonest items into lists of numbers, and back. */
export interface Codec<T> {
  pack(item: T): readonly number[] | undefined;
  /** The words are those from `at` up to `end`, and are valid only during the call. */
  unpack(words: Float64Array, at: number, end: number): T;
}

/**
 * Carries items from one thread to another, in order. A message costs as much as a tiny kernel, so whatever can be packed
 * goes through a ring in shared memory instead, while that has room. Each end makes its own instance, and only sends or
 * only receives. Nothing here wakes the receiver.
 */
export class Channel<T> {
  readonly #counters: Int32Array;
  /** A record that passes the end of the ring goes on into as much room again, so that every record is in one piece. */
  readonly #ring: Float64Array;
  /** How many messages, and how many words of the ring, this end has sent or received. Both wrap at 32 bits. */
  #messages = 0;
  #words = 0;

  constructor(
    private readonly port: MessagePort,
    private readonly codec: Codec<T>,
    readonly memory = new SharedArrayBuffer(4 * HEADER_WORDS + 2 * 8 * RING_WORDS),
  ) {
    this.#counters = new Int32Array(memory, 0, HEADER_WORDS);
    this.#ring = new Float64Array(memory, 4 * HEADER_WORDS);
  }

  send(item: T): void {
    const words = this.codec.pack(item);
    const unread = (this.#words - Atomics.load(this.#counters, READ)) | 0;
    if (words && unread + RECORD_HEADER_WORDS + words.length <= RING_WORDS) {
      const at = this.#words & (RING_WORDS - 1);
      this.#ring[at] = words.length;
      this.#ring[at + 1] = this.#messages;
      this.#ring.set(words, at + RECORD_HEADER_WORDS);
      this.#words = (this.#words + RECORD_HEADER_WORDS + words.length) | 0;
      Atomics.store(this.#counters, WRITTEN, this.#words);
    } else {
      this.port.postMessage(item);
      Atomics.store(this.#counters, POSTED, (this.#messages = (this.#messages + 1) | 0));
    }
  }

  /** Whether the ring holds a record that has not been received. */
  get hasRecord(): boolean {
    return Atomics.load(this.#counters, WRITTEN) !== this.#words;
  }

  receive(): T | undefined {
    // The message count is read first, so that every record written before one of those messages is visible below.
    const posted = Atomics.load(this.#counters, POSTED);
    const at = this.#words & (RING_WORDS - 1);
    if (this.hasRecord && this.#ring[at + 1] === this.#messages) {
      const length = RECORD_HEADER_WORDS + (this.#ring[at] | 0);
      const item = this.codec.unpack(this.#ring, at + RECORD_HEADER_WORDS, at + length);
      Atomics.store(this.#counters, READ, (this.#words = (this.#words + length) | 0));
      return item;
    }
    const next = posted === this.#messages ? undefined : receiveMessageOnPort(this.port);
    if (next) this.#messages = (this.#messages + 1) | 0;
    return next?.message as T | undefined;
  }
}
