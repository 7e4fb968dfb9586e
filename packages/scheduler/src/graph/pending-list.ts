import { RETIRED, type TaskState } from "./task-state.js";

/** Tasks in submission order. Retired ones are swept out in bulk, so that removing one takes constant time. */
export class PendingList<T extends { readonly state: TaskState }> {
  /** May hold retired tasks. */
  readonly items: T[] = [];
  /** How many of `items` have not retired. */
  count = 0;
  #head = 0;

  get first(): T | undefined {
    const { items } = this;
    while (this.#head < items.length && items[this.#head].state === RETIRED) this.#head++;
    return this.#head < items.length ? items[this.#head] : undefined;
  }

  add(task: T): void {
    this.items.push(task);
    this.count++;
  }

  /** To be called once for each `add`, after the task has retired. */
  noteRetired(): void {
    const { items } = this;
    if (--this.count > 0 && items.length <= 2 * this.count + 16) return;
    let kept = 0;
    if (this.count > 0) for (const task of items) if (task.state !== RETIRED) items[kept++] = task;
    // Popping keeps the array's storage, which setting its length to 0 would not.
    if (items.length === 1 && kept === 0) items.pop();
    else items.length = kept;
    this.#head = 0;
  }

  oldest(count: number): T[] {
    const { items } = this;
    const found: T[] = [];
    for (let at = this.#head; at < items.length && found.length < count; at++) {
      if (items[at].state !== RETIRED) found.push(items[at]);
    }
    return found;
  }

  /** A snapshot, which stays safe to walk while tasks retire. */
  toArray(): T[] {
    return this.items.filter((task) => task.state !== RETIRED);
  }
}
