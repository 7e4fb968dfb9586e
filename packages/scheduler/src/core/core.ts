import { MillraceError } from "@millrace/base";
import {
  type EvictionOrder,
  hostOf,
  type Replica,
  Residency,
  type Space,
  spacesOf,
  type Topology,
} from "@millrace/memory";
import type { CostModel } from "../costs/cost-model.js";
import { BatchDispatcher, LATER_SHARES } from "../dispatch/batch-dispatcher.js";
import { DeviceQueue } from "../dispatch/device-queue.js";
import type { Dispatcher, DispatchStages } from "../dispatch/dispatcher.js";
import { JobsInFlight } from "../dispatch/in-flight.js";
import { jobOf, type Lane, type ScheduledJob } from "../dispatch/job.js";
import { ReadAhead } from "../dispatch/read-ahead.js";
import { Reserver } from "../dispatch/reserver.js";
import { upcomingPrograms } from "../dispatch/upcoming-programs.js";
import { WindowDispatcher, type WindowOptions } from "../dispatch/window-dispatcher.js";
import type { Executor, ExecutorListener } from "../executor/executor.js";
import type { Program } from "../executor/program.js";
import { Graph } from "../graph/graph.js";
import type { Operand } from "../graph/operand.js";
import type { Task } from "../graph/task.js";
import { ACTIVE, OFFERED, QUEUED, WAITING } from "../graph/task-state.js";
import { CommuteLocks } from "../groups/commute-locks.js";
import { Reductions } from "../groups/reductions.js";
import type { PolicyFactory } from "../policies/policy.js";
import { Departures } from "../recovery/departures.js";
import { HostCopies } from "../recovery/host-copies.js";
import { Recomputations } from "../recovery/recomputations.js";
import { Runaways } from "../recovery/runaways.js";
import { StepRunner } from "../steps/step-runner.js";
import { noteStepRetired, prepareViews } from "../tiles/views.js";
import { Activity } from "./activity.js";
import { Device, noDeviceFor } from "./device.js";
import { shouldStartEarly } from "./early-start.js";
import { Lifecycle } from "./lifecycle.js";
import { MachineQueries } from "./machine-queries.js";
import type { Observers } from "./observers.js";
import { Placement } from "./placement.js";
import { memoryFingerprint, memoryStall, otherStall } from "./stall.js";

export interface CoreOptions extends WindowOptions {
  readonly topology: Topology;
  readonly executors: readonly Executor[];
  readonly policy: PolicyFactory;
  readonly eviction: EvictionOrder;
  costs(devices: readonly Device[]): CostModel;
}

/**
 * The scheduler: events in, commands out, with no promise, clock or device inside. Its owner submits tasks, lets the
 * executors and links report what they have done, and then calls `pump`. This class only joins the parts together.
 */
export class Core {
  readonly observers: Observers = {};
  readonly graph: Graph;
  /** It only grows: a device that is lost keeps its place. */
  readonly devices: Device[] = [];
  /** By device index. */
  readonly queues: DeviceQueue[] = [];
  readonly costs: CostModel;
  readonly residency: Residency;
  readonly lifecycle: Lifecycle;
  readonly placement: Placement;
  readonly #activity: Activity;
  readonly #recomputations: Recomputations;
  readonly #steps: StepRunner;
  readonly #hostCopies: HostCopies;
  readonly #departures: Departures;
  readonly #readAhead: ReadAhead;
  readonly #inFlight: JobsInFlight;
  readonly #stages: DispatchStages;
  readonly #dispatchers: Dispatcher[] = [];
  /** Those of `#dispatchers` that have something to do in `topUp`. */
  readonly #prefetchers: Dispatcher[] = [];
  /** The programs that some device has declined. */
  readonly #warnedOf = new WeakSet<Program>();

  constructor(private readonly options: CoreOptions) {
    const { topology } = options;
    const { devices, queues } = this;
    Device.allOf(options.executors, topology, devices);
    const costs = (this.costs = options.costs(devices));
    const graph = (this.graph = new Graph({
      closeReduction: (operand, reduction, closer) => reductions.close(operand, reduction, closer),
      retiring: (task) => (task.work.step ? noteStepRetired(task) : recomputations.noteRetired(task)),
      unneeded: (operand) => recomputations.cancelUnstarted(operand),
      freed(operand): void {
        reductions.forget(operand);
        recomputations.forget(operand);
      },
    }));
    const reductions = new Reductions(graph);
    const locks = new CommuteLocks(graph);
    const runaways = new Runaways(graph);
    const recomputations = (this.#recomputations = new Recomputations(graph, costs));
    const residency = (this.residency = new Residency(topology, {
      order: options.eviction,
      recomputeInstead: (replica, isLastResort) =>
        recomputations.replaceWriteBack(replica, topology.spillTargets(replica.space)[0], isLastResort),
      onRequested: (transfer) => graph.tracers?.forEach((tracer) => tracer.requested(transfer)),
      onTransferred: (transfer, startedAt, endedAt) => {
        costs.recordTransfer(transfer, startedAt, endedAt);
        this.observers.transfer?.(transfer, startedAt, endedAt);
        if (graph.tracers) for (const tracer of graph.tracers) tracer.transferred(transfer, startedAt, endedAt);
      },
    }));
    const activity = (this.#activity = new Activity(residency.transfers, runaways));
    const lifecycle = (this.lifecycle = new Lifecycle(graph, { recomputations, runaways, locks }, this.observers));
    this.#steps = new StepRunner(residency, devices, lifecycle, options.hostCopies);
    this.#hostCopies = new HostCopies(residency, lifecycle);
    this.#departures = new Departures(residency, devices, this.observers);
    this.#readAhead = new ReadAhead(residency, devices);
    this.#inFlight = new JobsInFlight(graph, lifecycle, activity, (job, ms) => this.#jobDone(job, ms));
    const machine = new MachineQueries({ graph, activity, devices, queues }, residency, costs);
    this.placement = new Placement(options.policy, machine, graph, this.observers);

    const reserver = new Reserver(residency, lifecycle, { locks, reductions });
    this.#stages = { placement: this.placement, lifecycle, reserver, inFlight: this.#inFlight };
    this.#connect(devices);
  }

  /** Adds devices while tasks may be running. Their spaces must be in the topology already. */
  join(executors: readonly Executor[]): void {
    const joined = Device.allOf(executors, this.residency.topology, this.devices);
    this.costs.noteJoined?.();
    this.#connect(joined);
    for (const device of joined) this.observers.deviceJoined?.(device);
  }

  #connect(devices: readonly Device[]): void {
    for (const device of devices) {
      const { traits, workers, executor } = device;
      const queue = new DeviceQueue(device);
      this.queues.push(queue);
      executor.attach(this.#listenerFor(device));
      if (workers === 0) continue;
      const parts = [queue, this.#stages, this.costs, this.options] as const;
      const dispatcher = traits.awaitsInputs ? new WindowDispatcher(...parts) : new BatchDispatcher(...parts);
      this.#dispatchers.push(dispatcher);
      if (!traits.awaitsInputs && traits.prefetches) this.#prefetchers.push(dispatcher);
    }
    this.placement.restart();
  }

  /** Whether a job or a transfer is in flight. After a pump, the core has work left only if one is. */
  get isBusy(): boolean {
    return this.#activity.isBusy;
  }

  /** How soon it needs another pump even if nothing is reported, in milliseconds. It may be Infinity. */
  get tickMs(): number {
    return this.#dispatchers.reduce((ms, { tickMs }) => Math.min(ms, tickMs), Infinity);
  }

  /** Whether to pump it now, although the program may be in the middle of a burst of submissions. */
  get shouldStartEarly(): boolean {
    return shouldStartEarly(this.graph, this.devices, this.costs);
  }

  /** Gives a task its place in the submission order. Nothing starts before the next pump. */
  submit(task: Task): void {
    prepareViews(this.graph, task);
    const after = task.constraints.after?.map(({ gate }) => gate);
    this.graph.add(task, after);
  }

  /** Starts everything that can be started. */
  pump(now: number): void {
    const { graph } = this;
    const dispatchers = this.#dispatchers;
    this.#activity.now = now;
    if (graph.tracers) for (const tracer of graph.tracers) tracer.pumpStarted();
    for (let at = 0; at < dispatchers.length; at++) dispatchers[at].beginRound(now);
    for (let fingerprint = NaN; ;) {
      do {
        for (let task; (task = graph.unblocked.shift());) this.#offer(task);
        this.#hostCopies.advance();
        this.#departures.advance();
        this.#steps.advance();
        // Steps may have released tasks, and the policy should choose among all that are ready.
        if (graph.unblocked.length > 0) continue;
        for (let at = 0; at < dispatchers.length; at++) dispatchers[at].advance(now);
        if (this.#prefetchers.length > 0) this.#topUp(now);
      } while (graph.unblocked.length > 0);
      this.#readAhead.advance();
      if (this.isBusy || graph.tasks.count === graph.dormant) break;
      // Work is left and nothing is in flight. A request that got WAIT may still have evicted something, so the loop
      // runs again, and calls it a stall only once a round has changed nothing.
      const previous = fingerprint;
      fingerprint = memoryFingerprint(this.residency.topology);
      if (fingerprint !== previous) continue;
      this.#breakStall();
      fingerprint = NaN;
    }
    for (let at = 0; at < dispatchers.length; at++) dispatchers[at].endRound();
    if (graph.tracers) for (const tracer of graph.tracers) tracer.pumpEnded();
  }

  /**
   * Settles the task as cancelled; it retires after its predecessors. False if it has already started or settled, or if
   * only a remote device can tell. It is then cancelled later, if it comes back unstarted.
   */
  cancel(task: Task, error: MillraceError): boolean {
    if (task.outcome !== undefined || task.work.step?.isHousekeeping) return false;
    const job = jobOf(task);
    if (job?.isLaunched) this.#inFlight.recall(job.lane as Lane, false);
    if (job?.isLaunched && job.device.executor.requestRecall) job.cancelledWith = error;
    if (task.state === ACTIVE && job?.phase !== "reserved") return false;
    this.lifecycle.settle(task, "cancelled", error);
    if (task.state !== OFFERED && task.state !== QUEUED) return true;
    this.#withdraw(task);
    this.lifecycle.putBack(task);
    return true;
  }

  #topUp(now: number): void {
    for (const share of LATER_SHARES) for (const dispatcher of this.#prefetchers) dispatcher.topUp(now, share);
  }

  /** Passes on a task whose predecessors have all retired: a step to the step runner, and a kernel to the policy. */
  #offer(task: Task): void {
    const { devices } = this;
    if (task.state !== WAITING || task.predecessorsLeft > 0) return;
    if (task.work.kernel === undefined) return this.#steps.offer(task);
    if (!this.lifecycle.admit(task)) return;
    for (let index = 0; index < devices.length; index++) {
      if (!devices[index].accepts(task)) continue;
      this.#readAhead.consider(task);
      return this.placement.offer(task);
    }
    if (task.work.step) this.#steps.runAsStepAgain(task);
    else this.lifecycle.fail(task, noDeviceFor(task, devices));
  }

  /** Takes a task that has not started from the policy, or from the head of a device's queue. */
  #withdraw(task: Task): void {
    if (task.state === OFFERED) this.placement.withdraw(task);
    for (const queue of this.queues) if (queue.head === task) queue.head = undefined;
  }

  #breakStall(): void {
    if (this.#hostCopies.failOldest()) return;
    const { tasks, error } = memoryStall(this.queues, this.#steps.blocked, this.residency) ?? otherStall(this.graph);
    for (const task of tasks) {
      this.#withdraw(task);
      this.lifecycle.fail(task, error);
    }
  }

  #listenerFor(device: Device): ExecutorListener {
    const inFlight = this.#inFlight;
    return {
      finished: (job, outcome, startedAt, endedAt, measuredMs) =>
        inFlight.finished(job as ScheduledJob, outcome, startedAt, endedAt, measuredMs),
      overdue: (job) => inFlight.overdue(job as ScheduledJob),
      abandoned: (job, failure, startedAt, now) => inFlight.abandoned(job as ScheduledJob, failure, startedAt, now),
      allocationFailed: (replica) => this.#allocationFailed(device, replica),
      lost: (reason) => this.#lost(device, reason),
      leaving: (gone) => this.#leaving(device, gone),
      declined: (program, reason) => this.#declined(device, program, reason),
      warning: (message, cause) => this.observers.warning?.(message, cause),
      prepared: (...span) => this.graph.tracers?.forEach((tracer) => tracer.prepared(device.index, ...span)),
      upcomingPrograms: (most) => upcomingPrograms(this.graph, device, most),
    };
  }

  #jobDone(job: ScheduledJob, measuredMs: number): void {
    const { task, device } = job;
    if (!Number.isNaN(measuredMs)) this.costs.recordRun(task, device, measuredMs);
    if (device.traits.batchSize > 1) device.proven.add(job.kernel);
    const needsCopy = this.options.hostCopies && !device.inProgramMemory && task.outcome === undefined;
    if (needsCopy) this.#hostCopies.copyAndCommit(job);
    else this.lifecycle.succeed(task);
  }

  #allocationFailed(device: Device, replica: Replica | undefined): void {
    const { space } = device;
    replica?.moveTo("broken");
    if (replica) space.shrink(space.inUse + space.pool.cached, replica.size);
    this.#replan(device);
  }

  /** The device's memory, or all the spaces of its host if it works in a host's memory, and the devices there. */
  #partsOf({ space }: Device): { spaces: Space[]; devices: Device[] } {
    const spaces = space.traits.isAddressable ? spacesOf(space, this.residency.topology) : [space];
    return { spaces, devices: this.devices.filter((each) => spaces.includes(each.space) && !each.space.lost) };
  }

  #lost(device: Device, reason: string): void {
    if (device.space.lost) return;
    const { spaces, devices } = this.#partsOf(device);
    const errorOf = ({ id }: Device): MillraceError =>
      new MillraceError("DEVICE_LOST", `${id} was lost: ${reason}`, { device: id });
    const error = errorOf(device);
    for (const each of devices) {
      each.lost = true;
      each.hasLeft = false;
      each.lossReason = reason;
    }
    this.#dropValues(spaces, error);
    this.#withdrawFrom(devices);
    for (const each of devices) this.observers.deviceLost?.(each, each === device ? error : errorOf(each));
  }

  #leaving(device: Device, gone: () => void): void {
    const { spaces, devices } = this.#partsOf(device);
    for (const each of devices) each.lost = each.hasLeft = true;
    for (const { index } of devices) for (const lane of this.queues[index].lanes) this.#inFlight.recall(lane, true);
    this.#withdrawFrom(devices);
    const { id } = hostOf(device.space, this.residency.topology);
    const leave = (): void => {
      this.#dropValues(spaces, new MillraceError("DEVICE_LOST", `${id} has left, and could not hand the value over`));
      gone();
    };
    this.#departures.add({ devices, spaces, gone: leave });
  }

  #dropValues(spaces: readonly Space[], error: MillraceError): void {
    for (const operand of this.residency.lose(spaces) as Operand[]) {
      if (!this.#recomputations.replaceLost(operand, this.devices)) this.lifecycle.poisonLost(operand, error);
    }
  }

  /** Places again whatever was waiting for devices that take no more tasks. */
  #withdrawFrom(devices: readonly Device[]): void {
    for (const dispatcher of this.#dispatchers) if (dispatcher.device.lost) dispatcher.giveBack();
    this.#replan(...devices);
  }

  #declined(device: Device, program: Program, reason: string): void {
    this.#replan(device);
    if (this.#warnedOf.has(program)) return;
    this.#warnedOf.add(program);
    const message = `the WGSL of ${program.name} is beyond Millrace's own compiler, so only WebGPU can run it: ${reason}`;
    this.observers.warning?.(message, undefined);
  }

  /** Starts placement afresh, because some of the tasks that were meant for a device may no longer run there. */
  #replan(...devices: readonly Device[]): void {
    for (const { index } of devices) {
      const queue = this.queues[index];
      if (queue.waitingTask) this.lifecycle.putBack(queue.waitingTask);
      queue.head = undefined;
    }
    this.placement.restart();
  }
}
