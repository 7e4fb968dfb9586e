import type { GpuLaunch } from "@millrace/devices";
import { isPending, reserve, reserveResident, WAIT } from "@millrace/memory";
import type { KernelPlan } from "../kernel/plan.js";
import type { Core } from "./core.js";
import type { Device, Lane } from "./device.js";
import { obstacleTo } from "./lifecycle.js";
import { bindPartials } from "./reductions.js";
import { Flight, IN_FLIGHT, QUEUED, Task } from "./task.js";

/** What feeding a GPU and feeding the CPU workers have in common: taking tasks, reserving for them, launching. */
export abstract class Dispatcher {
  constructor(
    protected readonly core: Core,
    readonly device: Device,
  ) {}

  /** Gives the device all the work that it has room for. */
  abstract advance(): void;

  /** Called when a round of dispatching is over, and its commands are about to be sent. */
  endRound(): void {}

  protected nextReady(): Task | undefined {
    const { device } = this;
    if (device.head?.state === QUEUED) return device.head;
    device.headSince = NaN;
    return (device.head = this.core.placement.next(device));
  }

  /**
   * Takes the head task's commute locks and memory, together or not at all. WAIT leaves it at the head; undefined
   * means that it has gone elsewhere.
   */
  protected enterHead(task: Task, lane: Lane): Flight | typeof WAIT | undefined {
    const { device } = this;
    if (Number.isNaN(device.headSince)) device.headSince = this.core.now;
    const entered = this.#enter(task, lane, device.headSince);
    if (entered !== WAIT) device.head = undefined;
    return entered;
  }

  /** The most urgent task that could queue behind its predecessors on this lane. */
  protected bestFollower(lane: Lane): Task | undefined {
    const { followers } = lane;
    let best: Task | undefined;
    for (let at = followers.length - 1; at >= 0; at--) {
      const task = followers[at];
      if (!lane.canBeFollowedBy(task) || !this.#mayEnterEarly(task)) {
        followers[at] = followers[followers.length - 1];
        followers.pop();
      } else if (!best || (task.priority - best.priority || best.index - task.index) > 0) best = task;
    }
    return best;
  }

  /** Reserves for a task whose data are all on the device already, and otherwise does nothing. */
  protected enterResident(task: Task): Flight | undefined {
    const held = reserveResident(this.device.space, task.data, task.work.modes);
    return (
      held && this.board(new Flight(task, task.work.kernel as KernelPlan, this.device, task.data, held, this.core.now))
    );
  }

  protected board(flight: Flight): Flight {
    const { task } = flight;
    task.state = IN_FLIGHT;
    task.flight = flight;
    flight.predictedMs = this.core.costs.runMs(task, this.device);
    return flight;
  }

  protected launch(flight: Flight, lane: Lane, gpu?: GpuLaunch): void {
    const { core } = this;
    if (lane.flights.length === 0) lane.progressAt = core.now;
    flight.lane = lane;
    flight.isLaunched = true;
    lane.flights.push(flight);
    lane.last = flight;
    lane.backlogMs += flight.predictedMs;
    this.device.backlogMs += flight.predictedMs;
    if (!flight.isJoined) lane.launches++;
    if (flight.timeout < Infinity) lane.isDraining = true;
    core.launched++;
    core.machine.launch(flight, lane, gpu);
    core.graph.launched(flight.task, lane);
  }

  #enter(task: Task, lane: Lane, since: number): Flight | typeof WAIT | undefined {
    const { lifecycle, graph, residency } = this.core;
    const { space } = this.device;
    const { modes, isGrouped, kernel } = task.work;
    let { data } = task;
    if (isGrouped) {
      if (lifecycle.parkIfLocked(task)) return undefined;
      const bound = bindPartials(graph, task, lane);
      if (bound instanceof Task) return void lifecycle.putBack(task, bound);
      data = bound;
    }
    if (!lifecycle.admit(task)) return undefined;
    const held = reserveResident(space, data, modes) ?? reserve(residency, space, data, modes, task.index);
    if (isPending(held)) return held === WAIT ? WAIT : void lifecycle.fail(task, held);
    const flight = new Flight(task, kernel as KernelPlan, this.device, data, held, since);
    if (isGrouped) {
      lifecycle.lock(task);
      flight.lane = lane;
    }
    return this.board(flight);
  }

  #mayEnterEarly(task: Task): boolean {
    const { work, data } = task;
    if (task.outcome !== undefined || work.isGrouped || task.constraints.timeout < Infinity) return false;
    for (let slot = 0; slot < data.length; slot++) if (data[slot].recomputer !== undefined) return false;
    const { runaways } = this.core.lifecycle;
    if (!runaways.isEmpty && runaways.inTheWayOf(task)) return false;
    return this.device.accepts(task) && obstacleTo(task) === undefined;
  }
}
