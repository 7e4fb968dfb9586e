import { checkKeys, type ElementType, MillraceError, type Shape } from "@millrace/base";
import { newArena, Replica } from "@millrace/memory";
import type { RuntimeEvents, Stats, TaskBuffer } from "@millrace/runtime";
import {
  Context,
  Core,
  type CostModel,
  type Driver,
  Events,
  exportTasks,
  REFRESH,
  type Settings,
  statsOf,
  Submitter,
} from "@millrace/runtime/engine";
import { prepareLowerBound } from "./lower-bound.js";
import type { Simulation, SimulationResult } from "./types.js";
import { NOWHERE, type VirtualDevices } from "./virtual-devices.js";

const MS_IN_SECOND = 1000;

/** Nothing starts before `run`, and no byte is copied. */
const IDLE_DRIVER: Driver = {
  poke(): void {},
  breathe: () => undefined,
  copyIn(): void {},
  borrow: (buffer) => ({ arena: newArena(buffer), release(): void {} }),
};

/** Drives a core with virtual devices. */
export class VirtualRuntime extends Submitter implements Simulation {
  readonly #machine: VirtualDevices;
  readonly #events: Events;
  #lowerBoundMs = 0;

  constructor(machine: VirtualDevices, settings: Settings, costs: CostModel = machine.truth) {
    const { host, disk, specs: devices } = machine;
    const core = (machine.core = new Core({ ...settings, host, disk, devices, costs, yieldingWorkers: 0 }, machine));
    const context = new Context(core, IDLE_DRIVER, settings);
    super(context, context.root);
    this.#machine = machine;
    this.#events = new Events(core, () => machine.timeline.now);
  }

  hostArray<T extends ElementType>(source: { type: T; shape: Shape; name?: string }): TaskBuffer<T> {
    checkKeys(source, ["type", "shape", "name"], "a host array");
    const buffer = this.buffer<T>(source);
    const operand = this.operand(buffer, "a host array");
    const { host } = this.#machine;
    const replica = new Replica(operand, host, NOWHERE, 0, true);
    replica.state = "valid";
    operand.replicas[host.index] = replica;
    operand.origin = undefined;
    return buffer;
  }

  output(buffer: TaskBuffer): void {
    const whole = this.operand(buffer, "the buffer to output");
    if (whole.replicas[this.#machine.host.index]?.borrowed) this.step(REFRESH, [whole]);
    else for (const { work, operand } of exportTasks("read", whole, () => NOWHERE)) this.step(work, [operand]);
  }

  run(): SimulationResult {
    const { core, root } = this.context;
    const { timeline, truth } = this.#machine;
    const lowerBound = prepareLowerBound(core.graph.tasks.toArray(), core.devices, truth);
    do core.pump(timeline.now);
    while (timeline.advance());
    this.#events.flush();
    const failure = root.takeFailures();
    if (failure) throw failure;
    if (root.pending > 0) throw new MillraceError("STALLED", `the simulation ended with ${root.pending} tasks left`);
    this.#lowerBoundMs += lowerBound();
    return this.#result();
  }

  stats(): Stats {
    return statsOf(this.context.core, this.#machine.timeline.now, () => 0);
  }

  on<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): () => void {
    return this.#events.on(event, listener);
  }

  off<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): void {
    this.#events.off(event, listener);
  }

  #result(): SimulationResult {
    const { wallMs, tasks, devices } = this.stats();
    return {
      simulated: true,
      makespan: wallMs / MS_IN_SECOND,
      lowerBound: this.#lowerBoundMs / MS_IN_SECOND,
      tasks: tasks.done,
      bytesMoved: this.#machine.bytesMoved,
      devices: devices.map(({ id, name, busyMs, bytesIn, bytesOut, memory, tasks: count }, index) => {
        const { workers } = this.#machine.specs[index];
        const utilisation = busyMs > 0 ? Math.min(1, busyMs / (workers * wallMs)) : 0;
        const { peak: peakMemory, evictions } = memory;
        return { id, name, workers, tasks: count, utilisation, bytesIn, bytesOut, peakMemory, evictions };
      }),
    };
  }
}
