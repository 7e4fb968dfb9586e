import type { Datum, Space, Transfer } from "@millrace/memory";
import type { Device, Flight, Task } from "@millrace/runtime/engine";
import { KnownCosts } from "../known-costs.js";
import { emptyPool, VirtualDevices } from "../virtual-devices.js";
import type { Workflow } from "./workflow.js";

const MS_IN_SECOND = 1000;

class NetworkCosts extends KnownCosts {
  readonly hasParallelLinks = true;

  constructor(private readonly network: NetworkDevices) {
    super();
  }

  /** A workflow task's only parameter is its place in the workflow's list. */
  runMs({ params }: Task, { index }: Device): number {
    return MS_IN_SECOND * this.network.workflow.runSeconds(params[0] as number, index);
  }

  launchMs(): number {
    return 0;
  }

  transferMs(bytes: number, from: Space, to: Space, datum?: Datum): number {
    const { network } = this;
    if (!datum) return network.linkMs(bytes, from, to);
    return Math.max(0, network.arrivalOf(datum, to) - network.timeline.now);
  }
}

/**
 * The machine that workflow files assume: processors joined by direct links without contention, where an edge's data
 * leave as soon as their producer ends. The core moves data through the host, so the first leg is free, and the second
 * ends when the direct transfer would have.
 */
export class NetworkDevices extends VirtualDevices {
  readonly truth: KnownCosts = new NetworkCosts(this);
  readonly #departures = new WeakMap<Datum, { readonly from: Space; readonly at: number }>();

  constructor(readonly workflow: Workflow) {
    super(Number.MAX_VALUE);
    const pool = emptyPool({ kind: "gpu", id: 0, size: 0 });
    for (const [index, name] of workflow.processors.entries())
      this.addGpu(`node${index}`, name, pool, Number.MAX_VALUE);
  }

  transfer(transfer: Transfer): void {
    const { timeline } = this;
    const { datum, target, bytes } = transfer;
    const leftAt = this.#departures.get(datum)?.at ?? timeline.now;
    const space = target.replica?.space;
    const arrivesAt = space?.kind === "gpu" ? this.arrivalOf(datum, space) : leftAt;
    if (space?.kind === "gpu") this.bytesMoved += bytes;
    timeline.at(arrivesAt, () => this.arrived(transfer, leftAt, arrivesAt));
  }

  linkMs(size: number, from: Space, to: Space): number {
    if (from === to || from.kind !== "gpu" || to.kind !== "gpu") return 0;
    return (MS_IN_SECOND * size) / this.workflow.linkSpeed(this.indexOf(from), this.indexOf(to));
  }

  arrivalOf(datum: Datum, space: Space): number {
    const departure = this.#departures.get(datum);
    return departure ? departure.at + this.linkMs(datum.bytes, departure.from, space) : this.timeline.now;
  }

  protected queued({ task, data, device }: Flight, endsAt: number): void {
    const departure = { from: device.space, at: endsAt };
    for (const [slot, operand] of data.entries()) if (task.writes(slot)) this.#departures.set(operand, departure);
  }
}
