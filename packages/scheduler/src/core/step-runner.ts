import { type Datum, MillraceError, type Place, type Shape, WAIT } from "@millrace/memory";
import type { Core } from "./core.js";
import { Queue } from "./queue.js";
import { IN_FLIGHT, QUEUED, type Step, type Task } from "./task.js";

/** Enough to keep the copy threads and every link busy, while bounding the memory that transfers pin. */
const MAX_ACTIVE = 32;

/** Runs the runtime's own steps, oldest first. They take no slot of any window. */
export class StepRunner {
  /** Steps that were told to wait, and are asked again after every event. */
  blocked: Task[] = [];
  readonly #queue = new Queue<Task>();
  #copying = 0;

  constructor(private readonly core: Core) {}

  offer(task: Task): void {
    task.state = QUEUED;
    if (task.work.step?.instant) this.#attempt(task);
    else this.#queue.push(task);
  }

  advance(): void {
    if (this.blocked.length > 0) {
      const { blocked } = this;
      this.blocked = [];
      for (const task of blocked) this.#attempt(task);
    }
    while (this.#queue.length > 0 && this.#copying + this.blocked.length < MAX_ACTIVE) {
      this.#attempt(this.#queue.shift() as Task);
    }
  }

  /** Ends a step with one copy. `succeed` runs while both ends are still pinned. */
  copy(task: Task, datum: Datum, source: Place, target: Place, shape: Shape, succeed?: () => void): "started" {
    const { residency, lifecycle } = this.core;
    task.state = IN_FLIGHT;
    this.#copying++;
    residency.transfers.copy(datum, source, target, shape, task.index, (error) => {
      this.#copying--;
      if (error?.code === "DEVICE_LOST") return lifecycle.putBack(task);
      if (error) return lifecycle.fail(task, error);
      succeed?.();
      lifecycle.succeed(task);
    });
    return "started";
  }

  #attempt(task: Task): void {
    const { lifecycle } = this.core;
    if (task.state !== QUEUED || !lifecycle.admit(task)) return;
    const result = (task.work.step as Step).run(task, this.core);
    if (result === "done") lifecycle.succeed(task);
    else if (result === WAIT) this.blocked.push(task);
    else if (result instanceof MillraceError) lifecycle.fail(task, result);
  }
}
