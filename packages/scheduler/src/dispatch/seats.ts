import { Heap } from "@millrace/base";
import type { Device } from "../core/device.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import type { Task } from "../graph/task.js";
import { QUEUED } from "../graph/task-state.js";
import { Lane } from "./job.js";

type Concurrency = NonNullable<KernelPlan["concurrency"]>;

interface Parked {
  readonly task: Task;
  /** Its place among the parked tasks of its scope, so that scopes take turns. */
  readonly turn: number;
}

interface WaitingLine {
  readonly heap: Heap<Parked>;
  readonly lastTurns: WeakMap<object, number>;
  /** The turn of the task that left last. A scope that has had nothing parked starts from here. */
  turn: number;
}

/**
 * Holds kernels to their `concurrency`. Beside each lane, such a kernel has that many seats: lanes of their own, for one
 * job each. A task that finds them all taken is parked here, holding nothing, so that other kernels' tasks can pass it.
 */
export class Seats {
  /** Every task checks this, so it is a field and not a getter. */
  hasParked = false;
  /** By the index of the lane that they are beside. They are made as they are needed. */
  readonly #seats = new WeakMap<Concurrency, Lane[][]>();
  readonly #lines = new Map<Concurrency, WaitingLine>();

  constructor(private readonly device: Device) {}

  /** A free seat, beside the lane that has the fewest taken. */
  freeSeat(task: Task): Lane | undefined {
    const concurrency = concurrencyOf(task);
    let rows = this.#seats.get(concurrency);
    if (!rows) this.#seats.set(concurrency, (rows = Array.from({ length: this.device.workers }, () => [])));
    const taken = rows.map((row) => row.reduce((count, seat) => count + Number(!isFree(seat)), 0));
    const fewest = Math.min(...taken);
    if (fewest >= concurrency.limit) return undefined;
    const index = taken.indexOf(fewest);
    if (fewest === rows[index].length) rows[index].push(new Lane(this.device, index, true));
    return rows[index].find(isFree);
  }

  park(task: Task): void {
    const concurrency = concurrencyOf(task);
    let line = this.#lines.get(concurrency);
    if (!line) this.#lines.set(concurrency, (line = { heap: new Heap(byUrgency), lastTurns: new WeakMap(), turn: 0 }));
    const turn = Math.max(line.turn, line.lastTurns.get(task.scope) ?? 0) + 1;
    line.lastTurns.set(task.scope, turn);
    line.heap.push({ task, turn });
    this.hasParked = true;
  }

  /** Takes out every parked task. */
  unparkAll(): Task[] {
    const parked = [...this.#lines.values()].flatMap(({ heap }) => heap.items.map(({ task }) => task));
    this.#lines.clear();
    this.hasParked = false;
    return parked.filter(({ state }) => state === QUEUED);
  }

  /** Takes out a parked task for which there is now a seat. */
  unpark(): Task | undefined {
    for (const [concurrency, line] of this.#lines) {
      const { heap } = line;
      // A task that was cancelled while it was parked is still listed.
      while (heap.items.length > 0 && heap.items[0].task.state !== QUEUED) heap.deleteAt(0);
      const first = heap.items.at(0);
      if (!first) this.#lines.delete(concurrency);
      if (!first || !this.freeSeat(first.task)) continue;
      heap.deleteAt(0);
      line.turn = first.turn;
      return first.task;
    }
    this.hasParked = this.#lines.size > 0;
    return undefined;
  }
}

function concurrencyOf({ work }: Task): Concurrency {
  return work.kernel?.concurrency as Concurrency;
}

function isFree(seat: Lane): boolean {
  return !seat.isReserved && seat.jobs.length === 0;
}

function byUrgency(a: Parked, b: Parked): number {
  return b.task.priority - a.task.priority || a.turn - b.turn || a.task.index - b.task.index;
}
