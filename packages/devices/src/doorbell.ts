const RINGS = 0;
const ASLEEP = 1;

/** How other threads wake the runtime's thread. While that thread is polling, ringing costs one load. */
export class Doorbell {
  readonly #words: Int32Array;
  #listening = false;

  constructor(readonly memory = new SharedArrayBuffer(8)) {
    this.#words = new Int32Array(memory);
  }

  /** To be called after the news has been published. */
  ring(): void {
    if (Atomics.load(this.#words, ASLEEP) === 0) return;
    Atomics.store(this.#words, ASLEEP, 0);
    Atomics.add(this.#words, RINGS, 1);
    Atomics.notify(this.#words, RINGS);
  }

  /** Asks for `wake` at the next ring. The caller must look for news once more afterwards, or it may miss some. */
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
