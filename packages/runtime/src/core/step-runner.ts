import { ChurnMap, MillraceError, Queue, type Shape } from "@millrace/base";
import { type Datum, type Place, WAIT } from "@millrace/memory";
import type { Core } from "./core.js";
import { IN_FLIGHT, QUEUED, type Step, type Task } from "./task.js";

/** Enough to keep the copy threads and every link busy, while bounding the memory that transfers pin. */
const MAX_ACTIVE = 32;

/** Runs the runtime's own steps, each scope's oldest first and the scopes in turn. They take no slot of any window. */
export class StepRunner {
  /** Steps that were told to wait, and are asked again after every event. */
  blocked: Task[] = [];
  /** By scope, the steps that wait to start. `#turns` lists those scopes, the next one first. */
  readonly #queues = new ChurnMap<object, Queue<Task>>();
  readonly #turns = new Queue<object>();
  #copying = 0;

  constructor(private readonly core: Core) {}

  offer(task: Task): void {
    task.state = QUEUED;
    if (task.work.step?.instant) return this.#attempt(task);
    let queue = this.#queues.get(task.scope);
    if (!queue) {
      this.#queues.set(task.scope, (queue = new Queue()));
      this.#turns.push(task.scope);
    }
    queue.push(task);
  }

  advance(): void {
    if (this.blocked.length > 0) {
      const { blocked } = this;
      this.blocked = [];
      for (const task of blocked) this.#attempt(task);
    }
    while (this.#turns.length > 0 && this.#copying + this.blocked.length < MAX_ACTIVE) {
      const scope = this.#turns.shift() as object;
      const queue = this.#queues.get(scope) as Queue<Task>;
      const task = queue.shift() as Task;
      if (queue.length > 0) this.#turns.push(scope);
      else this.#queues.delete(scope);
      this.#attempt(task);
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
