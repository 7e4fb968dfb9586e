import { isPending, READ, WAIT, WRITE } from "@millrace/memory";
import type { CostModel } from "../costs/cost-model.js";
import { canFail } from "../executor/program.js";
import type { WindowTraits } from "../executor/traits.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import type { DeviceQueue } from "./device-queue.js";
import { Dispatcher, type DispatchOptions, type DispatchStages } from "./dispatcher.js";
import type { ScheduledJob } from "./job.js";

const SUCCESSORS_CONSULTED = 8;

export interface WindowOptions extends DispatchOptions {
  /** How many slots the window has. */
  readonly window: number;
  /** Whether small jobs that share a launch also share a slot. */
  readonly coalesce: boolean;
  /** Whether kernels are checked, which takes a launch for each. */
  readonly check?: boolean;
}

/** Keeps the window of a device such as a GPU full, so that the next job's inputs travel while a kernel runs. */
export class WindowDispatcher extends Dispatcher {
  readonly #traits = this.device.traits as WindowTraits;
  readonly #lane = this.queue.lanes[0];
  readonly #window: number;
  readonly #sharesLaunches: boolean;
  /** How many small jobs the newest launch holds, or 0 once no more can join it. */
  #jobsInOpenLaunch = 0;

  constructor(
    queue: DeviceQueue,
    stages: DispatchStages,
    costs: CostModel,
    private readonly options: WindowOptions,
  ) {
    super(queue, stages, costs, options);
    this.#window = Math.min(options.window, this.#traits.depth);
    this.#sharesLaunches = !options.check && (options.coalesce || this.#traits.tinyJobMs > 0);
  }

  advance(now: number): void {
    const { queue, device } = this;
    const lane = this.#lane;
    while (!lane.isDraining && !device.lost) {
      const hasSlot = lane.slots < this.#window;
      const canJoin = this.#jobsInOpenLaunch > 0 && this.#jobsInOpenLaunch < this.#traits.batchSize;
      if (!hasSlot && !(canJoin && this.options.coalesce)) return;
      const task = this.#choose();
      if (!task) return;
      if (canJoin && task === queue.head && !this.stages.lifecycle.admit(task)) {
        queue.head = undefined;
        continue;
      }
      if (!canJoin && this.#shouldWaitToShareLaunch(task)) return;
      const joining = canJoin && this.#canShareLaunch(task) ? this.#reserveToJoin(task, now) : undefined;
      const job = joining ?? (hasSlot ? this.#reserve(task, now) : WAIT);
      if (job === WAIT) return;
      if (job) this.#launch(job, joining !== undefined);
    }
  }

  override endRound(): void {
    this.#jobsInOpenLaunch = 0;
  }

  /**
   * Picks the next task. A follower goes before ready tasks if the policy allows it, and after them if the policy has
   * no `follow`.
   */
  #choose(): Task | undefined {
    const follower = this.queue.head ? undefined : this.bestFollower(this.#lane);
    const verdict = follower && this.stages.placement.mayFollow(follower, this.device);
    return verdict ? follower : (this.nextReady() ?? (verdict === false ? undefined : follower));
  }

  #reserve(task: Task, now: number): ScheduledJob | typeof WAIT | undefined {
    if (task === this.queue.head) return this.reserveHead(task, this.#lane, now);
    const job = this.stages.reserver.reserveFollower(task, this.device, now);
    if (!isPending(job)) return this.withPrediction(job);
    // The task stops being a follower. Once it is ready it will meet the error again, and fail with it.
    if (job !== WAIT) this.#lane.followers = [];
    return WAIT;
  }

  #reserveToJoin(task: Task, now: number): ScheduledJob | undefined {
    const job = this.reserveIfResident(task, now);
    if (!job) return undefined;
    if (task === this.queue.head) this.queue.head = undefined;
    job.sharesSlot = this.options.coalesce;
    return job;
  }

  /**
   * A tiny task with nothing to fetch gains nothing from the window's last slot. If it waits for the tiny job in
   * flight, two slots come free together, and it can share a launch with the task after it.
   */
  #shouldWaitToShareLaunch(task: Task): boolean {
    const { slots, last } = this.#lane;
    const { tinyJobMs } = this.#traits;
    if (this.options.coalesce || slots !== this.#window - 1 || !last || last.predictedMs >= tinyJobMs) return false;
    if (!this.#canShareLaunch(task) || this.costs.runMs(task, this.device) >= tinyJobMs) return false;
    return task.operands.every((operand) => operand.replicas[this.device.space.index] !== undefined);
  }

  /**
   * Jobs of one launch succeed or fail together. So only a small kernel may share one, and only if it has succeeded
   * here before and does not declare `canFail`.
   */
  #canShareLaunch(task: Task): boolean {
    const { device } = this;
    const { kernel, isGrouped } = task.work;
    if (!this.#sharesLaunches || !kernel || isGrouped || canFail(kernel.program)) return false;
    return (
      task.constraints.timeout === Infinity &&
      device.proven.has(kernel) &&
      this.costs.runMs(task, device) < this.#traits.smallJobMs
    );
  }

  #launch(job: ScheduledJob, joins: boolean): void {
    const { device } = this;
    const { task } = job;
    const timed = !joins && this.costs.wantsSample(task, device);
    this.#jobsInOpenLaunch = joins ? this.#jobsInOpenLaunch + 1 : Number(!timed && this.#canShareLaunch(task));
    const isOpen = this.#jobsInOpenLaunch > 0;
    job.options = { follows: task.predecessorsLeft > 0, joins, isOpen, timed, wanted: this.#wantedSlots(task) };
    this.stages.inFlight.launch(job, this.#lane);
    device.counters.maxInFlight = Math.max(device.counters.maxInFlight, this.#lane.slots);
  }

  /** The slots of the task's results that a step or another device is going to read. */
  #wantedSlots(task: Task): number[] {
    const { operands, work } = task;
    const { largestEarlyRead = Infinity } = this.#traits;
    const wanted: number[] = [];
    for (let slot = 0; slot < operands.length; slot++) {
      if (!(work.modes[slot] & WRITE) || work.program?.slots[slot].use === "scratch") continue;
      if (operands[slot].bytes > largestEarlyRead) continue;
      if (this.options.hostCopies || this.#isReadElsewhereAfter(task, operands[slot])) wanted.push(slot);
    }
    return wanted;
  }

  #isReadElsewhereAfter({ successors, work }: Task, operand: Operand): boolean {
    for (let at = 0; at < successors.length && at < SUCCESSORS_CONSULTED; at++) {
      const next = successors[at];
      const { modes, step } = next.work;
      const slot = next.operands.indexOf(operand);
      if (slot < 0 || !(modes[slot] & READ)) continue;
      if (step ? step.readsBack : this.stages.placement.willLeave(next, this.device)) return true;
      // The step that ends an accumulate group changes nothing if the group had one member.
      if (work.isGrouped && step?.isInstant && next.predecessorsLeft === 1 && this.#isReadElsewhereAfter(next, operand))
        return true;
    }
    return false;
  }
}
