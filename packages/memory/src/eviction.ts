import { messageOf, MillraceError } from "@millrace/base";
import { type Datum, DEAD, type Replica } from "./datum.js";
import type { Space } from "./space.js";
import { placeOf, type Transfers } from "./transfers.js";
import { type EvictionOrder, Victims } from "./victims.js";

export interface EvictionOptions {
  readonly order: EvictionOrder;
  /**
   * Offers to lose the last copy of a value, and again as a last resort if there is no room to write it back. True
   * means that it will be computed again when needed.
   */
  recomputeInstead(replica: Replica, isLastResort: boolean): boolean;
}

/** `soon`: write-backs under way will free the room. `never`: not before something else changes. */
export type Room = "now" | "soon" | "never";

/** Makes room in a space by dropping clean replicas and writing dirty ones back: GPU to host, host to disk. */
export class Eviction {
  readonly #victims = new Map<Space, Victims>();

  constructor(
    private readonly host: Space,
    private readonly disk: Space,
    private readonly transfers: Transfers,
    private readonly options: EvictionOptions,
  ) {}

  /** Evicts until `size` fits, sparing whatever is needed before `neededAt`. */
  makeRoom(space: Space, size: number, neededAt = 0): Room {
    if (size <= space.room) return "now";
    // Evicting for a request that must wait anyway would throw out data that the wait might have spared.
    if (size > space.budget - space.pinned + space.leaving) return "never";
    if (size > space.room + space.leaving && this.#evictFor(space, size, neededAt) === "soon") return "soon";
    if (size <= space.room) return "now";
    return size <= space.room + space.leaving ? "soon" : "never";
  }

  /**
   * A blank replica on the host or, failing that, on disk. Going straight to disk is what lets a write-back proceed
   * however full the host is.
   */
  hostSideBlock(datum: Datum, purpose: "use" | "write-back" | "now"): Replica | Exclude<Room, "now"> {
    const existing = datum.replicas[this.host.index];
    if (existing) return existing.pins === 0 ? existing : "soon";
    // The half spares the other inputs of the same task, which would otherwise evict each other for ever.
    const neededAt = purpose === "use" || this.diskHasRoom(datum.bytes) ? datum.nextUse + 0.5 : 0;
    const room = this.makeRoom(this.host, datum.bytes, neededAt);
    if (room === "soon" && purpose !== "now") return room;
    return (room === "now" && this.allocate(this.host, datum, datum.bytes)) || this.#diskBlock(datum);
  }

  /** Allocates what fits the budget. If the system refuses, the space is marked so that the request is not repeated. */
  allocate(space: Space, datum: Datum, size: number): Replica | undefined {
    try {
      return space.allocate(datum, size);
    } catch (cause) {
      if (space !== this.disk) space.shrink(space.inUse + size, size);
      else this.transfers.diskError = new MillraceError("SPILL_FAILED", `cannot spill: ${messageOf(cause)}`, { cause });
      return undefined;
    }
  }

  diskHasRoom(bytes: number): boolean {
    return this.disk.budget > 0 && bytes <= this.disk.room && !this.transfers.diskError;
  }

  /** A copy on another GPU does not count: trusting it would let two spaces hand a value back and forth for ever. */
  isClean({ datum, space }: Replica): boolean {
    if (datum.origin || datum.home || datum.validIn(this.disk)) return true;
    return space !== this.host && datum.validIn(this.host) !== undefined;
  }

  /**
   * Clean replicas are dropped only once it is clear that the request will be met. Otherwise a request that never can
   * be would keep evicting what another has just loaded.
   */
  #evictFor(space: Space, size: number, neededAt: number): Room {
    const clean = new Set<Replica>();
    let cleanBytes = 0;
    const writeBacks = { refusedBytes: Infinity };
    for (const victim of this.#victimsOf(space)) {
      const { nextUse } = victim.datum;
      if (nextUse !== DEAD && nextUse < neededAt) break;
      if (nextUse === DEAD) this.#drop(victim);
      else if (!this.isClean(victim)) {
        if (this.#evictDirty(victim, writeBacks) === "soon") return "soon";
      } else if (!clean.has(victim)) {
        clean.add(victim);
        cleanBytes += victim.size;
      }
      if (size > space.room + space.leaving + cleanBytes) continue;
      // Writing others back may have evicted the copy that made one clean.
      for (const replica of clean) if (this.isClean(replica)) this.#drop(replica);
      return "now";
    }
    return "never";
  }

  #diskBlock(datum: Datum): Replica | Exclude<Room, "now"> {
    if (datum.replicas[this.disk.index]) return "soon";
    if (this.disk.budget > 0 && datum.bytes > this.disk.room) this.#dropRedundantFiles(datum.bytes);
    return (this.diskHasRoom(datum.bytes) && this.allocate(this.disk, datum, datum.bytes)) || "never";
  }

  #dropRedundantFiles(size: number): void {
    for (const file of this.disk.replicas) {
      if (size <= this.disk.room) return;
      const { datum } = file;
      if (file.pins === 0 && (datum.nextUse === DEAD || datum.validIn(this.host))) this.#drop(file);
    }
  }

  /** Finding that there is no room below takes a search, so `refusedBytes` keeps the least size that was refused. */
  #evictDirty(victim: Replica, writeBacks: { refusedBytes: number }): Room {
    const { datum, space } = victim;
    if (this.#dropToRecompute(victim, false)) return "now";
    const hasBlockBelow = datum.replicas[(space === this.host ? this.disk : this.host).index] !== undefined;
    let target: Replica | Room = "never";
    if (datum.bytes < writeBacks.refusedBytes || hasBlockBelow)
      target = space === this.host ? this.#diskBlock(datum) : this.hostSideBlock(datum, "write-back");
    if (target === "never") {
      writeBacks.refusedBytes = Math.min(writeBacks.refusedBytes, datum.bytes);
      return this.#dropToRecompute(victim, true) ? "now" : "never";
    }
    if (typeof target === "string") return target;
    space.leaving += victim.size;
    this.transfers.fill(target, placeOf(victim), undefined, (error) => {
      space.leaving -= victim.size;
      if (error) return;
      space.counters.spilled += datum.bytes;
      // Unless a reader took it up meanwhile, only this transfer pins it.
      if (victim.pins === 1) this.#drop(victim);
    });
    return "now";
  }

  #dropToRecompute(victim: Replica, isLastResort: boolean): boolean {
    if (!this.options.recomputeInstead(victim, isLastResort)) return false;
    victim.space.counters.recomputed += victim.datum.bytes;
    this.#drop(victim);
    return true;
  }

  #drop(victim: Replica): void {
    victim.space.counters.evictions++;
    victim.space.invalidate(victim);
  }

  #victimsOf(space: Space): Victims {
    let victims = this.#victims.get(space);
    if (!victims) {
      victims = new Victims(space, this.options.order, (replica) => this.isClean(replica));
      this.#victims.set(space, victims);
    }
    return victims;
  }
}
