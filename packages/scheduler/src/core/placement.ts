import { messageOf } from "@millrace/base";
import type { Graph } from "../graph/graph.js";
import type { Task } from "../graph/task.js";
import { OFFERED, QUEUED, WAITING } from "../graph/task-state.js";
import { eager } from "../policies/eager.js";
import type { Policy, PolicyFactory, PolicyMachine } from "../policies/policy.js";
import type { Device } from "./device.js";
import type { Observers } from "./observers.js";

/**
 * Hands ready tasks to the policy, and takes its choices back. The policy may be a user's, so every answer is checked,
 * and one that throws or breaks the rules is replaced.
 */
export class Placement {
  /** How many tasks are with the policy. */
  offered = 0;
  #policy!: Policy;

  constructor(
    private factory: PolicyFactory,
    private readonly machine: PolicyMachine,
    private readonly graph: Graph,
    private readonly observers: Observers,
  ) {}

  /** Starts a new policy, and tells it of all pending work. */
  restart(): void {
    const { graph } = this;
    try {
      this.#policy = this.factory(this.machine);
    } catch (error) {
      return this.#replace(error);
    }
    graph.onAdded = this.#policy.submitted && ((task) => this.#notifySubmitted(task));
    this.offered = 0;
    const policy = this.#policy;
    for (const task of graph.tasks.toArray()) {
      task.rank = 0;
      if (task.state === OFFERED) graph.putBack(task);
      if (policy === this.#policy) graph.onAdded?.(task);
    }
  }

  /** Gives a ready task to the policy. The caller has checked that some device accepts it. */
  offer(task: Task): void {
    task.moveTo(OFFERED);
    this.offered++;
    try {
      this.#policy.ready(task);
    } catch (error) {
      this.#replace(error);
    }
  }

  /** Takes an offered task back without telling the policy. If the policy returns it later, `next` ignores it. */
  withdraw(task: Task): void {
    this.offered--;
    task.moveTo(WAITING);
  }

  next(device: Device): Task | undefined {
    try {
      while (this.offered > 0) {
        const task = this.#policy.next(device) as Task | undefined;
        if (task === undefined) return undefined;
        if (task.state !== OFFERED && task.outcome !== undefined) continue;
        if (task.state !== OFFERED) throw new Error("it returned something that was not offered to it");
        if (!device.accepts(task)) throw new Error(`it gave ${device.id} the task ${task.id}, which cannot run there`);
        this.offered--;
        task.moveTo(QUEUED);
        return task;
      }
    } catch (error) {
      this.#replace(error);
    }
    return undefined;
  }

  /** Whether the policy lets the task be a follower on the device. Undefined if the policy has no `follow`. */
  mayFollow(task: Task, device: Device): boolean | undefined {
    try {
      return this.#policy.follow?.(task, device);
    } catch (error) {
      this.#replace(error);
      return false;
    }
  }

  /** Whether a task that reads a result of this device will run somewhere else. */
  willLeave(task: Task, device: Device): boolean {
    try {
      return !device.isCandidateFor(task) || (this.#policy.leaves?.(task, device) ?? false);
    } catch (error) {
      this.#replace(error);
      return false;
    }
  }

  #notifySubmitted(task: Task): void {
    try {
      this.#policy.submitted?.(task);
    } catch (error) {
      this.#replace(error);
    }
  }

  #replace(cause: unknown): void {
    if (this.factory === eager) throw cause;
    this.observers.warning?.(`the policy failed, and "eager" takes its place: ${messageOf(cause)}`, cause);
    this.factory = eager;
    this.restart();
  }
}
