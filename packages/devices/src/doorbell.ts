const RINGS = 0;
const ASLEEP = 1;

/** Lets other threads wake the runtime's thread. While that thread is awake, ringing costs only one atomic load. */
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
}
