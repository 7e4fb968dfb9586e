import { formatBytes } from "@millrace/base";
import type { Host, Space, Topology } from "@millrace/memory";
import { type DeviceInfo, type DeviceLabel, exactBytes, sizeRefusal } from "../executor/device-info.js";
import type { Executor, Failure } from "../executor/executor.js";
import type { Program } from "../executor/program.js";
import type { Traits } from "../executor/traits.js";
import type { KernelPlan } from "../graph/kernel-plan.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import type { PolicyDevice } from "../policies/policy.js";

const NO_OPERANDS: readonly Operand[] = [];

/** An executor, with what the core knows of it, and the rules for which tasks it may take. */
export class Device implements PolicyDevice {
  readonly id: string;
  readonly kind: DeviceInfo["kind"];
  readonly agent: string | undefined;
  readonly workers: number;
  readonly prefetches: boolean;
  readonly inProgramMemory: boolean;
  readonly label: DeviceLabel;
  readonly traits: Traits;
  readonly space: Space;
  /** It takes no more tasks. Whether its memory is gone too is for its space to say. */
  lost = false;
  /** It is `lost` because its host asked to leave, so that no value goes with it. */
  hasLeft = false;
  /** Why it is `lost`, unless it has left. */
  lossReason = "";
  backlogMs = 0;
  /** How many jobs are on its lanes. */
  jobsInFlight = 0;
  readonly counters = { tasks: 0, busyMs: 0, maxInFlight: 0 };
  /** The kernels that have succeeded here, which may therefore share a launch. It stays empty if `batchSize` is 1. */
  readonly proven = new WeakSet<KernelPlan>();
  #info: DeviceInfo | undefined;

  /** Makes a device of each executor, and appends it to `all`. Returns the new ones. */
  static allOf(executors: readonly Executor[], { programHost }: Topology, all: Device[] = []): Device[] {
    const first = all.length;
    for (const executor of executors) all.push(new Device(executor, all.length, all, programHost));
    return all.slice(first);
  }

  private constructor(
    readonly executor: Executor,
    readonly index: number,
    private readonly all: readonly Device[],
    programHost: Host,
  ) {
    ({ label: this.label, traits: this.traits, space: this.space } = executor);
    ({ id: this.id, kind: this.kind, agent: this.agent } = this.label);
    this.workers = this.traits.lanes;
    this.prefetches = this.traits.awaitsInputs;
    this.inProgramMemory = this.space === programHost.memory;
  }

  get budget(): number {
    return this.space.budget;
  }

  /** The same frozen object, for as long as nothing in it changes. */
  get info(): DeviceInfo {
    const { label, workers, budget, traits } = this;
    if (this.#info?.budget !== budget) this.#info = Object.freeze({ ...label, workers, budget, hasF64: traits.hasF64 });
    return this.#info;
  }

  /** Whether a task's `on` allows this device. */
  isNamedBy(on: string | undefined): boolean {
    return on === undefined || on === this.kind || on === this.id || on === this.agent;
  }

  /** Whether the device is usable, and its executor can run the program, leaving the sizes of operands aside. */
  canRun(program: Program | undefined): boolean {
    if (program === undefined || this.lost || this.workers === 0) return false;
    return this.#programRefusal(program) === undefined;
  }

  accepts(task: Task): boolean {
    const { work, operands } = task;
    if (!this.isCandidateFor(task) || !this.fits(operands, work.isGrouped)) return false;
    return !this.label.lastResort || !this.#hasBetterDevice(task);
  }

  /** Whether the task could run here if it were small enough. */
  isCandidateFor({ work, constraints }: Task): boolean {
    return this.isNamedBy(constraints.on) && this.canRun(work.program);
  }

  /** Whether it can hold these operands together, whatever the program. */
  fits(operands: readonly Operand[], isGrouped = false): boolean {
    // A pool may round each size up to a whole word. This upper bound spares most tasks the exact count.
    let bytes = 0;
    for (let slot = 0; slot < operands.length; slot++) bytes += operands[slot].bytes + 4;
    if (bytes > this.label.maxBufferBytes && sizeRefusal(this.label, operands)) return false;
    return bytes <= this.space.budget || this.bytesNeeded(operands, isGrouped) <= this.space.budget;
  }

  /**
   * The budget that the operands need here. A borrowed array needs none, and neither does a tile that can be used in
   * place in one. A grouped task's tile always counts, because another member may move it out of the array first.
   */
  bytesNeeded(operands: readonly Operand[], isGrouped: boolean): number {
    let bytes = 0;
    for (const operand of new Set(operands)) {
      const { root = operand } = operand;
      const isInPlace = root === operand || (operand.isInRoot && !isGrouped && operand.isContiguous);
      const isFree = isInPlace && root.replicas[this.space.index]?.borrowed;
      if (!isFree) bytes += this.space.pool.sizeFor(operand.bytes, true);
    }
    return bytes;
  }

  /** Why `accepts` is false for a task that has a kernel. */
  refusal({ work, operands, constraints: { on } }: Task): string {
    const { id } = this;
    const program = work.program as Program;
    if (!this.isNamedBy(on)) return `${id} is ruled out by on: "${on}"`;
    const gone = `${id} ${this.hasLeft ? "has left" : `was lost (${this.lossReason})`}`;
    const unusable = this.lost ? gone : this.workers === 0 ? `${id} has no workers` : undefined;
    const reason =
      this.#programRefusal(program) ?? unusable ?? this.executor.refusal(program.passes?.[0] ?? program, operands);
    if (reason) return reason;
    const sizes = [...new Set(operands)].map(({ name, bytes }) => `"${name}" ${formatBytes(bytes)}`).join(", ");
    const needed = exactBytes(this.bytesNeeded(operands, work.isGrouped));
    return `it needs ${needed} (${sizes}), over ${id}'s budget of ${exactBytes(this.budget)}`;
  }

  #programRefusal(program: Program): string | undefined {
    const { passes } = program;
    if (!passes) return this.executor.refusal(program, NO_OPERANDS);
    let reason: string | undefined;
    for (let at = 0; at < passes.length; at++) reason ??= this.executor.refusal(passes[at], NO_OPERANDS);
    return reason;
  }

  #hasBetterDevice(task: Task): boolean {
    return this.all.some((other) => !other.label.lastResort && other.accepts(task));
  }
}

/** Why none of the devices accepts the task. */
export function noDeviceFor(task: Task, devices: readonly Device[]): Failure {
  const isTooLarge = devices.some((device) => device.isCandidateFor(task));
  const reasons = devices.map((device) => device.refusal(task));
  if (!devices.some((device) => device.isNamedBy("gpu"))) reasons.push("no GPU is open");
  const code = isTooLarge ? "OUT_OF_MEMORY" : devices.some(({ lost }) => lost) ? "DEVICE_LOST" : "NO_DEVICE";
  const advice = isTooLarge ? ". Cut its buffers into tiles, or raise the budget" : "";
  return { code, message: `no device can run it: ${reasons.join("; ")}${advice}` };
}
