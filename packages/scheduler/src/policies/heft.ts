import { Queue } from "@millrace/base";
import { type FairShare, fairSharesOf } from "./fair-share.js";
import { candidatesFor, planHeft } from "./heft-plan.js";
import type { Policy, PolicyDevice, PolicyMachine, PolicyTask } from "./policy.js";
import { Replanning } from "./replanning.js";
import { TaskQueue } from "./task-queue.js";

/** Plans all submitted tasks with HEFT and keeps to the plan, until new tasks or new costs call for another. */
export class Heft implements Policy {
  readonly #replanning: Replanning;
  readonly #shares: FairShare[];
  #deviceOf = new WeakMap<PolicyTask, PolicyDevice>();
  /** By device index: its tasks in the order of the plan, and those of them that are ready. */
  #planned: Queue<PolicyTask>[] = [];
  #offered: TaskQueue[] = [];

  constructor(private readonly machine: PolicyMachine) {
    this.#replanning = new Replanning(machine);
    this.#shares = fairSharesOf(machine);
    this.#forgetPlan();
  }

  ready(task: PolicyTask): void {
    const planned = this.#deviceOf.get(task);
    const device = planned && task.canRunOn(planned) ? planned : this.#soonestFor(task);
    this.#offered[device.index].push(task);
  }

  next(device: PolicyDevice): PolicyTask | undefined {
    this.#replanIfStale();
    const offered = this.#offered[device.index];
    return offered.first && this.#mustWait(offered.first, device) ? undefined : offered.shift();
  }

  follow(task: PolicyTask, device: PolicyDevice): boolean {
    const offered = this.#offered[device.index];
    if ((offered.first ?? task).priority > task.priority || offered.hasOtherScopeThan(task)) return false;
    return device.workers > 1 ? this.#deviceOf.get(task) === device : this.#dueOn(device) === task;
  }

  leaves(task: PolicyTask, device: PolicyDevice): boolean {
    return (this.#deviceOf.get(task) ?? device) !== device;
  }

  /** The device's first planned task that has not started. */
  #dueOn(device: PolicyDevice): PolicyTask | undefined {
    const planned = this.#planned[device.index];
    while (planned.first && !planned.first.pending) planned.shift();
    return planned.first;
  }

  /**
   * Whether the device should stay idle for a planned task that is not ready yet. It does so only while something is in
   * flight or another device can start its own planned task, so that the plan cannot stall.
   */
  #mustWait(task: PolicyTask, device: PolicyDevice): boolean {
    const { machine } = this;
    const due = this.#dueOn(device);
    if (device.workers > 1 || !due || machine.isOffered(due) || task.priority > due.priority) return false;
    // One scope must not keep the device idle while another has work for it.
    if (this.#offered[device.index].hasOtherScopeThan(due)) return false;
    const isDue = (other: PolicyDevice): boolean => {
      const { first } = this.#offered[other.index];
      return first !== undefined && first === this.#dueOn(other) && machine.freeInMs(other) === 0;
    };
    return machine.isBusy || machine.devices.some(isDue);
  }

  /** The device that would finish the task first. It is used for a task that the plan does not cover. */
  #soonestFor(task: PolicyTask): PolicyDevice {
    const { machine } = this;
    const finishMs = (device: PolicyDevice): number => {
      const turns = 1 + this.#offered[device.index].length / device.workers;
      const ms = machine.runMs(task, device) + machine.launchMs(device);
      return machine.freeInMs(device) + machine.fetchMs(task, device) + turns * ms;
    };
    return candidatesFor(task, machine).reduce((best, device) => (finishMs(device) < finishMs(best) ? device : best));
  }

  #replanIfStale(): void {
    const { machine } = this;
    const replanning = this.#replanning;
    if (!(replanning.hasNewTasks && replanning.hasTurnedOver) && !(replanning.hasNewCosts && replanning.isAffordable))
      return;
    replanning.notePlanned();
    this.#forgetPlan();
    const plan = [...planHeft(machine).values()].toSorted((a, b) => a.start - b.start || a.end - b.end);
    for (const [at, { task, device }] of plan.entries()) {
      task.rank = plan.length - at;
      if (device) {
        this.#deviceOf.set(task, device);
        this.#planned[device.index].push(task);
      }
      if (machine.isOffered(task)) this.ready(task);
    }
  }

  #forgetPlan(): void {
    const { machine } = this;
    this.#deviceOf = new WeakMap();
    this.#planned = machine.devices.map(() => new Queue());
    for (const queue of this.#offered) queue.close();
    this.#offered = this.#shares.map((share) => new TaskQueue(share));
  }
}
