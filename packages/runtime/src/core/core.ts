import { MillraceError } from "@millrace/base";
import type { Failure, JobOutcome } from "@millrace/devices";
import { type EvictionOrder, type GpuStore, Residency, type Space, type Transfer } from "@millrace/memory";
import type { CostModel } from "../costs/cost-model.js";
import type { PolicyFactory } from "../types/policy.js";
import { CopyDemand } from "./copy-demand.js";
import { CpuDispatcher } from "./cpu-dispatcher.js";
import { Device, type DeviceSpec, type Lane } from "./device.js";
import type { Dispatcher } from "./dispatcher.js";
import { GpuDispatcher } from "./gpu-dispatcher.js";
import { Graph } from "./graph.js";
import { HostCopies } from "./host-copies.js";
import { Lifecycle } from "./lifecycle.js";
import type { Machine } from "./machine.js";
import type { Operand } from "./operand.js";
import { Placement } from "./placement.js";
import { ReadAhead } from "./read-ahead.js";
import { recomputeEvicted, recomputeLost } from "./recompute.js";
import { breakStall } from "./stall.js";
import { StepRunner } from "./step-runner.js";
import { type Flight, IN_FLIGHT, OFFERED, QUEUED, type Task } from "./task.js";

export interface CoreOptions {
  readonly host: Space;
  /** A budget of zero turns spilling off. */
  readonly disk: Space;
  /** GPUs, then at most one `cpu`, whose space is `host`. */
  readonly devices: readonly DeviceSpec[];
  readonly policy: PolicyFactory;
  readonly costs: CostModel;
  readonly window: number;
  readonly eviction: EvictionOrder;
  readonly coalesce: boolean;
  readonly hostCopies: boolean;
  /** Whether kernels are checked, which takes a submission for each. */
  readonly check?: boolean;
  /** The most CPU workers that give their cores up to the copy threads while GPUs move bulk data. */
  readonly yieldingWorkers: number;
}

/** Each is called inside the core, and must not call back into it. */
export interface Observers {
  /** A leaf has settled. It still has its flight, if it had one. */
  task?(task: Task): void;
  transfer?(transfer: Transfer, startedAt: number, endedAt: number): void;
  deviceLost?(device: Device, error: MillraceError): void;
  warning?(message: string, cause?: unknown): void;
}

/**
 * The scheduler: events in, commands out, with no promise, clock or device inside. A driver adds tasks to `graph`,
 * reports what its machine has done, and then calls `pump`.
 */
export class Core {
  /** The time of the last pump, in milliseconds. */
  now = 0;
  /** Flights that the machine has yet to report. */
  launched = 0;
  readonly observers: Observers = {};
  readonly graph = new Graph();
  readonly devices: Device[] = [];
  readonly costs: CostModel;
  readonly residency: Residency;
  readonly lifecycle = new Lifecycle(this);
  readonly steps = new StepRunner(this);
  readonly hostCopies = new HostCopies(this);
  readonly placement: Placement;
  readonly readAhead: ReadAhead;
  readonly #dispatchers: readonly Dispatcher[];
  readonly #cpu: CpuDispatcher | undefined;
  readonly #copyDemand = new CopyDemand();

  constructor(
    readonly options: CoreOptions,
    readonly machine: Machine,
  ) {
    const { host, disk, costs } = options;
    this.costs = costs;
    for (const spec of options.devices) this.devices.push(new Device(spec, this.devices.length, this.devices));
    this.residency = new Residency({
      host,
      disk,
      order: options.eviction,
      relayAboveBytes: machine.relayAboveBytes,
      recomputeInstead: (replica, isLastResort) =>
        recomputeEvicted(this.graph, costs, replica.space === host ? disk : host, replica, isLastResort),
      startTransfer: (transfer) => {
        const onGpu = transfer.source.region.store.kind === "gpu" || transfer.target.region.store.kind === "gpu";
        if (onGpu) this.#copyDemand.note(transfer.bytes, this.now);
        machine.transfer(transfer);
      },
    });
    const working = this.devices.filter(({ workers }) => workers > 0);
    this.#dispatchers = working.map(
      (device) => new (device.kind === "gpu" ? GpuDispatcher : CpuDispatcher)(this, device),
    );
    this.#cpu = this.#dispatchers.find((dispatcher) => dispatcher instanceof CpuDispatcher);
    this.readAhead = new ReadAhead(this.residency, 2 + working.reduce((lanes, { workers }) => lanes + workers, 0));
    this.placement = new Placement(this, options.policy);
    this.placement.restart();
  }

  /** Whether the machine owes a report. After a pump, the core has work left only if it does. */
  get isBusy(): boolean {
    return this.launched > 0 || this.residency.transfers.inFlight > 0 || !this.lifecycle.runaways.isEmpty;
  }

  /** Whether it should be pumped again within STUCK_MS even if nothing is reported. */
  get wantsTick(): boolean {
    return this.#cpu?.hasBatches ?? false;
  }

  /** Whether tasks are piling up behind a worker that seems to be waiting for a core. */
  get hasStarvedWorker(): boolean {
    return this.#cpu?.hasStarvedWorker ?? false;
  }

  /** Starts everything that can be started. */
  pump(now: number): void {
    const { graph, lifecycle } = this;
    this.now = now;
    this.#cpu?.recallStuckBatches();
    for (let fingerprint = NaN; ;) {
      do {
        for (let task; (task = graph.unblocked.shift());) lifecycle.unblock(task);
        this.hostCopies.advance();
        this.steps.advance();
        // Steps may have released tasks, and the policy should choose among all that are ready.
        if (graph.unblocked.length === 0) for (const dispatcher of this.#dispatchers) dispatcher.advance();
      } while (graph.unblocked.length > 0);
      this.readAhead.advance();
      if (this.isBusy || graph.tasks.count === graph.dormant) break;
      // A request that was told to wait may have changed things so that another round would meet it.
      const previous = fingerprint;
      fingerprint = this.#memoryFingerprint();
      if (fingerprint !== previous) continue;
      breakStall(this);
      fingerprint = NaN;
    }
    for (const dispatcher of this.#dispatchers) dispatcher.endRound();
  }

  usableWorkers({ workers }: Device): number {
    return Math.max(1, workers - Math.min(this.options.yieldingWorkers, this.#copyDemand.threadsAt(this.now)));
  }

  // Events.

  finished(flight: Flight, outcome: JobOutcome, startedAt: number, endedAt: number, measuredMs: number): void {
    const { task, device, isLaunched } = flight;
    const lane = flight.lane as Lane;
    if (isLaunched) this.#landOldest(lane, endedAt);
    if (outcome === "returned") this.lifecycle.putBack(task);
    else {
      flight.startedAt = startedAt;
      flight.endedAt = endedAt;
      device.counters.busyMs += endedAt - startedAt;
      if (task.work.isLeaf) device.counters.tasks++;
      if (outcome === "done") return this.#succeeded(flight, measuredMs);
      this.lifecycle.fail(task, outcome);
    }
    if (isLaunched) this.recall(lane, true);
  }

  /** A worker's oldest flight has failed on a thread that will not stop yet. Its lane goes on, and `finished` follows. */
  abandoned(flight: Flight, failure: Failure, startedAt: number, now: number): void {
    const lane = flight.lane as Lane;
    this.#landOldest(lane, now);
    flight.startedAt = startedAt;
    flight.endedAt = now;
    this.recall(lane, true);
    this.lifecycle.abandon(flight, failure);
  }

  transferred(transfer: Transfer, error: MillraceError | undefined, startedAt: number, endedAt: number): void {
    if (!error) {
      // A relayed upload goes at the pace of its download, which says nothing of its own link.
      if (!transfer.source.filledBy) this.costs.recordTransfer(transfer, startedAt, endedAt);
      this.observers.transfer?.(transfer, startedAt, endedAt);
    }
    transfer.finish(error);
  }

  /** A GPU flight has passed its time limit. It is reported as usual when its kernel ends. */
  overdue(flight: Flight): void {
    this.lifecycle.abandon(flight, {
      code: "TIMEOUT",
      message: `it passed its time limit of ${flight.timeout} ms`,
    });
  }

  /** The system had no memory for a block. The flights and transfers that needed it are reported afterwards. */
  refused(device: Device, blockId: number): void {
    const { space } = device;
    for (const replica of space.replicas) {
      if ((replica.store as GpuStore).id !== blockId) continue;
      replica.state = "broken";
      space.shrink(space.inUse + space.pool.cached, replica.size);
    }
    this.#replan(device);
  }

  /** The device's flights and transfers are reported afterwards, as `returned` and `DEVICE_LOST`. */
  lost(device: Device, reason: string): void {
    const error = new MillraceError("DEVICE_LOST", `${device.id} was lost: ${reason}`, { device: device.id });
    device.lost = true;
    for (const operand of this.residency.lose(device.space) as Operand[]) {
      if (!recomputeLost(this.graph, this.devices, operand)) this.lifecycle.spoil(operand, error);
    }
    this.#replan(device);
    this.observers.deviceLost?.(device, error);
  }

  /** False if the task has started or settled. Otherwise it settles now, and retires after its predecessors. */
  cancel(task: Task, error: MillraceError): boolean {
    if (task.outcome !== undefined || task.work.step?.isHousekeeping) return false;
    const { flight } = task;
    if (flight?.isLaunched) this.recall(flight.lane as Lane, false);
    const isFetching = task.flight !== undefined && task.flight.lane?.device.kind !== "gpu" && !task.flight.isLaunched;
    if (task.state === IN_FLIGHT && !isFetching) return false;
    this.lifecycle.settle(task, "cancelled", error);
    if (task.state === OFFERED) this.placement.withdraw(task);
    else if (task.state !== QUEUED) return true;
    for (const device of this.devices) if (device.head === task) device.head = undefined;
    this.lifecycle.putBack(task);
    return true;
  }

  /** Takes back a lane's unstarted flights. With `drain`, it gets no more until the rest have been reported. */
  recall(lane: Lane, drain: boolean): void {
    for (let count = this.machine.recall(lane); count > 0; count--) {
      const flight = lane.flights.pop() as Flight;
      this.#land(flight, lane);
      this.lifecycle.putBack(flight.task);
    }
    if (lane.flights.length === 0) return;
    lane.last = lane.flights.first;
    lane.isDraining ||= drain;
  }

  #landOldest(lane: Lane, now: number): void {
    lane.progressAt = now;
    this.#land(lane.flights.shift() as Flight, lane);
  }

  #land(flight: Flight, lane: Lane): void {
    const { device } = flight;
    flight.isLaunched = false;
    this.launched--;
    // Flights that share a slot keep it until the last of them has landed.
    if (!lane.flights.first?.isJoined) lane.launches--;
    lane.backlogMs -= flight.predictedMs;
    device.backlogMs = Math.max(0, device.backlogMs - flight.predictedMs);
    if (lane.flights.length === 0) {
      lane.backlogMs = 0;
      lane.last = undefined;
      lane.isDraining = false;
    }
    this.graph.landed(flight.task, lane);
  }

  #succeeded(flight: Flight, measuredMs: number): void {
    const { task, device } = flight;
    if (!Number.isNaN(measuredMs)) this.costs.recordRun(task, device, measuredMs);
    if (device.kind === "gpu") device.proven.add(flight.kernel);
    if (device.kind === "gpu" && this.options.hostCopies && task.outcome === undefined) this.hostCopies.secure(flight);
    else this.lifecycle.succeed(task);
  }

  /** Tasks that were bound for the device may no longer be able to run there. */
  #replan(device: Device): void {
    if (device.head?.state === QUEUED) this.lifecycle.putBack(device.head);
    device.head = undefined;
    this.placement.restart();
  }

  #memoryFingerprint(): number {
    const { host, disk } = this.residency;
    const spaces = [host, disk, ...this.devices.map(({ space }) => space)];
    return spaces.reduce(
      (sum, { counters, budget }) => sum + counters.evictions - (budget === Infinity ? 0 : budget),
      0,
    );
  }
}
