import { CHUNK_BYTES } from "./staging.js";

const [UNDER_WAY, ARRIVED, FAILED] = [0, 1, 2];
/** A waiting thread looks up this often, to see whether its own device is closing. */
const POLL_INTERVAL_MS = 20;

/**
 * How far a download has got, shared with the threads of other GPUs so that they can upload each chunk as soon as it
 * is on the host. It has a word for each chunk, and a last one for the download as a whole.
 */
export class Relay {
  readonly #words: Int32Array;

  constructor(readonly memory: SharedArrayBuffer) {
    this.#words = new Int32Array(memory);
  }

  static ofBytes(bytes: number): Relay {
    return new Relay(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * (Math.ceil(bytes / CHUNK_BYTES) + 1)));
  }

  /** The chunk that starts at this byte is on the host. */
  markArrived(begin: number): void {
    this.#settle(begin / CHUNK_BYTES, ARRIVED);
  }

  /** For the runtime's thread, which hears of a download's end even if the GPU's thread has died. */
  conclude(hasSucceeded: boolean): void {
    for (let word = 0; word < this.#words.length; word++) this.#settle(word, hasSucceeded ? ARRIVED : FAILED);
  }

  /** False if the chunk will never come, or is no longer wanted. */
  waitForChunk(begin: number, isWanted: () => boolean): Promise<boolean> {
    return this.#waitFor(begin / CHUNK_BYTES, isWanted);
  }

  /** A lost device can deliver every chunk, with garbage in them, so only this says that they were right. */
  waitForDownload(isWanted: () => boolean): Promise<boolean> {
    return this.#waitFor(this.#words.length - 1, isWanted);
  }

  #settle(word: number, state: number): void {
    Atomics.store(this.#words, word, state);
    Atomics.notify(this.#words, word);
  }

  async #waitFor(word: number, isWanted: () => boolean): Promise<boolean> {
    while (Atomics.load(this.#words, word) === UNDER_WAY && isWanted()) {
      await Atomics.waitAsync(this.#words, word, UNDER_WAY, POLL_INTERVAL_MS).value;
    }
    return Atomics.load(this.#words, word) === ARRIVED;
  }
}
