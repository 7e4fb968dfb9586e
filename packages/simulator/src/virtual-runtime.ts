import { checkKeys, type ElementType, MillraceError, type Shape } from "@millrace/base";
import { newArena, Replica } from "@millrace/memory";
import type { RuntimeEvents, Stats, TaskBuffer } from "@millrace/runtime";
import { Context, type Engine, Events, type Settings, statsOf, Submitter } from "@millrace/runtime/engine";
import { Core, type CostModel, CostTable, type Device, exportTasks, MeasuredCosts, REFRESH } from "@millrace/scheduler";
import { prepareLowerBound } from "./lower-bound.js";
import type { Simulation, SimulationResult } from "./types.js";
import { NOWHERE, type VirtualMachine } from "./virtual-machine.js";

const MS_IN_SECOND = 1000;

/** An engine that does nothing, because a simulation starts nothing before `run`, and copies no bytes. */
const IDLE_ENGINE: Omit<Engine, "now"> = {
  requestPump(): void {},
  yieldIfDue: () => undefined,
  copyIn(): void {},
  borrow: (buffer) => ({ arena: newArena(buffer), release(): void {} }),
};

/** The API, and a core, on a virtual machine. */
export class VirtualRuntime extends Submitter implements Simulation {
  readonly #machine: VirtualMachine;
  readonly #core: Core;
  readonly #events: Events;
  #lowerBoundMs = 0;

  /** Unless it `isCalibrated`, the core is not told the machine's true costs, and learns them. */
  constructor(machine: VirtualMachine, settings: Settings, isCalibrated = true) {
    const { topology, executors, trueCosts } = machine;
    const costs = (devices: readonly Device[]): CostModel =>
      isCalibrated ? trueCosts : new MeasuredCosts(new CostTable(), devices, topology);
    const core = new Core({ ...settings, topology, executors, costs });
    const now = (): number => machine.timeline.now;
    const context = new Context(core, { ...IDLE_ENGINE, now }, settings);
    super(context, context.root);
    this.#machine = machine;
    this.#core = core;
    this.#events = new Events(core, now);
  }

  hostArray<T extends ElementType>(source: { type: T; shape: Shape; name?: string }): TaskBuffer<T> {
    checkKeys(source, ["type", "shape", "name"], "a host array");
    const buffer = this.buffer<T>(source);
    const operand = this.operand(buffer, "a host array");
    Replica.borrow(operand, this.#machine.topology.programHost.memory, NOWHERE);
    operand.origin = undefined;
    return buffer;
  }

  output(buffer: TaskBuffer): void {
    const whole = this.operand(buffer, "the buffer to output");
    if (whole.isBorrowed) this.step(REFRESH, [whole]);
    else for (const { work, operand } of exportTasks("read", whole, () => NOWHERE)) this.step(work, [operand]);
  }

  run(): SimulationResult {
    const core = this.#core;
    const { root } = this.context;
    const { timeline, trueCosts } = this.#machine;
    const lowerBound = prepareLowerBound(core.graph.tasks.toArray(), core.devices, trueCosts);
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
    return statsOf(this.#core, this.#machine.timeline.now, () => 0);
  }

  on<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): () => void {
    return this.#events.on(event, listener);
  }

  off<E extends keyof RuntimeEvents>(event: E, listener: (payload: RuntimeEvents[E]) => void): void {
    this.#events.off(event, listener);
  }

  #result(): SimulationResult {
    const { wallMs, tasks, devices } = this.stats();
    const { bytesMoved, networkBytes } = this.#machine;
    return {
      simulated: true,
      makespan: wallMs / MS_IN_SECOND,
      lowerBound: this.#lowerBoundMs / MS_IN_SECOND,
      tasks: tasks.done,
      bytesMoved,
      ...(networkBytes !== undefined && { networkBytes }),
      devices: devices.map(({ id, name, busyMs, bytesIn, bytesOut, memory, tasks: count }, index) => {
        const { workers } = this.#core.devices[index];
        const utilisation = busyMs > 0 ? Math.min(1, busyMs / (workers * wallMs)) : 0;
        const { peak: peakMemory, evictions } = memory;
        return { id, name, workers, tasks: count, utilisation, bytesIn, bytesOut, peakMemory, evictions };
      }),
    };
  }
}
