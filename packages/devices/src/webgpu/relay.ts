import { CHUNK_BYTES } from "./staging.js";

const [UNDER_WAY, ARRIVED, FAILED] = [0, 1, 2];
/** How often a waiting thread wakes to check whether its own device is closing. */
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

  /** Announces that the chunk that starts at byte `begin` is on the host. */
  markArrived(begin: number): void {
    this.#settle(begin / CHUNK_BYTES, ARRIVED);
  }

  /**
   * Publishes the outcome of the whole download. The runtime's thread calls this, because it learns the outcome even if
   * the downloading GPU's thread has died.
   */
  finish(hasSucceeded: boolean): void {
    for (let word = 0; word < this.#words.length; word++) this.#settle(word, hasSucceeded ? ARRIVED : FAILED);
  }

  /** Resolves with true once the chunk is on the host, or false if the download fails or `isWanted` turns false. */
  waitForChunk(begin: number, isWanted: () => boolean): Promise<boolean> {
    return this.#waitFor(begin / CHUNK_BYTES, isWanted);
  }

  /**
   * Resolves with whether the whole download succeeded. Waiting for every chunk is not enough, because a lost device
   * can deliver all of them filled with garbage.
   */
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
