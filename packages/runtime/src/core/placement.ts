import { messageOf } from "@millrace/base";
import { READ, type Space } from "@millrace/memory";
import { eager } from "../policies/eager.js";
import type { Policy, PolicyBuffer, PolicyDevice, PolicyFactory, PolicyMachine, PolicyTask } from "../types/policy.js";
import type { Core } from "./core.js";
import type { Device } from "./device.js";
import type { Operand } from "./operand.js";
import { OFFERED, QUEUED, type Task, WAITING } from "./task.js";

const NEARLY_FULL = 0.7;
/** A task that has overrun its prediction is expected to go on for this share of the overrun. */
const OVERRUN_SHARE = 0.5;
const MOMENT_MS = 1e-9;

/** Stands between the core and the policy, which may be a user's and is not trusted to be right. */
export class Placement implements PolicyMachine {
  /** Tasks that are with the policy. */
  offered = 0;
  #policy!: Policy;

  constructor(
    private readonly core: Core,
    private factory: PolicyFactory,
  ) {
    core.costs.meet?.(core.devices);
  }

  /** Starts a new policy, and tells it of all pending work. */
  restart(): void {
    const { graph } = this.core;
    try {
      this.#policy = this.factory(this);
    } catch (error) {
      return this.#replace(error);
    }
    graph.onAdded = this.#policy.submitted && ((task) => this.#tell(task));
    this.offered = 0;
    const policy = this.#policy;
    for (const task of graph.tasks.toArray()) {
      task.rank = 0;
      if (task.state === OFFERED) graph.putBack(task);
      if (policy === this.#policy) graph.onAdded?.(task);
    }
  }

  offer(task: Task): void {
    const { devices, lifecycle, readAhead } = this.core;
    let index = 0;
    while (index < devices.length && !devices[index].accepts(task)) index++;
    if (index === devices.length) return lifecycle.refuse(task);
    task.state = OFFERED;
    this.offered++;
    readAhead.consider(task);
    try {
      this.#policy.ready(task);
    } catch (error) {
      this.#replace(error);
    }
  }

  /** Takes an offered task out of the policy's hands without telling it; `next` ignores the task if it comes up. */
  withdraw(task: Task): void {
    this.offered--;
    task.state = WAITING;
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
        task.state = QUEUED;
        return task;
      }
    } catch (error) {
      this.#replace(error);
    }
    return undefined;
  }

  /** Undefined when the policy has no opinion. */
  mayFollow(task: Task, device: Device): boolean | undefined {
    try {
      return this.#policy.follow?.(task, device);
    } catch (error) {
      this.#replace(error);
      return false;
    }
  }

  /** Whether a task that reads a result of this GPU will run somewhere else. */
  willLeave(task: Task, device: Device): boolean {
    try {
      return !device.isCandidateFor(task) || (this.#policy.leaves?.(task, device) ?? false);
    } catch (error) {
      this.#replace(error);
      return false;
    }
  }

  #tell(task: Task): void {
    try {
      this.#policy.submitted?.(task);
    } catch (error) {
      this.#replace(error);
    }
  }

  #replace(cause: unknown): void {
    if (this.factory === eager) throw cause;
    this.core.observers.warning?.(`the policy failed, and "eager" takes its place: ${messageOf(cause)}`, cause);
    this.factory = eager;
    this.restart();
  }

  // What the policy may ask.

  get devices(): readonly Device[] {
    return this.core.devices;
  }

  get now(): number {
    return this.core.now;
  }

  get isBusy(): boolean {
    return this.core.isBusy;
  }

  get submittedCount(): number {
    return this.core.graph.nextIndex;
  }

  get unfinishedCount(): number {
    return this.core.graph.tasks.count;
  }

  get costsVersion(): number {
    return this.core.costs.version;
  }

  unfinished(): Task[] {
    return this.core.graph.tasks.toArray();
  }

  isOffered(task: PolicyTask): boolean {
    return (task as Task).state === OFFERED;
  }

  isSoftware(device: PolicyDevice): boolean {
    return (device as Device).spec.software;
  }

  freeInMs(device: PolicyDevice): number {
    const { lanes, head } = device as Device;
    let soonest = Infinity;
    for (let at = 0; at < lanes.length && soonest > 0; at++) {
      const { flights, backlogMs, progressAt } = lanes[at];
      const running = flights.first?.predictedMs ?? 0;
      const left = running - (this.core.now - progressAt);
      const ms = backlogMs - running + Math.max(left, -left * OVERRUN_SHARE);
      soonest = Math.min(soonest, flights.length === 0 ? 0 : Math.max(MOMENT_MS, ms));
    }
    if (head?.state !== QUEUED) return soonest;
    return Math.max(MOMENT_MS, soonest, this.fetchMs(head, device)) + this.runMs(head, device);
  }

  usesOf(buffer: PolicyBuffer): number {
    return (buffer as Operand).uses.count;
  }

  tileOf(buffer: PolicyBuffer): ReturnType<PolicyMachine["tileOf"]> {
    const cut = (buffer as Operand).view?.cut;
    return cut && !cut.tiling.parent.cut ? { grid: cut.tiling.grid, at: [...cut.at] } : undefined;
  }

  holds(device: PolicyDevice, buffer: PolicyBuffer): boolean {
    const { space } = device as Device;
    const operand = buffer as Operand;
    if (operand.writingTo) return operand.writingTo.space === space;
    const state = operand.replicas[space.index]?.state;
    return state === "valid" || state === "arriving" || operand.home?.validIn(space) !== undefined;
  }

  runMs(task: PolicyTask, device: PolicyDevice): number {
    return (task as Task).work.kernel ? this.core.costs.runMs(task as Task, device as Device) : 0;
  }

  isMeasured(task: PolicyTask, device: PolicyDevice): boolean {
    return (task as Task).work.kernel === undefined || this.core.costs.isMeasured(task as Task, device as Device);
  }

  isRisky(task: PolicyTask, device: PolicyDevice): boolean {
    return (task as Task).work.kernel !== undefined && this.core.costs.isRisky(task as Task, device as Device);
  }

  launchMs(device: PolicyDevice): number {
    return this.core.costs.launchMs(device as Device);
  }

  fetchMs(task: PolicyTask, device: PolicyDevice): number {
    const { data } = task as Task;
    let total = 0;
    for (let slot = 0; slot < data.length; slot++) {
      const ms = task.reads(slot) ? this.transferMs(data[slot], device) : 0;
      if (this.core.costs.hasParallelLinks) total = Math.max(total, ms);
      else if (ms > 0 && data.indexOf(data[slot]) === slot) total += ms;
    }
    return total;
  }

  transferMs(buffer: PolicyBuffer, to: PolicyDevice, from?: PolicyDevice): number {
    const operand = buffer as Operand;
    if (from ? from === to : this.holds(to, operand)) return 0;
    const source = from ? (from as Device).space : this.#spaceHolding(operand);
    return source
      ? this.core.costs.transferMs(operand.bytes, source, (to as Device).space, from ? undefined : operand)
      : 0;
  }

  releasesMemory(task: PolicyTask): boolean {
    const { data, work } = task as Task;
    for (let slot = 0; slot < data.length; slot++) {
      const { uses, version, origin, home } = data[slot];
      if (work.modes[slot] === READ && uses.count === 1 && version > 0 && !origin && !home) return true;
    }
    return false;
  }

  isShortOfMemory(device: PolicyDevice): boolean {
    const { space } = device as Device;
    return space.inUse > NEARLY_FULL * space.budget;
  }

  /** Undefined for a fill, which costs next to nothing anywhere. */
  #spaceHolding(operand: Operand): Space | undefined {
    const { transfers, host, disk } = this.core.residency;
    if (operand.writingTo) return operand.writingTo.space;
    const place = transfers.hostSideSource(operand) ?? transfers.gpuSource(operand.home ?? operand);
    if (place?.region.store.kind === "fill") return undefined;
    return place ? (place.replica?.space ?? disk) : host;
  }
}
