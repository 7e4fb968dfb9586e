import {
  type DataHandle,
  DISK,
  type Host,
  HOST_MEMORY,
  type Link,
  Space,
  type Topology,
  type Transfer,
} from "@millrace/memory";
import type { DeviceLabel, Job, TaskArguments, WindowTraits } from "@millrace/scheduler";
import { KnownCosts } from "../known-costs.js";
import { Timeline } from "../timeline.js";
import { VirtualExecutor } from "../virtual-executor.js";
import { virtualDisk, virtualLabel, type VirtualMachine, virtualSpace } from "../virtual-machine.js";
import type { Workflow } from "./workflow.js";

const MS_IN_SECOND = 1000;

/** A node runs one task at a time, starts it at no cost, and is told of it while its inputs are still on their way. */
const NODE_TRAITS: WindowTraits = {
  awaitsInputs: true,
  lanes: 1,
  depth: Infinity,
  batchSize: 1,
  canRecall: false,
  hasF64: true,
  isAccelerator: false,
  launchMs: 0,
  warmUpRuns: 0,
  smallJobMs: 0,
  tinyJobMs: 0,
};

/**
 * The machine that workflow files assume: nodes with memory of their own and no limit to it, joined by direct links
 * without contention. An edge's data leave as soon as their producer ends, even if their consumer is placed only later.
 */
export class Network extends KnownCosts implements VirtualMachine, Topology {
  readonly timeline = new Timeline();
  readonly topology = this;
  readonly trueCosts = this;
  readonly hasParallelLinks = true;
  /**
   * The nodes' spaces, in the workflow's order, and then the memory and disk of the program's host, which stay empty.
   */
  readonly spaces: readonly Space[];
  readonly programHost: Host;
  readonly executors: readonly VirtualExecutor[];
  bytesMoved = 0;
  readonly #departures = new WeakMap<DataHandle, { readonly from: Space; readonly at: number }>();

  constructor(private readonly workflow: Workflow) {
    super();
    const { processors } = workflow;
    this.executors = processors.map(({ name, kind }, index) =>
      this.#node(index, virtualLabel(`node${index}`, kind, name)),
    );
    const memory = new Space(virtualSpace("host", Number.MAX_VALUE), HOST_MEMORY, processors.length);
    this.programHost = { memory, disk: new Space(virtualDisk(), DISK, processors.length + 1) };
    this.spaces = [...this.executors.map(({ space }) => space), memory, this.programHost.disk];
  }

  /** There may be a million links, so each is made when it is asked for. */
  route(from: Space, to: Space): readonly Link[] {
    const nominal = { latencyMs: 0, bytesPerMs: 1 / this.#linkMs(1, from, to) };
    return [{ from, to, nominal, start: (transfer) => this.#send(transfer) }];
  }

  spillTargets(): readonly Space[] {
    return [];
  }

  /** A workflow task's only parameter is its index in `Workflow.tasks`. */
  runMs({ params }: TaskArguments, { index }: { readonly index: number }): number {
    return MS_IN_SECOND * this.workflow.runSeconds(params[0] as number, index);
  }

  transferMs(bytes: number, from: Space, to: Space, handle?: DataHandle): number {
    return handle ? Math.max(0, this.#arrivalOf(handle, to) - this.timeline.now) : this.#linkMs(bytes, from, to);
  }

  #node(index: number, label: DeviceLabel): VirtualExecutor {
    const space = new Space(virtualSpace(label.id, Number.MAX_VALUE), HOST_MEMORY, index);
    const onScheduled = ({ program, operands }: Job, at: number): void => {
      for (const [slot, operand] of operands.entries()) {
        if (program.slots[slot].use !== "read") this.#departures.set(operand, { from: space, at });
      }
    };
    const runMs = (job: Job): number => this.runMs(job, { index });
    const spec = { label, space, traits: NODE_TRAITS, refusal: () => undefined, runMs, onScheduled };
    return new VirtualExecutor(spec, this.timeline);
  }

  #send(transfer: Transfer): void {
    const { handle, target, bytes } = transfer;
    const leftAt = this.#departures.get(handle)?.at ?? this.timeline.now;
    const arrivesAt = this.#arrivalOf(handle, target.space);
    this.bytesMoved += bytes;
    this.timeline.at(arrivesAt, () => {
      transfer.finish(undefined, leftAt, arrivesAt);
      this.executors[target.space.index].noteArrival();
    });
  }

  #linkMs(size: number, from: Space, to: Space): number {
    const areNodes = Math.max(from.index, to.index) < this.executors.length;
    return from === to || !areNodes ? 0 : (MS_IN_SECOND * size) / this.workflow.linkSpeed(from.index, to.index);
  }

  #arrivalOf(handle: DataHandle, space: Space): number {
    const departure = this.#departures.get(handle);
    return departure ? departure.at + this.#linkMs(handle.bytes, departure.from, space) : this.timeline.now;
  }
}
