import { type MillraceError, Queue, type Shape } from "@millrace/base";
import type { Replica } from "@millrace/memory";
import type { Device } from "../core/device.js";
import { type Call, type Job, PLAIN_LAUNCH } from "../executor/executor.js";
import type { EncodedParams, Program } from "../executor/program.js";
import { type KernelPlan, passArguments } from "../graph/kernel-plan.js";
import type { Operand } from "../graph/operand.js";
import { Task, type TaskJob, type TaskLane } from "../graph/task.js";
import { WAITING } from "../graph/task-state.js";

const MAX_FOLLOWERS = 8;

/** A task's hold on a device: its memory and, once launched, its place in a lane. */
export class ScheduledJob implements Job, TaskJob {
  /** `reserved`: it waits for its inputs or for a lane. `reported`: it has left its lane. */
  phase: "reserved" | "launched" | "reported" = "reserved";
  /** Set at the launch, or earlier when a partial ties it to one lane. */
  lane: Lane | undefined = undefined;
  options = PLAIN_LAUNCH;
  /** It shares the window slot of the job before it. */
  sharesSlot = false;
  predictedMs = 0;
  startedAt = NaN;
  endedAt = NaN;
  /** Set if its task is to be cancelled, should it come back unstarted. */
  cancelledWith: MillraceError | undefined = undefined;
  readonly kernel: KernelPlan;

  constructor(
    /** The job's task. If the kernel becomes a runaway, this is replaced by the stand-in task. */
    public task: Task,
    readonly device: Device,
    /** The task's operands, with partials in place of what it accumulates into. */
    readonly operands: readonly Operand[],
    readonly replicas: readonly Replica[],
    /** When its task first tried to reserve memory. */
    readonly enteredAt: number,
  ) {
    this.kernel = task.work.kernel as KernelPlan;
  }

  get isLaunched(): boolean {
    return this.phase === "launched";
  }

  get program(): Program {
    return this.kernel.program;
  }

  get params(): EncodedParams {
    return this.task.params;
  }

  get shapes(): readonly Shape[] | undefined {
    return this.task.shapes;
  }

  get workgroups(): readonly number[] {
    return this.kernel.workgroups(this);
  }

  get cudaLaunch(): readonly number[] {
    return this.kernel.cudaLaunch(this);
  }

  get passes(): readonly Call[] | undefined {
    return this.kernel.passes?.map((pass) => {
      const { kernel, slots } = pass;
      const given = passArguments(pass, this);
      return {
        program: kernel.program,
        operands: given.operands,
        shapes: given.shapes,
        params: given.params,
        replicas: slots.map((slot) => this.replicas[slot]),
        workgroups: kernel.workgroups(given),
        cudaLaunch: kernel.cudaLaunch(given),
      };
    });
  }

  get timeout(): number {
    return this.task.constraints.timeout;
  }

  keepReturned(value: unknown): void {
    Task.returnedValues.set(this.task, value);
  }
}

export function jobOf(task: Task): ScheduledJob | undefined {
  return task.job as ScheduledJob | undefined;
}

/** Something that runs its jobs in order: a GPU's queue, one CPU worker, or a seat beside one. */
export class Lane implements TaskLane {
  /** Launched and not yet reported, oldest first. */
  readonly jobs = new Queue<ScheduledJob>();
  /** The predicted kernel time of `jobs`. */
  backlogMs = 0;
  /** How many slots of the window `jobs` take. Coalesced jobs share one. */
  slots = 0;
  /** The newest job, while it is in flight. */
  last: ScheduledJob | undefined = undefined;
  /** It takes nothing more until it is empty, because a job did not succeed, is stuck, or has a time limit. */
  isDraining = false;
  /** When its oldest job became the oldest. */
  progressAt = 0;
  /** Candidates to be followers here. Some may no longer qualify, so each is checked with `canBeFollowedBy`. */
  followers: Task[] = [];
  /** For a seat: a job that waits for its inputs has it. */
  isReserved = false;
  readonly isOnlyLane: boolean;

  constructor(
    readonly device: Device,
    readonly index: number,
    /** See `Seats`. A seat has the index of the lane that it is beside. */
    readonly isSeat = false,
  ) {
    this.isOnlyLane = device.workers === 1;
  }

  canBeFollowedBy(task: Task): boolean {
    const { state, lane, predecessorsLeft } = task;
    return state === WAITING && lane === this && predecessorsLeft > 0 && predecessorsLeft === task.predecessorsOnLane;
  }

  noteFollower(task: Task): void {
    if (this.isSeat) return;
    // On a device with several lanes, only the newest job's first successor may follow it. Its other successors should
    // run in parallel on other lanes.
    if (!this.isOnlyLane && this.last?.task.successors[0] !== task) return;
    if (this.followers.length >= MAX_FOLLOWERS)
      this.followers = this.followers.filter((old) => this.canBeFollowedBy(old));
    const { followers } = this;
    if (followers.length < MAX_FOLLOWERS) return void followers.push(task);
    const least = followers.reduce((a, b) => ((a.priority - b.priority || b.index - a.index) < 0 ? a : b));
    if (task.priority > least.priority) followers[followers.indexOf(least)] = task;
  }
}
