import { messageOf } from "@millrace/base";
import { CopyError, type CopyRequest, moveBytes, PIECE_BYTES } from "./move-bytes.js";

export const SLOTS_PER_CLIENT = 32;

// The memory holds a cache line of words for the queue as a whole, then a cache line of words for each slot, and then
// each slot's text: its request as JSON, and an error message.
const [POSTED, CLOSED] = [0, 1];
const LINE_WORDS = 16;
const [UNCLAIMED, UNFINISHED, SEQUENCE, URGENT, REQUEST_LENGTH, FAILED, ERROR_LENGTH] = [0, 1, 2, 3, 4, 5, 6];
const REQUEST_BYTES = 3072;
const ERROR_BYTES = 1024;

/**
 * A queue of copy requests in shared memory. Each request is cut into pieces, which any thread may claim. Only one
 * thread posts in a given slot, and reuses it only after every piece has finished. A thread claims a piece before it
 * reads the request, so the slot cannot be reused while it is reading.
 */
export class CopyQueue {
  readonly #slots: number;
  readonly #words: Int32Array;
  readonly #text: Buffer;
  #parsed: { sequence: number; request: CopyRequest } | undefined;

  static allocate(clients: number): SharedArrayBuffer {
    return new SharedArrayBuffer(
      4 * LINE_WORDS + clients * SLOTS_PER_CLIENT * (4 * LINE_WORDS + REQUEST_BYTES + ERROR_BYTES),
    );
  }

  constructor(memory: SharedArrayBuffer) {
    this.#slots = (memory.byteLength - 4 * LINE_WORDS) / (4 * LINE_WORDS + REQUEST_BYTES + ERROR_BYTES);
    this.#words = new Int32Array(memory, 0, LINE_WORDS * (1 + this.#slots));
    this.#text = Buffer.from(memory, this.#words.byteLength);
  }

  /** Adds a request. Urgent requests are served first, and otherwise the oldest is. */
  post(slot: number, request: CopyRequest, urgent: boolean): void {
    const [words, at] = [this.#words, LINE_WORDS * (1 + slot)];
    const pieces = Math.ceil((request.end - request.begin) / PIECE_BYTES);
    words[at + REQUEST_LENGTH] = this.#text.write(JSON.stringify(request), textAt(slot), REQUEST_BYTES, "latin1");
    words[at + URGENT] = Number(urgent);
    words[at + FAILED] = 0;
    words[at + UNFINISHED] = pieces;
    words[at + SEQUENCE] = Atomics.add(words, POSTED, 1);
    Atomics.store(words, at + UNCLAIMED, pieces);
    Atomics.add(words, POSTED, 1);
    Atomics.notify(words, POSTED, pieces);
  }

  /** Resolves or rejects only when no thread touches the request's memory any more. */
  async finished(slot: number): Promise<void> {
    const at = LINE_WORDS * (1 + slot) + UNFINISHED;
    for (let left; (left = Atomics.load(this.#words, at)) > 0;) await Atomics.waitAsync(this.#words, at, left).value;
    this.#throwIfFailed(slot);
  }

  /** Copies the request's pieces on this thread, then blocks until other threads have finished theirs. */
  finishNow(slot: number): void {
    while (this.#copyPiece(slot));
    const at = LINE_WORDS * (1 + slot) + UNFINISHED;
    for (let left; (left = Atomics.load(this.#words, at)) > 0;) Atomics.wait(this.#words, at, left);
    this.#throwIfFailed(slot);
  }

  /** Copies pieces of any request until none is left unclaimed. */
  work(): void {
    for (let slot; (slot = this.#nextSlot()) >= 0;) this.#copyPiece(slot);
  }

  /** The main loop of a copy thread. It sleeps while the queue is empty, and returns once the queue is closed. */
  serve(): void {
    for (;;) {
      const posted = Atomics.load(this.#words, POSTED);
      if (Atomics.load(this.#words, CLOSED) !== 0) return;
      this.work();
      Atomics.wait(this.#words, POSTED, posted);
    }
  }

  close(): void {
    Atomics.store(this.#words, CLOSED, 1);
    Atomics.add(this.#words, POSTED, 1);
    Atomics.notify(this.#words, POSTED);
  }

  #nextSlot(): number {
    const words = this.#words;
    let best = -1;
    for (let at = LINE_WORDS; at < words.length; at += LINE_WORDS) {
      if (Atomics.load(words, at + UNCLAIMED) === 0) continue;
      const precedence =
        best < 0 ? 1 : words[at + URGENT] - words[best + URGENT] || (words[best + SEQUENCE] - words[at + SEQUENCE]) | 0;
      if (precedence > 0) best = at;
    }
    return best < 0 ? -1 : best / LINE_WORDS - 1;
  }

  /** Claims and copies one piece of the slot's request. Returns false if none was left. */
  #copyPiece(slot: number): boolean {
    const [words, at] = [this.#words, LINE_WORDS * (1 + slot)];
    let unclaimed;
    do {
      unclaimed = Atomics.load(words, at + UNCLAIMED);
      if (unclaimed === 0) return false;
    } while (Atomics.compareExchange(words, at + UNCLAIMED, unclaimed, unclaimed - 1) !== unclaimed);
    try {
      const request = this.#requestIn(slot);
      const begin = request.begin + (Math.ceil((request.end - request.begin) / PIECE_BYTES) - unclaimed) * PIECE_BYTES;
      if (Atomics.load(words, at + FAILED) === 0) moveBytes(request, begin, Math.min(request.end, begin + PIECE_BYTES));
    } catch (error) {
      const side = error instanceof CopyError && error.side === "target" ? 2 : 1;
      if (Atomics.compareExchange(words, at + FAILED, 0, side) === 0) {
        words[at + ERROR_LENGTH] = this.#text.write(messageOf(error), textAt(slot) + REQUEST_BYTES, ERROR_BYTES);
      }
    }
    if (Atomics.sub(words, at + UNFINISHED, 1) === 1) Atomics.notify(words, at + UNFINISHED);
    return true;
  }

  #requestIn(slot: number): CopyRequest {
    const at = LINE_WORDS * (1 + slot);
    const sequence = this.#words[at + SEQUENCE];
    if (this.#parsed?.sequence !== sequence) {
      const text = this.#text.toString("latin1", textAt(slot), textAt(slot) + this.#words[at + REQUEST_LENGTH]);
      this.#parsed = { sequence, request: JSON.parse(text) as CopyRequest };
    }
    return this.#parsed.request;
  }

  #throwIfFailed(slot: number): void {
    const at = LINE_WORDS * (1 + slot);
    if (this.#words[at + FAILED] === 0) return;
    const start = textAt(slot) + REQUEST_BYTES;
    const message = this.#text.toString("utf8", start, start + this.#words[at + ERROR_LENGTH]);
    throw new CopyError(this.#words[at + FAILED] === 2 ? "target" : "source", message);
  }
}

function textAt(slot: number): number {
  return slot * (REQUEST_BYTES + ERROR_BYTES);
}
