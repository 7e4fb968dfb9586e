import { RETIRED, type TaskState } from "./task-state.js";

const NONE: never[] = [];

/** Tasks in submission order. Retired ones are swept out in bulk, so that removing one takes constant time. */
export class PendingList<T extends { readonly state: TaskState }> {
  /** How many of its tasks have not retired. */
  count = 0;
  /** Most operands have one pending use at a time. Keeping it here saves them an array, and the cache misses of one. */
  #only: T | undefined = undefined;
  /** Empty while `#only` is set. It may hold retired tasks. */
  #items: T[] = NONE;
  #head = 0;

  get first(): T | undefined {
    if (this.#only) return this.#only.state === RETIRED ? undefined : this.#only;
    const items = this.#items;
    while (this.#head < items.length && items[this.#head].state === RETIRED) this.#head++;
    return this.#head < items.length ? items[this.#head] : undefined;
  }

  /** Counts back from the newest task, which is 0. Retired tasks may be among those that it gives. */
  fromEnd(distance: number): T | undefined {
    if (this.#only) return distance === 0 ? this.#only : undefined;
    const items = this.#items;
    return distance < items.length ? items[items.length - 1 - distance] : undefined;
  }

  add(task: T): void {
    if (this.count++ === 0) this.#only = task;
    else if (!this.#only) this.#items.push(task);
    else {
      this.#items = [this.#only, task];
      this.#only = undefined;
    }
  }

  /** To be called once for each `add`, after the task has retired. */
  noteRetired(): void {
    if (--this.count === 0) {
      this.#only = undefined;
      this.#items = NONE;
      this.#head = 0;
    } else if (this.#items.length > 2 * this.count + 16) this.#sweep();
  }

  oldest(count: number): T[] {
    if (this.#only) return this.toArray().slice(0, count);
    const items = this.#items;
    const found: T[] = [];
    for (let at = this.#head; at < items.length && found.length < count; at++) {
      if (items[at].state !== RETIRED) found.push(items[at]);
    }
    return found;
  }

  /** A snapshot, which stays safe to walk while tasks retire. */
  toArray(): T[] {
    return (this.#only ? [this.#only] : this.#items).filter((task) => task.state !== RETIRED);
  }

  #sweep(): void {
    this.#items = this.toArray();
    this.#head = 0;
  }
}
