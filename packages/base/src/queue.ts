/** A queue that has held more than this gives its storage up when it is empty. */
const KEPT_LENGTH = 1024;

/** A first-in, first-out queue. A plain array will not do, because `Array.shift` copies a large array every time. */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #head = 0;
  #tail = 0;

  get length(): number {
    return this.#tail - this.#head;
  }

  get first(): T | undefined {
    return this.#tail > this.#head ? this.#items[this.#head] : undefined;
  }

  at(index: number): T | undefined {
    return this.#items[this.#head + index];
  }

  push(item: T): void {
    this.#items[this.#tail++] = item;
  }

  shift(): T | undefined {
    if (this.#tail === this.#head) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    const length = this.#tail - this.#head;
    // Starting again from the front reuses the same few cache lines, and makes no garbage.
    if (length === 0 && this.#items.length <= KEPT_LENGTH) this.#head = this.#tail = 0;
    else if (this.#head >= length && (this.#head >= KEPT_LENGTH || length === 0)) this.#compact();
    return item;
  }

  /** Removes the newest. */
  pop(): T | undefined {
    if (this.length === 0) return undefined;
    const item = this.#items[--this.#tail];
    this.#items[this.#tail] = undefined;
    return item;
  }

  #compact(): void {
    this.#items = this.#items.slice(this.#head, this.#tail);
    this.#tail -= this.#head;
    this.#head = 0;
  }
}
