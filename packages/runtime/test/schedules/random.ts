/** A seeded source of choices, so that a seed replays a whole run. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
  }

  word() {
    let mixed = (this.#state = (this.#state + 0x7f4a7c15) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return (mixed ^ (mixed >>> 16)) >>> 0;
  }

  /** Both ends included. */
  between(least: number, most: number) {
    return least + (this.word() % (most - least + 1));
  }

  chance(probability: number) {
    return this.word() < probability * 2 ** 32;
  }

  pick<T>(items: readonly T[]) {
    return items[this.word() % items.length];
  }

  words(count: number) {
    return Uint32Array.from({ length: count }, () => this.word());
  }
}
