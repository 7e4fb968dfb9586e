import { RING_CAPACITY } from "@millrace/devices";
import { WAIT } from "@millrace/memory";
import type { Lane } from "./device.js";
import { Dispatcher } from "./dispatcher.js";
import type { Flight } from "./task.js";

/** A worker is given about this much work at a time: many short tasks, or one long or unknown one. */
const BATCH_MS = 0.5;
/** Below this backlog it is quicker to add to a worker's batch than to wake another. */
const WAKE_MS = 0.02;
/** A batch that has not moved for this long is behind a task that was mispredicted, and is taken back. */
export const STUCK_MS = 4;
/** A batch of a few microseconds that has not moved for this long lacks a core. After a time slice or two, it is just slow. */
const STARVED = { afterMs: 0.05, untilMs: 8, pendingForEachWorker: 6 };

/** Feeds the CPU workers ordered batches. A worker never waits for data: a task is launched once its inputs are in. */
export class CpuDispatcher extends Dispatcher {
  #fetching: Flight[] = [];
  #current: Lane = this.device.lanes[0];

  get hasBatches(): boolean {
    return this.device.lanes.some(({ flights }) => flights.length > 1);
  }

  get hasStarvedWorker(): boolean {
    const { now, graph } = this.core;
    if (graph.tasks.count < STARVED.pendingForEachWorker * this.device.workers) return false;
    for (const { last, backlogMs, progressAt } of this.device.lanes) {
      const stillMs = now - progressAt;
      if (last && backlogMs < STARVED.afterMs && stillMs > STARVED.afterMs && stillMs < STARVED.untilMs) return true;
    }
    return false;
  }

  advance(): void {
    const { core, device } = this;
    if (this.#fetching.length > 0) this.#fetching = this.#fetching.filter((flight) => !this.#launchIfFetched(flight));
    while (device.head !== undefined || core.placement.offered > 0) {
      const roomy = this.#laneWithRoom();
      const task = roomy && this.nextReady();
      if (!task) break;
      const lane = (task.constraints.timeout < Infinity && this.#idleLane()) || roomy;
      const flight = this.enterHead(task, lane);
      if (flight === WAIT) break;
      if (flight && !this.#launchIfFetched(flight, lane)) this.#fetching.push(flight);
    }
    for (const lane of device.lanes) if (lane.followers.length > 0) this.#extendChain(lane);
  }

  override endRound(): void {
    const { counters, lanes } = this.device;
    if (counters.maxInFlight === lanes.length) return;
    counters.maxInFlight = Math.max(counters.maxInFlight, lanes.filter(({ last }) => last).length);
  }

  recallStuckBatches(): void {
    for (const lane of this.device.lanes) {
      if (lane.flights.length > 1 && this.core.now - lane.progressAt > STUCK_MS) this.core.recall(lane, true);
    }
  }

  #laneWithRoom(): Lane | undefined {
    const current = this.#current;
    const fetching = this.#fetching.length;
    if (fetching === 0 && current.last !== undefined && current.backlogMs < WAKE_MS && hasRoom(current)) return current;
    const { lanes } = this.device;
    const usable = this.core.usableWorkers(this.device);
    let best: Lane | undefined;
    let withRoom = 0;
    for (let index = 0; index < usable; index++) {
      const lane = lanes[index];
      if (!hasRoom(lane)) continue;
      withRoom++;
      if (best === undefined || lane.backlogMs < best.backlogMs) best = lane;
    }
    // Each task that is still fetching has a claim on a worker.
    return best && withRoom > fetching ? (this.#current = best) : undefined;
  }

  /** False while the flight must wait: for its inputs, or for a worker. */
  #launchIfFetched(flight: Flight, free?: Lane): boolean {
    const { task, held } = flight;
    let isWhole = true;
    for (let slot = 0; slot < held.length; slot++) {
      const { state } = held[slot];
      if (state === "arriving") return false;
      isWhole &&= state === "valid" || !task.reads(slot);
    }
    if (!isWhole || task.outcome !== undefined) {
      this.core.lifecycle.putBack(task);
      return true;
    }
    const lane = this.#laneFor(flight, free);
    if (lane) this.#launch(flight, lane);
    // The worker that it is tied to was taken meanwhile, so it starts afresh on one that is idle.
    else if (this.#idleLane()) this.core.lifecycle.putBack(task);
    else return false;
    return true;
  }

  #laneFor(flight: Flight, free: Lane | undefined): Lane | undefined {
    const preferred = flight.lane ?? free;
    if (preferred && suits(preferred, flight)) return preferred;
    return flight.lane ? undefined : (this.#idleLane() ?? this.device.lanes.find((lane) => suits(lane, flight)));
  }

  #idleLane(): Lane | undefined {
    return this.device.lanes.find(({ last }) => last === undefined);
  }

  #extendChain(lane: Lane): void {
    while (hasRoom(lane)) {
      const task = this.bestFollower(lane);
      const flight = task && this.core.placement.mayFollow(task, this.device) !== false && this.enterResident(task);
      if (!flight) return;
      this.#launch(flight, lane);
    }
  }

  #launch(flight: Flight, lane: Lane): void {
    if (!this.core.costs.isMeasured(flight.task, this.device))
      flight.predictedMs = Math.max(flight.predictedMs, BATCH_MS);
    this.launch(flight, lane);
  }
}

function hasRoom(lane: Lane): boolean {
  return lane.backlogMs < BATCH_MS && !lane.isDraining && lane.flights.length < RING_CAPACITY;
}

/** A task with a time limit has its worker to itself, because the worker may have to be stopped. */
function suits(lane: Lane, { timeout }: Flight): boolean {
  return hasRoom(lane) && (timeout === Infinity || lane.last === undefined);
}
