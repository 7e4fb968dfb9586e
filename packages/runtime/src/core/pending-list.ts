import { RETIRED, type Task } from "./task.js";

/** Tasks in submission order. Retired ones are swept out in bulk, so that removing one takes constant time. */
export class PendingList {
  /** May hold retired tasks. */
  readonly items: Task[] = [];
  /** How many of `items` have not retired. */
  count = 0;
  #head = 0;

  get first(): Task | undefined {
    const { items } = this;
    while (this.#head < items.length && items[this.#head].state === RETIRED) this.#head++;
    return this.#head < items.length ? items[this.#head] : undefined;
  }

  add(task: Task): void {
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

  oldest(count: number): Task[] {
    const { items } = this;
    const found: Task[] = [];
    for (let at = this.#head; at < items.length && found.length < count; at++) {
      if (items[at].state !== RETIRED) found.push(items[at]);
    }
    return found;
  }

  /** A snapshot, which stays safe to walk while tasks retire. */
  toArray(): Task[] {
    return this.items.filter((task) => task.state !== RETIRED);
  }
}
