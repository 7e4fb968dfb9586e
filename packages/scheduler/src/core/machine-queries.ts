import { READ, type Residency, type Space } from "@millrace/memory";
import type { CostModel } from "../costs/cost-model.js";
import { type DeviceQueue, MOMENT_MS } from "../dispatch/device-queue.js";
import type { Graph } from "../graph/graph.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { OFFERED } from "../graph/task-state.js";
import type { PolicyBuffer, PolicyDevice, PolicyMachine, PolicyTask } from "../policies/policy.js";
import { viewOf } from "../tiles/tiling.js";
import type { Activity } from "./activity.js";
import type { Device } from "./device.js";

const NEARLY_FULL = 0.7;

/** The state that a policy's questions are answered from. */
export interface MachineState {
  readonly graph: Graph;
  readonly activity: Activity;
  readonly devices: readonly Device[];
  /** By device index. */
  readonly queues: readonly DeviceQueue[];
}

/**
 * Answers a policy's questions. It changes nothing. The tasks, devices and buffers that it is given are the core's own.
 */
export class MachineQueries implements PolicyMachine {
  readonly devices: readonly Device[];
  readonly #graph: Graph;
  readonly #activity: Activity;
  readonly #queues: readonly DeviceQueue[];
  readonly #costs: CostModel;
  readonly #residency: Residency;

  constructor({ graph, activity, devices, queues }: MachineState, residency: Residency, costs: CostModel) {
    this.devices = devices;
    this.#graph = graph;
    this.#activity = activity;
    this.#queues = queues;
    this.#costs = costs;
    this.#residency = residency;
  }

  get now(): number {
    return this.#activity.now;
  }

  get isBusy(): boolean {
    return this.#activity.isBusy;
  }

  get submittedCount(): number {
    return this.#graph.nextIndex;
  }

  get unfinishedCount(): number {
    return this.#graph.tasks.count;
  }

  get costsVersion(): number {
    return this.#costs.version;
  }

  unfinished(): Task[] {
    return this.#graph.tasks.toArray();
  }

  isOffered(task: PolicyTask): boolean {
    return (task as Task).state === OFFERED;
  }

  isSoftware(device: PolicyDevice): boolean {
    return (device as Device).label.software;
  }

  freeInMs(device: PolicyDevice): number {
    const queue = this.#queues[device.index];
    const ms = queue.laneFreeInMs(this.now);
    const { waitingTask } = queue;
    if (!waitingTask) return ms;
    return Math.max(MOMENT_MS, ms, this.fetchMs(waitingTask, device)) + this.runMs(waitingTask, device);
  }

  usesOf(buffer: PolicyBuffer): number {
    return (buffer as Operand).uses.count;
  }

  tileOf(buffer: PolicyBuffer): ReturnType<PolicyMachine["tileOf"]> {
    const cut = viewOf(buffer as Operand)?.cut;
    return cut && !cut.tiling.from && !cut.tiling.parent.cut ? { grid: cut.tiling.grid, at: [...cut.at] } : undefined;
  }

  holds(device: PolicyDevice, buffer: PolicyBuffer): boolean {
    const { space } = device as Device;
    const operand = buffer as Operand;
    if (operand.writingTo) return operand.writingTo.space === space;
    const state = operand.replicas[space.index]?.state;
    return state === "valid" || state === "arriving" || operand.backing?.validIn(space) !== undefined;
  }

  runMs(task: PolicyTask, device: PolicyDevice): number {
    return (task as Task).work.kernel ? this.#costs.runMs(task as Task, device as Device) : 0;
  }

  isMeasured(task: PolicyTask, device: PolicyDevice): boolean {
    return (task as Task).work.kernel === undefined || this.#costs.isMeasured(task as Task, device as Device);
  }

  isRisky(task: PolicyTask, device: PolicyDevice): boolean {
    return (task as Task).work.kernel !== undefined && this.#costs.isRisky(task as Task, device as Device);
  }

  launchMs(device: PolicyDevice): number {
    return this.#costs.launchMs(device as Device);
  }

  fetchMs(task: PolicyTask, device: PolicyDevice): number {
    const { operands } = task as Task;
    let total = 0;
    for (let slot = 0; slot < operands.length; slot++) {
      const ms = task.reads(slot) ? this.transferMs(operands[slot], device) : 0;
      if (this.#costs.hasParallelLinks) total = Math.max(total, ms);
      else if (ms > 0 && operands.indexOf(operands[slot]) === slot) total += ms;
    }
    return total;
  }

  transferMs(buffer: PolicyBuffer, to: PolicyDevice, from?: PolicyDevice): number {
    const operand = buffer as Operand;
    if (from ? from === to : this.holds(to, operand)) return 0;
    const source = from ? (from as Device).space : this.#spaceHolding(operand, (to as Device).space);
    return source ? this.#costs.transferMs(operand.bytes, source, (to as Device).space, from ? undefined : operand) : 0;
  }

  releasesMemory(task: PolicyTask): boolean {
    const { operands, work } = task as Task;
    for (let slot = 0; slot < operands.length; slot++) {
      const { uses, version, origin, backing } = operands[slot];
      if (work.modes[slot] === READ && uses.count === 1 && version > 0 && !origin && !backing) return true;
    }
    return false;
  }

  isShortOfMemory(device: PolicyDevice): boolean {
    const { space } = device as Device;
    return space.inUse > NEARLY_FULL * space.budget;
  }

  /** Undefined for a fill, which costs next to nothing anywhere. */
  #spaceHolding(operand: Operand, to: Space): Space | undefined {
    const { sources, programHost } = this.#residency;
    if (operand.writingTo) return operand.writingTo.space;
    const source = sources.nearest(operand, to) ?? (operand.backing && sources.nearest(operand.backing, to));
    return source?.region.store.kind === "fill" ? undefined : (source?.space ?? programHost.memory);
  }
}
