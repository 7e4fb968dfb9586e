import { type DataHandle, DEAD, Replica, type Residency, type Space, WAIT } from "@millrace/memory";
import type { Device } from "../core/device.js";
import type { Observers } from "../core/observers.js";

/** A host that has asked to leave. Its devices take no more tasks. */
export interface Departure {
  readonly devices: readonly Device[];
  readonly spaces: readonly Space[];
  /** Called once nothing needs the host. */
  gone(): void;
}

/** Lets hosts leave without loss: their jobs end, and the values that only they have move to hosts that stay. */
export class Departures {
  #pending: Departure[] = [];
  readonly #warnedOf = new WeakSet<Departure>();
  /** Values that their host failed to read. They are lost with it. */
  readonly #unreadable = new WeakSet<DataHandle>();

  constructor(
    private readonly residency: Residency,
    private readonly devices: readonly Device[],
    private readonly observers: Observers,
  ) {}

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
  #evacuate(departure: Departure): boolean {
    const { devices, spaces } = departure;
    let isEmpty = devices.every(({ jobsInFlight }) => jobsInFlight === 0);
    for (const { handle, pins } of spaces.flatMap((space) => [...Replica.allIn(space)])) {
      // Whatever pins a replica may be about to make it the only one.
      if (pins > 0) isEmpty = false;
      if (!isOnlyIn(spaces, handle) || this.#unreadable.has(handle)) continue;
      const isMoving = handle.writers > 0 || handle.replicas.some((replica) => replica?.state === "arriving");
      if (isMoving || this.residency.evacuate(handle, this.#hostFor(handle, departure)) === WAIT) isEmpty = false;
      else this.#unreadable.add(handle);
    }
    return isEmpty;
  }

  /** The first host that has room, starting with the program's. If none has, the program's may yet make some. */
  #hostFor({ name, bytes }: DataHandle, departure: Departure): Space {
    const { programHost, eviction } = this.residency;
    const hosts = this.devices.flatMap(({ space, lost }) => (space.traits.isAddressable && !lost ? space : []));
    const host = hosts.find((memory) => bytes <= memory.room || eviction.canSpill(memory, bytes));
    if (host || this.#warnedOf.has(departure)) return host ?? programHost.memory;
    this.#warnedOf.add(departure);
    this.observers.warning?.(
      `${departure.devices.at(-1)?.agent} cannot leave until another machine has room for "${name}"`,
    );
    return programHost.memory;
  }
}

function isOnlyIn(spaces: readonly Space[], handle: DataHandle): boolean {
  if (handle.origin || handle.backing || !handle.hasValue || handle.nextUse === DEAD) return false;
  return handle.replicas.every((replica) => replica?.state !== "valid" || spaces.includes(replica.space));
}
