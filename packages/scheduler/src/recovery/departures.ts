import { type DataHandle, DEAD, Replica, type Residency, type Space, WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";

/** A host that has asked to leave. Its devices take no more tasks. */
export interface Departure {
  readonly devices: readonly Device[];
  readonly spaces: readonly Space[];
  /** Called once nothing needs the host. */
  gone(): void;
}

/** Lets hosts leave without loss: their jobs end, and the values that only they have move to the program's host. */
export class Departures {
  #pending: Departure[] = [];
  /** Values that their host failed to read. They are lost with it. */
  readonly #unreadable = new WeakSet<DataHandle>();

  constructor(private readonly residency: Residency) {}

  add(departure: Departure): void {
    this.#pending.push(departure);
  }

  advance(): void {
    if (this.#pending.length === 0) return;
    for (const departure of this.#pending.splice(0)) {
      if (departure.spaces.every(({ lost }) => lost)) continue;
      if (this.#evacuate(departure)) departure.gone();
      else this.#pending.push(departure);
    }
  }

  /** True once the host can go. */
  #evacuate({ devices, spaces }: Departure): boolean {
    let isEmpty = devices.every(({ jobsInFlight }) => jobsInFlight === 0);
    for (const { handle, pins } of spaces.flatMap((space) => [...Replica.allIn(space)])) {
      // Whatever pins a replica may be about to make it the only one.
      if (pins > 0) isEmpty = false;
      if (!isOnlyIn(spaces, handle) || this.#unreadable.has(handle)) continue;
      const moved = handle.writers > 0 ? WAIT : this.residency.detach(handle);
      if (moved === WAIT) isEmpty = false;
      else if (moved !== "done") this.#unreadable.add(handle);
    }
    return isEmpty;
  }
}

function isOnlyIn(spaces: readonly Space[], handle: DataHandle): boolean {
  if (handle.origin || handle.backing || !handle.hasValue || handle.nextUse === DEAD) return false;
  return handle.replicas.every((replica) => replica?.state !== "valid" || spaces.includes(replica.space));
}
