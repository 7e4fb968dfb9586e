import { messageOf, MillraceError } from "@millrace/base";
import { type DataHandle, DEAD, Replica } from "./handle.js";
import { endpointOf } from "./link.js";
import type { Space } from "./space.js";
import { hostOf, type Topology } from "./topology.js";
import type { Transfers } from "./transfers.js";
import { type EvictionOrder, Victims } from "./victims.js";

export interface EvictionOptions {
  readonly order: EvictionOrder;
  /**
   * Asks whether the last copy of a value may be dropped instead of written back, because it will be computed again
   * when needed. It is asked a second time, as a last resort, if there is no room for the write-back.
   */
  recomputeInstead(replica: Replica, isLastResort: boolean): boolean;
}

/**
 * When a space will have the room that was asked for. `soon`: once the write-backs under way have ended. `never`: not
 * until something else changes, such as a job releasing its pins.
 */
export type Room = "now" | "soon" | "never";

/**
 * Why a block is wanted.
 * - `fetch`: for a value that is safe elsewhere, so nothing that is needed as soon is evicted for it.
 * - `write-back`: for a value that has nowhere else to go. Once the disk is full, anything may be evicted for it.
 * - `now`: the same, but the caller cannot wait for evictions, and takes the disk instead.
 */
export type Purpose = "fetch" | "write-back" | "now";

/** Makes room in a space by dropping clean replicas, and by writing dirty ones back to its spill targets. */
export class Eviction {
  readonly #victims = new Map<Space, Victims>();

  constructor(
    private readonly topology: Topology,
    private readonly transfers: Transfers,
    private readonly options: EvictionOptions,
  ) {}

  /** Evicts until `size` fits, but keeps every value whose `nextUse` is before `neededAt`. */
  makeRoom(space: Space, size: number, neededAt = 0): Room {
    if (size <= space.room) return "now";
    // Pinned replicas alone leave too little room. The request must wait anyway, so evicting now would be wasted.
    if (size > space.budget - space.pinned + space.leaving) return "never";
    if (size > space.room + space.leaving && this.#evictFor(space, size, neededAt) === "soon") return "soon";
    if (size <= space.room) return "now";
    return size <= space.room + space.leaving ? "soon" : "never";
  }

  /**
   * A replica to copy the handle into: in `space` or, failing that, in its spill target. Going straight to disk is what
   * lets a write-back proceed however full a host is.
   */
  blockIn(space: Space, handle: DataHandle, purpose: Purpose): Replica | Exclude<Room, "now"> {
    if (space.traits.isFiles) return this.#fileIn(space, handle);
    const existing = handle.replicas[space.index];
    if (existing) return existing.pins === 0 ? existing : "soon";
    // The inputs of one task have the same `nextUse`. Adding 0.5 makes the others count as needed sooner than this one,
    // so that they cannot evict each other for ever.
    const neededAt = purpose === "fetch" || this.canSpill(space, handle.bytes) ? handle.nextUse + 0.5 : 0;
    const room = this.makeRoom(space, handle.bytes, neededAt);
    if (room === "soon" && purpose !== "now") return room;
    return (room === "now" && this.allocate(space, handle, handle.bytes)) || this.#blockInSpillTarget(space, handle);
  }

  /**
   * Allocates a replica that fits the budget. If the system refuses, a memory's budget is lowered, or a disk gets a
   * `writeError`, so that the same request is not made again.
   */
  allocate(space: Space, handle: DataHandle, size: number): Replica | undefined {
    try {
      return Replica.allocate(handle, space, size);
    } catch (cause) {
      if (!space.traits.isFiles) space.shrink(space.inUse + size, size);
      else space.writeError = new MillraceError("SPILL_FAILED", `cannot spill: ${messageOf(cause)}`, { cause });
      return undefined;
    }
  }

  /** Whether a spill target of the space can take this much without evicting anything. */
  canSpill(space: Space, bytes: number): boolean {
    return this.topology.spillTargets(space).some((target) => hasRoom(target, bytes));
  }

  /**
   * Whether the replica can be dropped without losing the value. A copy counts only in a spill target or on the program's
   * host, which never relies on another in turn. Trusting any other would let two spaces hand a value back and forth.
   */
  isClean({ handle, space }: Replica): boolean {
    const { memory, disk } = this.topology.programHost;
    if (handle.origin || handle.backing || handle.validIn(disk) || (space !== memory && handle.validIn(memory)))
      return true;
    return this.topology.spillTargets(space).some((target) => handle.validIn(target));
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
      const { nextUse } = victim.handle;
      if (nextUse !== DEAD && nextUse < neededAt) break;
      if (nextUse === DEAD) drop(victim);
      else if (!this.isClean(victim)) {
        if (this.#evictDirty(victim, writeBacks) === "soon") return "soon";
      } else if (!clean.has(victim)) {
        clean.add(victim);
        cleanBytes += victim.size;
      }
      if (size > space.room + space.leaving + cleanBytes) continue;
      // Writing others back may have evicted the copy that made one of these clean, so each is checked again.
      for (const replica of clean) if (this.isClean(replica)) drop(replica);
      return "now";
    }
    return "never";
  }

  #blockInSpillTarget(space: Space, handle: DataHandle): Replica | Exclude<Room, "now"> {
    const target = this.topology.spillTargets(space).at(0);
    return target ? this.blockIn(target, handle, "write-back") : "never";
  }

  #fileIn(disk: Space, handle: DataHandle): Replica | Exclude<Room, "now"> {
    if (handle.replicas[disk.index]) return "soon";
    if (disk.budget > 0 && handle.bytes > disk.room) this.#dropRedundantFiles(disk, handle.bytes);
    return (hasRoom(disk, handle.bytes) && this.allocate(disk, handle, handle.bytes)) || "never";
  }

  /** A disk has no spill target, so it can only drop what is dead, or is also in the memory that it serves. */
  #dropRedundantFiles(disk: Space, size: number): void {
    const memory = hostOf(disk, this.topology);
    for (const file of Replica.allIn(disk)) {
      if (size <= disk.room) return;
      const { handle } = file;
      if (file.pins === 0 && (handle.nextUse === DEAD || handle.validIn(memory))) drop(file);
    }
  }

  /**
   * Starts a victim's write-back, or drops it to be recomputed. Finding that the spill target has no room takes a
   * search, so `refusedBytes` remembers the smallest size that it refused, and larger ones are not tried.
   */
  #evictDirty(victim: Replica, writeBacks: { refusedBytes: number }): Room {
    const { handle, space } = victim;
    if (this.#dropToRecompute(victim, false)) return "now";
    const spillTarget = this.topology.spillTargets(space).at(0);
    const mayFit = handle.bytes < writeBacks.refusedBytes || (spillTarget && handle.replicas[spillTarget.index]);
    const target = mayFit ? this.#blockInSpillTarget(space, handle) : "never";
    if (target === "never") {
      writeBacks.refusedBytes = Math.min(writeBacks.refusedBytes, handle.bytes);
      return this.#dropToRecompute(victim, true) ? "now" : "never";
    }
    if (target === "soon") return target;
    space.leaving += victim.size;
    this.transfers.fill(target, endpointOf(victim), undefined, (error) => {
      space.leaving -= victim.size;
      if (error) return;
      space.counters.spilled += handle.bytes;
      // One pin is this transfer's. Any other belongs to a reader that came meanwhile, and the replica must then stay.
      if (victim.pins === 1) drop(victim);
    });
    return "now";
  }

  #dropToRecompute(victim: Replica, isLastResort: boolean): boolean {
    if (!this.options.recomputeInstead(victim, isLastResort)) return false;
    victim.space.counters.recomputed += victim.handle.bytes;
    drop(victim);
    return true;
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

function hasRoom({ budget, room, writeError }: Space, bytes: number): boolean {
  return budget > 0 && bytes <= room && !writeError;
}

function drop(victim: Replica): void {
  victim.space.counters.evictions++;
  victim.invalidate();
}
