/** A binary heap, least first. */
export class Heap<T> {
  /** In heap order. */
  readonly items: T[] = [];

  constructor(
    private readonly order: (a: T, b: T) => number,
    /** Called whenever an item gets a new index, so that the owner can pass it to `deleteAt` or `reorderAt`. */
    private readonly moved?: (item: T, at: number) => void,
  ) {}

  push(item: T): void {
    this.reorderAt(this.items.push(item) - 1);
  }

  deleteAt(at: number): void {
    const { items } = this;
    const last = items.pop() as T;
    if (at === items.length) return;
    items[at] = last;
    this.reorderAt(at);
  }

  /** Restores heap order after the key of the item at `from` has changed. */
  reorderAt(from: number): void {
    const { items, order } = this;
    const item = items[from];
    let at = from;
    for (; at > 0 && order(item, items[(at - 1) >> 1]) < 0; at = (at - 1) >> 1) this.#put(items[(at - 1) >> 1], at);
    for (let child = 2 * at + 1; child < items.length; at = child, child = 2 * at + 1) {
      if (child + 1 < items.length && order(items[child + 1], items[child]) < 0) child++;
      if (order(items[child], item) >= 0) break;
      this.#put(items[child], at);
    }
    this.#put(item, at);
  }

  #put(item: T, at: number): void {
    this.items[at] = item;
    this.moved?.(item, at);
  }
}
