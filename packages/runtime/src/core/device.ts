import { formatBytes, isContiguous, Queue } from "@millrace/base";
import type { Space } from "@millrace/memory";
import type { KernelPlan } from "../kernel/plan.js";
import type { PolicyDevice } from "../types/policy.js";
import type { DeviceInfo } from "../types/stats.js";
import type { Operand } from "./operand.js";
import { type Flight, type Task, WAITING } from "./task.js";

const MAX_FOLLOWERS = 8;

/** Something that runs its tasks in order: a GPU's queue, or one CPU worker. */
export class Lane {
  /** Launched and not yet reported, oldest first. */
  readonly flights = new Queue<Flight>();
  /** Their predicted kernel time. */
  backlogMs = 0;
  /** Launches in flight. Coalesced flights share one. */
  launches = 0;
  /** The newest flight, while it is in flight. */
  last: Flight | undefined = undefined;
  /** Takes nothing more until it is empty: a flight did not succeed, is stuck, or has a time limit. */
  isDraining = false;
  progressAt = 0;
  /** Tasks that could queue behind their predecessors here when they were noted. Some may no longer. */
  followers: Task[] = [];

  constructor(
    readonly device: Device,
    readonly index: number,
  ) {}

  canBeFollowedBy(task: Task): boolean {
    return task.state === WAITING && task.lane === this && task.waiting > 0 && task.waiting === task.ahead;
  }

  noteFollower(task: Task): void {
    if (this.followers.length >= MAX_FOLLOWERS)
      this.followers = this.followers.filter((old) => this.canBeFollowedBy(old));
    const { followers } = this;
    if (followers.length < MAX_FOLLOWERS) return void followers.push(task);
    const least = followers.reduce((a, b) => ((a.priority - b.priority || b.index - a.index) < 0 ? a : b));
    if (task.priority > least.priority) followers[followers.indexOf(least)] = task;
  }
}

export interface DeviceSpec extends Omit<DeviceInfo, "budget"> {
  /** The host's for `cpu`. */
  readonly space: Space;
  readonly hasF16: boolean;
  /** How many storage buffers a GPU shader may bind, if that is limited. */
  readonly maxBindings?: number;
}

/** A device as the core sees it, real or simulated. */
export class Device implements PolicyDevice {
  readonly id: string;
  readonly kind: "gpu" | "cpu";
  readonly workers: number;
  readonly space: Space;
  readonly lanes: readonly Lane[];
  lost = false;
  backlogMs = 0;
  /** Taken from the policy and waiting for memory. Nothing overtakes it, so that a large task cannot starve. */
  head: Task | undefined = undefined;
  /** When `head` first tried to reserve. */
  headSince = NaN;
  readonly counters = { tasks: 0, busyMs: 0, maxInFlight: 0 };
  /** Kernels that have succeeded here. */
  readonly proven = new WeakSet<KernelPlan>();

  constructor(
    readonly spec: DeviceSpec,
    readonly index: number,
    private readonly all: readonly Device[],
  ) {
    ({ id: this.id, kind: this.kind, workers: this.workers, space: this.space } = spec);
    this.lanes = Array.from({ length: spec.workers }, (_, lane) => new Lane(this, lane));
  }

  get budget(): number {
    return this.space.budget;
  }

  get info(): DeviceInfo {
    const { id, kind, name, software, integrated, lastResort, workers, maxBufferBytes } = this.spec;
    return { id, kind, name, software, integrated, lastResort, workers, maxBufferBytes, budget: this.budget };
  }

  accepts(task: Task): boolean {
    if (!this.isCandidateFor(task) || !this.fits(task.data, task.work.isGrouped)) return false;
    return !this.spec.lastResort || !this.all.some((other) => !other.spec.lastResort && other.accepts(task));
  }

  /** Whether the task could run here if it were small enough. */
  isCandidateFor({ work, constraints: { on } }: Task): boolean {
    const { kernel } = work;
    if (kernel === undefined || this.lost || (on !== undefined && on !== this.kind && on !== this.id)) return false;
    if (this.kind === "cpu") return this.workers > 0 && kernel.program.cpu !== undefined;
    const { hasF16, maxBindings = Infinity } = this.spec;
    return work.runsOnGpu && (hasF16 || !kernel.usesF16) && kernel.bindings <= maxBindings;
  }

  fits(data: readonly Operand[], isGrouped = false): boolean {
    let bytes = 0;
    for (let slot = 0; slot < data.length; slot++) {
      if (data[slot].bytes > this.spec.maxBufferBytes) return false;
      bytes += data[slot].bytes + 4;
    }
    return bytes <= this.budget || this.bytesNeeded(data, isGrouped) <= this.budget;
  }

  /** Borrowed memory is free. A tile counts as in it only if no member of its group can move it out meanwhile. */
  bytesNeeded(data: readonly Operand[], isGrouped: boolean): number {
    let bytes = 0;
    for (const operand of new Set(data)) {
      const { root = operand } = operand;
      const isInPlace = root === operand || (operand.isInRoot && !isGrouped && isContiguous(operand.shape, root.shape));
      const isFree = isInPlace && root.replicas[this.space.index]?.borrowed;
      if (!isFree) bytes += this.space.pool.sizeFor(operand.bytes, true);
    }
    return bytes;
  }

  /** Why `accepts` is false. */
  refusal(task: Task): string {
    const { kernel } = task.work;
    const { on } = task.constraints;
    if (on !== undefined && on !== this.kind && on !== this.id) return `${this.id} is ruled out by on: "${on}"`;
    if (!kernel?.program[this.kind]) return `${this.id} needs a ${this.kind} body`;
    if (this.lost) return `${this.id} was lost`;
    if (this.workers === 0) return "cpu has no workers";
    const { maxBindings = Infinity } = this.spec;
    if (kernel.bindings > maxBindings)
      return `it binds ${kernel.bindings} buffers, and ${this.id} allows ${maxBindings}`;
    if (!this.isCandidateFor(task)) return `${this.id} ${task.work.runsOnGpu ? "has no f16" : "cannot dispatch it"}`;
    const limit = this.spec.maxBufferBytes;
    const tooLarge = task.data.find(({ bytes }) => bytes > limit);
    if (tooLarge) {
      return `"${tooLarge.name}" is ${exactly(tooLarge.bytes)}, over the ${exactly(limit)} that ${this.id} can bind`;
    }
    const sizes = [...new Set(task.data)].map(({ name, bytes }) => `"${name}" ${formatBytes(bytes)}`).join(", ");
    return `it needs ${exactly(this.bytesNeeded(task.data, task.work.isGrouped))} (${sizes}), over ${this.id}'s budget of ${exactly(this.budget)}`;
  }
}

function exactly(bytes: number): string {
  return bytes < 1024 ? formatBytes(bytes) : `${formatBytes(bytes)} = ${bytes} bytes`;
}
