import { MAX_PARTS, TASKS_IN_PART } from "@millrace/devices";
import { isPending, READ, reserve, WAIT, WRITE } from "@millrace/memory";
import type { KernelPlan } from "../kernel/plan.js";
import type { Lane } from "./device.js";
import { Dispatcher } from "./dispatcher.js";
import { Flight, type Task } from "./task.js";

const MAX_JOINED = MAX_PARTS * TASKS_IN_PART;
const SMALL_TASK_MS = 0.25;
const TINY_TASK_MS = 0.03;
const SUCCESSORS_CONSULTED = 8;

/** Keeps one GPU's window full, so that the next task's inputs travel while the current kernel runs. */
export class GpuDispatcher extends Dispatcher {
  /**
   * How many small tasks the newest launch holds, while more can still join it. A submission costs more than such
   * a kernel, so they always share one; only with `coalesce` do they also share a slot of the window.
   */
  #joined = 0;

  advance(): void {
    const { core, device } = this;
    const [lane] = device.lanes;
    while (!lane.isDraining && !device.lost) {
      const hasSlot = lane.launches < core.options.window;
      const canJoin = this.#joined > 0 && this.#joined < MAX_JOINED;
      if (!hasSlot && !(canJoin && core.options.coalesce)) return;
      const task = this.#choose(lane);
      if (!task) return;
      if (canJoin && task === device.head && !core.lifecycle.admit(task)) {
        device.head = undefined;
        continue;
      }
      if (!canJoin && this.#waitsForCompany(task, lane)) return;
      const joined = canJoin && this.#isSmall(task) ? this.#join(task) : undefined;
      const flight = joined ?? (hasSlot ? this.#enter(task, lane) : WAIT);
      if (flight === WAIT) return;
      if (flight) this.#launch(flight, lane, joined !== undefined);
    }
  }

  override endRound(): void {
    this.#joined = 0;
  }

  #choose(lane: Lane): Task | undefined {
    const { core, device } = this;
    // With host copies a result is committed only after its kernel, too late for a task queued behind it.
    const follower = device.head || core.options.hostCopies ? undefined : this.bestFollower(lane);
    const verdict = follower && core.placement.mayFollow(follower, device);
    return verdict ? follower : (this.nextReady() ?? (verdict === false ? undefined : follower));
  }

  #enter(task: Task, lane: Lane): Flight | typeof WAIT | undefined {
    if (task === this.device.head) return this.enterHead(task, lane);
    const resident = this.enterResident(task);
    if (resident) return resident;
    const { core, device } = this;
    const { modes, kernel } = task.work;
    const held = reserve(core.residency, device.space, task.data, modes, task.index);
    if (!isPending(held)) return this.board(new Flight(task, kernel as KernelPlan, device, task.data, held, core.now));
    // An error is met again, and reported, once the task is ready.
    if (held !== WAIT) lane.followers = [];
    return WAIT;
  }

  /**
   * A tiny task with nothing to fetch gains nothing from the window's last slot. If it waits for the tiny one in
   * flight, it can share a submission with the task after it.
   */
  #waitsForCompany(task: Task, { launches, last }: Lane): boolean {
    const { options, costs } = this.core;
    if (options.coalesce || launches !== options.window - 1 || !last || last.predictedMs >= TINY_TASK_MS) return false;
    if (!this.#isSmall(task) || costs.runMs(task, this.device) >= TINY_TASK_MS) return false;
    return task.data.every((operand) => operand.replicas[this.device.space.index] !== undefined);
  }

  #join(task: Task): Flight | undefined {
    const flight = this.enterResident(task);
    if (!flight) return undefined;
    if (task === this.device.head) this.device.head = undefined;
    flight.isJoined = this.core.options.coalesce;
    return flight;
  }

  /** Tasks of one submission succeed or fail together, so only kernels that have worked here and cannot fail qualify. */
  #isSmall(task: Task): boolean {
    const { core, device } = this;
    const { kernel, isGrouped } = task.work;
    if (core.options.check || !kernel || isGrouped || kernel.program.gpu?.canFail) return false;
    return (
      task.constraints.timeout === Infinity &&
      device.proven.has(kernel) &&
      core.costs.runMs(task, device) < SMALL_TASK_MS
    );
  }

  #launch(flight: Flight, lane: Lane, joins: boolean): void {
    const { core, device } = this;
    const { task, kernel } = flight;
    const timed = !joins && core.costs.wantsSample(task, device);
    this.#joined = joins ? this.#joined + 1 : Number(!timed && this.#isSmall(task));
    this.launch(flight, lane, {
      workgroups: kernel.workgroups(task),
      follows: task.waiting > 0,
      joins,
      timed,
      wanted: this.#wantedSlots(task),
    });
    device.counters.maxInFlight = Math.max(device.counters.maxInFlight, lane.launches);
  }

  /** The results that something off this GPU is waiting for. Their write-back goes directly behind the kernel. */
  #wantedSlots({ data, work, successors }: Task): number[] {
    const wanted: number[] = [];
    for (let slot = 0; slot < data.length; slot++) {
      if (!(work.modes[slot] & WRITE) || work.kernel?.program.slots[slot].use === "scratch") continue;
      let isWanted = this.core.options.hostCopies;
      for (let at = 0; at < successors.length && at < SUCCESSORS_CONSULTED && !isWanted; at++) {
        const next = successors[at];
        const { modes, step } = next.work;
        const reads = modes[next.data.indexOf(data[slot])] & READ;
        isWanted = reads !== 0 && (step ? step.readsOnHost === true : this.core.placement.willLeave(next, this.device));
      }
      if (isWanted) wanted.push(slot);
    }
    return wanted;
  }
}
