import { ChurnMap, MillraceError, Queue, type Shape } from "@millrace/base";
import { type DataHandle, type Endpoint, type Residency, WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Lifecycle } from "../core/lifecycle.js";
import type { EncodedParams } from "../executor/program.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import { NO_PARAMS, type Task } from "../graph/task.js";
import { ACTIVE, QUEUED } from "../graph/task-state.js";
import { Work } from "../graph/work.js";
import { type StepContext, stepOf } from "./step.js";

/** Enough to keep the copy threads and every link busy, while bounding the memory that transfers pin. */
const MAX_ACTIVE = 32;

/** Runs the runtime's own steps, each scope's oldest first and the scopes in turn. They take no slot of any window. */
export class StepRunner implements StepContext {
  /** Steps that were told to wait, and are asked again after every event. */
  blocked: Task[] = [];
  /** By scope, the steps that wait to start. `#turns` lists those scopes, the next one first. */
  readonly #queues = new ChurnMap<object, Queue<Task>>();
  readonly #turns = new Queue<object>();
  #copying = 0;

  constructor(
    readonly residency: Residency,
    readonly devices: readonly Device[],
    private readonly lifecycle: Lifecycle,
    readonly hostCopies: boolean,
  ) {}

  offer(task: Task): void {
    task.moveTo(QUEUED);
    if (task.work.step?.isInstant) return this.#attempt(task);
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

  copy(
    task: Task,
    handle: DataHandle,
    source: Endpoint,
    target: Endpoint,
    shape: Shape,
    succeed?: () => void,
    repeats?: readonly number[],
  ): "started" {
    const { residency, lifecycle } = this;
    task.moveTo(ACTIVE);
    this.#copying++;
    const done = (error?: MillraceError): void => {
      this.#copying--;
      if (error?.code === "DEVICE_LOST") return lifecycle.putBack(task);
      if (error) return lifecycle.fail(task, error);
      succeed?.();
      lifecycle.succeed(task);
    };
    residency.transfers.copy(handle, source, target, shape, task.index, done, repeats);
    return "started";
  }

  runAsKernel(task: Task, kernel: KernelPlan, params: EncodedParams, device: Device): "started" {
    const { name, modes, step } = task.work;
    // A kernel needs all of its operands' values, whatever the step could do without.
    task.work = new Work(name, modes, { kernel, step: { ...step, ignoresPoison: false } });
    task.params = params;
    task.constraints = { ...task.constraints, on: device.id };
    this.lifecycle.putBack(task);
    return "started";
  }

  /** Undoes `runAsKernel`, for a task that its device no longer accepts. */
  runAsStepAgain(task: Task): void {
    const { name, modes, step } = task.work;
    task.work = new Work(name, modes, { step });
    task.params = NO_PARAMS;
    this.lifecycle.putBack(task);
  }

  #attempt(task: Task): void {
    const { lifecycle } = this;
    if (task.state !== QUEUED || !lifecycle.admit(task)) return;
    const result = stepOf(task)?.run?.(task, this) ?? "done";
    if (result === "done") lifecycle.succeed(task);
    else if (result === WAIT) this.blocked.push(task);
    else if (result instanceof MillraceError) lifecycle.fail(task, result);
  }
}
