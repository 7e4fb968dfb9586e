const RINGS = 0;
const ASLEEP = 1;

/** Lets other threads wake one thread. While that thread is awake, ringing costs only one atomic load. */
export class Doorbell {
  readonly #words: Int32Array;
  #listening = false;

  constructor(readonly memory = new SharedArrayBuffer(8)) {
    this.#words = new Int32Array(memory);
  }

  /** Call this after publishing a result, so that the woken thread finds it. */
  ring(): void {
    if (Atomics.load(this.#words, ASLEEP) === 0) return;
    Atomics.store(this.#words, ASLEEP, 0);
    Atomics.add(this.#words, RINGS, 1);
    Atomics.notify(this.#words, RINGS);
  }

  /**
   * Calls `wake` at the next ring. The caller must poll once more after this call, because a result that was published
   * just before it does not ring.
   */
  listen(wake: () => void): void {
    const rings = Atomics.load(this.#words, RINGS);
    Atomics.store(this.#words, ASLEEP, 1);
    if (this.#listening) return;
    this.#listening = true;
    void Promise.resolve(Atomics.waitAsync(this.#words, RINGS, rings).value).then(() => {
      this.#listening = false;
      wake();
    });
  }

  /** Tells ringers that this thread is polling, until it next calls `listen` or `sleep`. */
  silence(): void {
    Atomics.store(this.#words, ASLEEP, 0);
  }

  /** Calls `poll`, and returns its result. If that is false, it first blocks until the next ring, for at most `ms`. */
  sleep(ms: number, poll: () => boolean): boolean {
    const rings = Atomics.load(this.#words, RINGS);
    Atomics.store(this.#words, ASLEEP, 1);
    const hasNews = poll();
    if (!hasNews) Atomics.wait(this.#words, RINGS, rings, ms);
    this.silence();
    return hasNews;
  }
}
